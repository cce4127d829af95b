package sparse

import (
	"math/bits"
	"slices"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/kernel"
)

// Tensor is one worker's entries, tiled so that the factor rows of a tile stay in the cache.
type Tensor struct {
	COO
	threads *dense.Threads
	grid    tiling
	shares  [][]share // for each mode, one for each thread
	zeros   []uint32  // the coordinates of a matrix's missing third mode
}

// share is a thread's equal part of the entries, taken in the order of one mode's
// slabs. Only its first slab can also belong to earlier threads, so it sums that
// one apart and is the only writer of its other rows.
type share struct {
	pieces []piece
	apart  []float64
}

type piece struct{ slab, lo, hi int }

const (
	cachedFactorBytes = 800 << 10
	tileEntries       = 512     // on average, at least: with fewer, no row would be used twice
	pieceEntries      = 1 << 16 // bounds the time in one kernel call
)

// NewTensor tiles the entries for factors of about the given width, and may reuse their memory.
func NewTensor(t *dense.Threads, c COO, width int) *Tensor {
	rows := cachedFactorBytes / (8 * kernel.Padded(width) * len(c.Shape))
	shifts := slices.Repeat([]uint{uint(max(bits.Len(uint(rows)), 5) - 1)}, len(c.Shape))
	for mode := 0; tileCount(c.Shape, shifts) > float64(max(1, min(c.Len()/tileEntries, 1<<18))); mode++ {
		shifts[mode%len(shifts)] = min(shifts[mode%len(shifts)]+1, 32)
	}
	x := &Tensor{threads: t}
	x.COO, x.grid = c.tile(t.Team, shifts)
	for mode := range c.Shape {
		x.shares = append(x.shares, x.shareOut(mode, t.Parts(8*x.Len())))
	}
	if len(c.Shape) == 2 {
		x.zeros = make([]uint32, min(x.Len(), pieceEntries))
	}
	return x
}

func tileCount(shape []int, shifts []uint) float64 {
	count := 1.0
	for mode, side := range shape {
		count *= float64(slabCount(side, shifts[mode]))
	}
	return count
}

func (x *Tensor) shareOut(mode, threads int) []share {
	shares, slabs, inner := make([]share, threads), x.grid.slabs[mode], dense.Cells(x.grid.slabs[mode+1:])
	each, given := x.Len()/threads+1, 0
	for slab := range slabs {
		for i := range dense.Cells(x.grid.slabs) / slabs {
			tile := (i/inner*slabs+slab)*inner + i%inner
			for lo, hi := x.grid.starts[tile], x.grid.starts[tile+1]; lo < hi; {
				n, s := min(hi-lo, each-given%each, pieceEntries), &shares[given/each]
				s.pieces = append(s.pieces, piece{slab, lo, lo + n})
				lo, given = lo+n, given+n
			}
		}
	}
	return slices.DeleteFunc(shares, func(s share) bool { return len(s.pieces) == 0 })
}

// WorkingRows counts the rows, as wide as a factor, that the threads keep.
func (x *Tensor) WorkingRows() (rows int) {
	for mode, shares := range x.shares {
		rows += max(0, len(shares)-1) * min(x.Shape[mode], 1<<x.grid.shifts[mode])
	}
	return rows
}

// Changed does nothing: no partial result outlives a call.
func (x *Tensor) Changed(int) {}

// MTTKRP sets out to the tensor's unfolding in one mode times the Khatri-Rao product of the other factors.
// All matrices are contiguous, with a width of whole cache lines.
func (x *Tensor) MTTKRP(out kernel.Matrix, mode int, factors []kernel.Matrix) {
	t, shares, shift := x.threads, x.shares[mode], x.grid.shifts[mode]
	t.EachPanel(out.Rows, out.Cols, func(_, lo, hi int) { out.RowRange(lo, hi).Zero() })
	if len(shares) == 0 {
		return
	}
	var ones kernel.Matrix
	if x.zeros != nil {
		ones = kernel.Shape(slices.Repeat([]float64{1}, out.Cols), 1, out.Cols)
	}
	firstSlab := func(thread int) (firstRow int, rows kernel.Matrix) {
		firstRow = shares[thread].pieces[0].slab << shift
		return firstRow, kernel.Reuse(&shares[thread].apart, min(1<<shift, out.Rows-firstRow), out.Cols)
	}
	t.Run(len(shares), func(thread int) {
		var storage [kernel.MaxOrder]kernel.Indexed
		for i, p := range shares[thread].pieces {
			target, firstRow := kernel.Indexed{Index: x.Index[mode][p.lo:], Rows: out}, 0
			if thread > 0 && p.slab == shares[thread].pieces[0].slab {
				if firstRow, target.Rows = firstSlab(thread); i == 0 {
					target.Rows.Zero()
				}
			}
			inputs := storage[:0]
			for other, factor := range factors {
				if other != mode {
					inputs = append(inputs, kernel.Indexed{Index: x.Index[other][p.lo:], Rows: factor})
				}
			}
			if x.zeros != nil {
				inputs = append(inputs, kernel.Indexed{Index: x.zeros, Rows: ones})
			}
			kernel.MTTKRP(target, firstRow, x.Values[p.lo:p.hi], inputs)
		}
	})
	t.EachPanel(out.Rows, out.Cols, func(_, lo, hi int) {
		for thread := 1; thread < len(shares); thread++ {
			firstRow, rows := firstSlab(thread)
			if from, to := max(lo, firstRow), min(hi, firstRow+rows.Rows); from < to {
				kernel.Combine(out.RowRange(from, to).Data, 1, rows.RowRange(from-firstRow, to-firstRow).Data, 1)
			}
		}
	})
}
