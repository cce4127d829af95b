package partition

import (
	"context"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/kernel"
)

// Tensor is a tensor divided into blocks over an N-dimensional grid of ranks. Its entries never move.
type Tensor struct {
	Group
	Data
	Shape []int
	Grid  []int   // the number of slabs in each mode
	Norm  float64 // Frobenius, of the scaled data

	modes []mode
	local localBlock
}

// localBlock is one rank's block.
type localBlock interface {
	// MTTKRP sets out to the block's unfolding in a mode times the Khatri-Rao product of the other factors.
	MTTKRP(out Block, mode int, factors []Block)
	// Changed says that a mode's factor has new values.
	Changed(mode int)
	// WorkingRows counts the rows, as wide as a factor, that MTTKRP keeps.
	WorkingRows() int
}

// mode is this rank's slab of one mode. The ranks that share the slab each own a part of its factor rows.
type mode struct {
	lo, hi  int
	sharers *collectives.Comm
	cuts    []int // of the slab among its sharers
	owned   Space
}

// Factors is a factor matrix for each mode of a tensor. A rank keeps the rows of its own slabs.
type Factors struct {
	tensor  *Tensor
	slabs   []Block
	product []float64
}

// Corners returns where this rank's block begins and ends in each mode.
func (x *Tensor) Corners() (lo, hi []int) {
	for _, m := range x.modes {
		lo, hi = append(lo, m.lo), append(hi, m.hi)
	}
	return lo, hi
}

// WorkingRows estimates how many factor rows this rank holds at most during a fit.
func (x *Tensor) WorkingRows() float64 {
	rows, longest := x.local.WorkingRows(), 0
	for _, m := range x.modes {
		rows, longest = rows+m.hi-m.lo+2*m.owned.Owned(), max(longest, m.hi-m.lo)
	}
	return float64(rows + longest)
}

// NewFactors returns zero factors with the given columns, followed by zero columns up to whole cache lines.
func (x *Tensor) NewFactors(columns int) *Factors {
	f := &Factors{tensor: x}
	for n, m := range x.modes {
		f.slabs = append(f.slabs, kernel.NewMatrix(m.hi-m.lo, kernel.Padded(columns)))
		x.local.Changed(n)
	}
	return f
}

// Owned returns the rows of a mode's factor that this rank may change. Call Share after changing them.
func (f *Factors) Owned(mode int) Tall { return f.tensor.modes[mode].ownedPart(f.slabs[mode]) }

func (m mode) ownedPart(slab Block) Tall {
	return Tall{m.owned, slab.RowRange(m.owned.Lo-m.lo, m.owned.Hi-m.lo)}
}

// Share sends a mode's owned rows to the ranks that share their slab: one all-gather.
func (f *Factors) Share(ctx context.Context, mode int) error {
	m, slab := f.tensor.modes[mode], f.slabs[mode]
	f.tensor.local.Changed(mode)
	return collectives.AllGather(ctx, m.sharers, slab.Data, scaled(m.cuts, slab.Cols))
}

// MTTKRP returns the owned rows of the tensor's unfolding in a mode times the
// Khatri-Rao product of the other factors: one reduce-scatter. The next call reuses the memory.
func (f *Factors) MTTKRP(ctx context.Context, mode int) (Tall, error) {
	m, slab := f.tensor.modes[mode], f.slabs[mode]
	product := kernel.Reuse(&f.product, slab.Rows, slab.Cols)
	f.tensor.local.MTTKRP(product, mode, f.slabs)
	return m.ownedPart(product), collectives.ReduceScatter(ctx, m.sharers, product.Data, scaled(m.cuts, slab.Cols), collectives.Sum)
}
