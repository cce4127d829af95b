package dense

import (
	"slices"

	"github.com/manyfold-go/manyfold/internal/kernel"
)

// Tree computes the MTTKRPs of a dense box through a dimension tree (Phan,
// Tichavský and Cichocki, 2013). The modes form two groups, which makes the box
// a matrix. One product with that matrix serves every mode of a group, so a
// sweep reads the box twice whatever its order.
type Tree struct {
	threads      *Threads
	shape        []int
	unfolded     Stored // long × short
	long, short  group
	shortProduct []float64
}

type group struct {
	modes   []int         // slowest first
	partial kernel.Matrix // the box, contracted with the other group's factors
	buffer  []float64
	fresh   bool
}

// NewTree prepares a box without gaps that has at least two modes.
func NewTree(threads *Threads, box Box) *Tree {
	order, t := box.Order(), &Tree{threads: threads, shape: box.Shape}
	rows, cols, split := 0, 0, 0
	for at := 1; at < len(order); at++ {
		// A tall row-major unfolding streams best, so it may be somewhat the larger one.
		cost := func(rows, cols int) int { return rows + 3*cols }
		if r, c := t.cells(order[:at]), t.cells(order[at:]); split == 0 || cost(r, c) < cost(rows, cols) {
			rows, cols, split = r, c, at
		}
	}
	t.unfolded = Stored{Rows: rows, Cols: cols, Stride: cols, Array: box.Array}
	t.long.modes, t.short.modes = order[:split], order[split:]
	if rows < cols {
		t.unfolded, t.long, t.short = t.unfolded.T(), t.short, t.long
	}
	return t
}

func (t *Tree) cells(modes []int) int {
	cells := 1
	for _, mode := range modes {
		cells *= t.shape[mode]
	}
	return cells
}

// WorkingRows counts the rows, as wide as a factor, that the tree keeps.
func (t *Tree) WorkingRows() int { return t.unfolded.Rows + (1+t.threads.Size())*t.unfolded.Cols }

// Changed says that a mode's factor has new values.
func (t *Tree) Changed(mode int) {
	if slices.Contains(t.long.modes, mode) {
		t.short.fresh = false
	} else {
		t.long.fresh = false
	}
}

// MTTKRP sets out to the box's unfolding in one mode times the Khatri-Rao product of the other factors.
func (t *Tree) MTTKRP(out kernel.Matrix, mode int, factors []kernel.Matrix) {
	if t.unfolded.Rows*t.unfolded.Cols == 0 {
		out.Zero()
		return
	}
	g := &t.short
	if slices.Contains(t.long.modes, mode) {
		g = &t.long
	}
	if !g.fresh {
		g.partial, g.fresh = kernel.Reuse(&g.buffer, t.cells(g.modes), out.Cols), true
		if g == &t.long {
			product := kernel.Reuse(&t.shortProduct, t.unfolded.Cols, out.Cols)
			t.threads.EachPanel(product.Rows, product.Cols, func(_, lo, hi int) {
				t.khatriRao(product.RowRange(lo, hi), lo, t.short.modes, factors)
			})
			t.threads.Mul(g.partial, t.unfolded, product)
		} else {
			t.threads.Stream(t.unfolded, Pass{Z: g.partial, Visit: func(row int, y kernel.Matrix) {
				t.khatriRao(y, row, t.long.modes, factors)
			}})
		}
	}
	t.contract(out, g, mode, factors)
}

// khatriRao fills out with rows of the modes' Khatri-Rao product, from the given one on.
func (t *Tree) khatriRao(out kernel.Matrix, row int, modes []int, factors []kernel.Matrix) {
	slow, fast := modes[:len(modes)-1], factors[modes[len(modes)-1]]
	for done := 0; done < out.Rows; {
		outer, inner := (row+done)/fast.Rows, (row+done)%fast.Rows
		n := min(out.Rows-done, fast.Rows-inner)
		run, from := out.RowRange(done, done+n), fast.RowRange(inner, inner+n)
		if len(slow) == 0 {
			run.CopyFrom(from)
		}
		for _, mode := range slices.Backward(slow) {
			kernel.Hadamard(run, from, kernel.Repeated(factors[mode].Row(outer%t.shape[mode]), n))
			from, outer = run, outer/t.shape[mode]
		}
		done += n
	}
}

// contract sums the group's partial result over all of its modes but one.
func (t *Tree) contract(out kernel.Matrix, g *group, mode int, factors []kernel.Matrix) {
	if len(g.modes) == 1 {
		t.threads.Copy(out, g.partial)
		return
	}
	slow, fastMode := g.modes[:len(g.modes)-1], g.modes[len(g.modes)-1]
	fast, parts := factors[fastMode], t.threads.Parts(len(g.partial.Data))
	t.threads.Sum(out, parts, func(thread int, sum kernel.Matrix) {
		scratch := kernel.Reuse(&t.threads.Scratch[thread].Panel, 2, out.Cols)
		weights, fibre := scratch.RowRange(0, 1), scratch.RowRange(1, 2)
		for at, end := g.partial.Rows*thread/parts, g.partial.Rows*(thread+1)/parts; at < end; {
			outer, inner, target := at/fast.Rows, at%fast.Rows, 0
			n := min(end-at, fast.Rows-inner)
			for c := range weights.Data {
				weights.Data[c] = 1
			}
			for _, other := range slices.Backward(slow) {
				if i := outer % t.shape[other]; other == mode {
					target = i
				} else {
					kernel.Hadamard(weights, weights, factors[other].RowRange(i, i+1))
				}
				outer /= t.shape[other]
			}
			run := g.partial.RowRange(at, at+n)
			if mode == fastMode {
				kernel.HadamardAdd(sum.RowRange(inner, inner+n), run, kernel.Repeated(weights.Data, n))
			} else {
				fibre.Zero()
				kernel.HadamardAdd(kernel.Repeated(fibre.Data, n), run, fast.RowRange(inner, inner+n))
				kernel.HadamardAdd(sum.RowRange(target, target+1), fibre, weights)
			}
			at += n
		}
	})
}
