package dense

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/team"
)

// Threads is a team together with each thread's scratch memory.
type Threads struct {
	*team.Team
	Scratch []Scratch
	Memory  int // the bytes that a job may use, or 0 for no limit
	partial []kernel.Matrix
}

// Scratch is memory that one thread reuses from loop to loop.
type Scratch struct {
	Tile, Panel []float64
	sum         []float64
}

// NewThreads returns that many threads, or all that the process may use if count is not positive.
func NewThreads(count int) *Threads {
	t := team.New(count)
	return &Threads{Team: t, Scratch: make([]Scratch, t.Size()), partial: make([]kernel.Matrix, t.Size())}
}

// Sum sets z to the sum of what body adds to its zeroed matrix on each of parts threads. The order of the sum is fixed.
func (t *Threads) Sum(z kernel.Matrix, parts int, body func(thread int, z kernel.Matrix)) {
	t.Run(parts, func(thread int) {
		t.partial[thread] = z
		if thread > 0 || !z.Contiguous() {
			t.partial[thread] = kernel.Reuse(&t.Scratch[thread].sum, z.Rows, z.Cols)
		}
		t.partial[thread].Zero()
		body(thread, t.partial[thread])
	})
	t.EachPanel(z.Rows, z.Cols*parts, func(_, lo, hi int) {
		total := t.partial[0].RowRange(lo, hi)
		for _, part := range t.partial[1:parts] {
			kernel.Combine(total.Data, 1, part.RowRange(lo, hi).Data, 1)
		}
		if !z.Contiguous() {
			z.RowRange(lo, hi).CopyFrom(total)
		}
	})
	clear(t.partial)
}

// EachPanel shares out rows of the given width in cache-sized panels.
func (t *Threads) EachPanel(rows, width int, body func(thread, lo, hi int)) {
	t.Chunks(rows, PanelRows(width), body)
}

// PanelRows returns how many rows of the given width make a cache-sized panel.
func PanelRows(width int) int { return max(1, (32<<10)/max(1, width)) }

// Copy copies src, which may have any strides, to dst.
func (t *Threads) Copy(dst, src kernel.Matrix) {
	t.EachPanel(dst.Rows, dst.Cols, func(_, lo, hi int) { dst.RowRange(lo, hi).CopyFrom(src.RowRange(lo, hi)) })
}

// Update computes y ← Alpha·ax + Beta·y + Gamma·x on contiguous matrices. ax may be y if Beta is zero.
func (t *Threads) Update(y kernel.Matrix, u kernel.Update, ax, x kernel.Matrix) {
	t.EachPanel(y.Rows, y.Cols, func(_, lo, hi int) {
		out := y.RowRange(lo, hi).Data
		kernel.Combine(out, u.Alpha, ax.RowRange(lo, hi).Data, u.Beta)
		if u.Gamma != 0 {
			kernel.Combine(out, u.Gamma, x.RowRange(lo, hi).Data, 1)
		}
	})
}

// Survey returns about the largest absolute value in s. If a value is NaN or
// infinite it returns +Inf and the place of the first such value in memory.
func (t *Threads) Survey(s Stored) (largest float64, row, col int) {
	if s.ColumnMajor {
		largest, col, row = t.Survey(s.T())
		return largest, row, col
	}
	cells, run := s.Rows*s.Cols, s.Cols
	if s.Stride == s.Cols {
		run = cells
	}
	peaks, firstBad := make([]float64, t.Size()), slices.Repeat([]int{cells}, t.Size())
	t.Chunks(cells, 1<<18, func(thread, at, end int) {
		peak := peaks[thread]
		for at < end && firstBad[thread] == cells {
			n, from := min(end-at, run-at%run, 4096), at/run*s.Stride+at%run
			values := s.Array.Values(from, from+n, &t.Scratch[thread].Tile)
			if peak = max(peak, kernel.Magnitude(values)); math.IsInf(peak, 1) {
				firstBad[thread] = at + slices.IndexFunc(values, func(v float64) bool { return math.IsNaN(v - v) })
			}
			at += n
		}
		peaks[thread] = peak
	})
	bad := slices.Min(firstBad)
	return slices.Max(peaks), bad / max(1, s.Cols), bad % max(1, s.Cols)
}

// SumOfSquares returns the squared Euclidean norm of a.
func (t *Threads) SumOfSquares(a Array) float64 {
	const width, run = 4 * kernel.Line, 8192
	sums, parts := kernel.NewMatrix(1, width), t.Parts(a.Len())
	t.Sum(sums, parts, func(thread int, total kernel.Matrix) {
		for at, end := a.Len()*thread/parts, a.Len()*(thread+1)/parts; at < end; at += run {
			values := a.Values(at, min(at+run, end), &t.Scratch[thread].Tile)
			var part [width]float64 // summing in two levels keeps the rounding error small
			whole := kernel.Shape(values, len(values)/width, width)
			kernel.HadamardAdd(kernel.Repeated(part[:], whole.Rows), whole, whole)
			for _, v := range values[len(whole.Data):] {
				part[0] += v * v
			}
			kernel.Combine(total.Data, 1, part[:], 1)
		}
	})
	return floats.Sum(sums.Data)
}
