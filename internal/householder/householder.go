// Package householder factors a triangle stacked on a block of rows. TSQR is built from this one step.
//
// Panels are factored recursively into compact WY form (Elmroth and Gustavson,
// 2000), so nearly all the work is in matrix products. Widths are padded to
// whole cache lines with zero columns.
package householder

import "github.com/manyfold-go/manyfold/internal/kernel"

const (
	line       = kernel.Line
	panelWidth = 64  // columns that share one triangular factor T
	stripWidth = 128 // columns that one update keeps in the cache
)

// NewMatrix returns zeros with a padded width and a stride of an odd number of
// cache lines, which spreads a column over all of the cache's sets.
func NewMatrix(rows, cols int) kernel.Matrix {
	return kernel.NewMatrix(rows, kernel.Padded(cols)|line).ColRange(0, kernel.Padded(cols))
}

// Triangle is an upper trapezoid: the first Rank rows of a matrix from NewMatrix. The other rows are zero.
type Triangle struct {
	kernel.Matrix
	Rank int
}

// NewTriangle returns an empty triangle with room for what that many rows of that width can become.
func NewTriangle(rows, cols int) Triangle {
	return Triangle{Matrix: NewMatrix(kernel.Padded(min(rows, cols)), cols)}
}

// Copies returns that many empty triangles of t's size, in one allocation.
func (t Triangle) Copies(count int) []Triangle {
	all, copies := NewMatrix(count*t.Rows, t.Cols), make([]Triangle, count)
	for i := range copies {
		copies[i].Matrix = all.RowRange(i*t.Rows, (i+1)*t.Rows)
	}
	return copies
}

// Assign copies a triangle of the same size.
func (t *Triangle) Assign(from Triangle) {
	copy(t.Data, from.Data)
	t.Rank = from.Rank
}

// Step is the Q of one factorization [R; B] = Q·R′.
type Step struct {
	v          kernel.Matrix // the reflectors' rows beside B; beside R they are rows of the identity
	t          kernel.Matrix // each panel's triangular factor, side by side
	top, count int           // rows of R, and reflectors
	triangular bool
}

// Work is one thread's scratch.
type Work struct{ w, tw []float64 }

// Options say what is known of a step.
type Options struct {
	Cols       int  // the width before padding
	Triangular bool // B is an upper trapezoid too
	ROnly      bool // Expand will not be called
}

// Factor replaces r by R′. It takes over b's memory for the reflectors.
func (s *Step) Factor(r *Triangle, b kernel.Matrix, o Options, work *Work) {
	s.v, s.top, s.count, s.triangular = b, r.Rank, min(o.Cols, r.Rank+b.Rows), o.Triangular
	end := kernel.Padded(s.count)
	if s.t.Cols < end {
		s.t = NewMatrix(min(panelWidth, end), end)
	}
	clear(s.t.Data)
	for j := 0; j < end; j += panelWidth {
		next := min(j+panelWidth, end)
		s.factorPanel(r.Matrix, j, next, !o.ROnly || next < b.Cols, work)
		s.apply(r.Matrix, b, j, next, next, b.Cols, true, work)
	}
	s.moveOut(r.Matrix, end, b.Cols)
	r.Rank = s.count
}

// Expand multiplies Q by the upper trapezoid c. The rows beside B go to q, and those beside R replace c.
func (s *Step) Expand(c, q kernel.Matrix, work *Work) {
	allOnTop := s.top == s.count && !s.triangular
	if !allOnTop {
		q.Zero()
		below := c.RowRange(s.top, s.count)
		q.RowRange(0, below.Rows).CopyFrom(below)
		below.Zero()
	}
	end := kernel.Padded(s.count)
	for j := (end+panelWidth-1)/panelWidth*panelWidth - panelWidth; j >= 0; j -= panelWidth {
		next, from := min(j+panelWidth, end), j
		if allOnTop {
			// q is still zero in the panel's own columns, which saves three quarters of their work.
			head, tw := c.View(j, next, j, next), kernel.Reuse(&work.tw, next-j, next-j)
			kernel.MulUpper(tw, 1, s.factor(j, next), head)
			kernel.MulUpper(q.ColRange(j, next), -1, s.v.ColRange(j, next), tw)
			subtract(head, tw)
			from = next
		}
		s.apply(c, q, j, next, from, q.Cols, false, work)
	}
}

// Rows returns the height of B.
func (s *Step) Rows() int { return s.v.Rows }

func (s *Step) factorPanel(r kernel.Matrix, j0, j1 int, wantT bool, work *Work) {
	if j1-j0 == line {
		s.factorLine(r, j0)
		return
	}
	mid := j0 + kernel.Padded((j1-j0)/2)
	s.factorPanel(r, j0, mid, true, work)
	s.apply(r, s.v, j0, mid, mid, j1, true, work)
	s.factorPanel(r, mid, j1, wantT, work)
	if wantT { // T₁₂ = −T₁₁·V₁ᵀV₂·T₂₂
		lo, _ := s.span(mid, j1)
		_, hi := s.span(j0, mid)
		hi = max(lo, hi)
		w, tw := kernel.Reuse(&work.w, mid-j0, j1-mid), kernel.Reuse(&work.tw, mid-j0, j1-mid)
		kernel.Mul(w, s.v.View(lo, hi, j0, mid).T(), s.v.View(lo, hi, mid, j1))
		kernel.Mul(tw, s.factor(j0, mid), w)
		kernel.MulUpper(s.factor(j0, j1).View(0, mid-j0, mid-j0, j1-j0), -1, tw, s.factor(mid, j1))
	}
}

// apply multiplies columns [c0, c1) of [top; bottom] by reflectors [j0, j1): by I − V·T·Vᵀ or its transpose.
func (s *Step) apply(top, bottom kernel.Matrix, j0, j1, c0, c1 int, transposed bool, work *Work) {
	lo, hi := s.span(j0, j1)
	v, t := s.v.View(lo, hi, j0, j1), s.factor(j0, j1)
	if transposed {
		t = t.T()
	}
	for c := c0; c < c1; c += stripWidth {
		end := min(c+stripWidth, c1)
		head, tail := top.View(min(j0, s.top), min(j1, s.top), c, end), bottom.View(lo, hi, c, end)
		w, tw := kernel.Reuse(&work.w, j1-j0, end-c), kernel.Reuse(&work.tw, j1-j0, end-c)
		w.RowRange(0, head.Rows).CopyFrom(head)
		w.RowRange(head.Rows, w.Rows).Zero()
		kernel.MulAdd(w, 1, v.T(), tail)
		kernel.Mul(tw, t, w)
		subtract(head, tw.RowRange(0, head.Rows))
		kernel.MulAdd(tail, -1, v, tw)
	}
}

// span returns the rows of B in which reflectors [j0, j1) are not zero.
func (s *Step) span(j0, j1 int) (lo, hi int) {
	hi = s.v.Rows
	if s.triangular {
		hi = min(hi, j1)
	}
	return min(max(0, j0-s.top), hi), hi
}

// factor returns T for reflectors [j0, j1) of one panel.
func (s *Step) factor(j0, j1 int) kernel.Matrix {
	return s.t.View(j0%panelWidth, j0%panelWidth+j1-j0, j0, j1)
}

// moveOut moves the finished entries of R′ in columns [j0, j1) out of B, and leaves the reflectors' unit triangle.
func (s *Step) moveOut(r kernel.Matrix, j0, j1 int) {
	for row := s.top; row < min(j1, s.count); row++ {
		from := max(j0, row)
		finished := s.v.Row(row - s.top)[from:j1]
		copy(r.Row(row)[from:], finished)
		clear(finished)
		if from == row {
			finished[0] = 1
		}
	}
}

var minusOnes = func() (row [stripWidth]float64) {
	for i := range row {
		row[i] = -1
	}
	return row
}()

func subtract(from, m kernel.Matrix) {
	kernel.HadamardAdd(from, m, kernel.Repeated(minusOnes[:m.Cols], m.Rows))
}
