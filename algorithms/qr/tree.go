package qr

import (
	"context"
	"math/bits"
	"slices"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/householder"
	"github.com/manyfold-go/manyfold/internal/kernel"
)

type rankMerge struct {
	step  householder.Step
	child int
}

// absorb merges a triangle into the chain's own.
func (c *chain) absorb(other kernel.Matrix) (step householder.Step) {
	step.Factor(&c.triangle, other, householder.Options{Cols: c.cols, Triangular: true, ROnly: !c.keepsQ}, &c.work)
	return step
}

// eachPair visits, side by side, the chains that are span apart at one level of the tree.
func (f *Factorization) eachPair(span int, visit func(parent, child *chain)) {
	f.a.Range().Threads.Chunks(len(f.chains)-span, 2*span, func(_, i, _ int) { visit(f.chains[i], f.chains[i+span]) })
}

func (f *Factorization) mergeThreads() {
	for span := 1; span < len(f.chains); span *= 2 {
		f.eachPair(span, func(parent, child *chain) {
			child.merge = parent.absorb(child.triangle.RowRange(0, child.triangle.Rank))
		})
	}
}

func (f *Factorization) splitThreads() {
	for span := 1 << bits.Len(uint(len(f.chains)-1)) / 2; span > 0; span /= 2 {
		f.eachPair(span, func(parent, child *chain) {
			child.merge.Expand(parent.weights, child.weights.RowRange(0, child.merge.Rows()), &parent.work)
		})
	}
}

// subtree returns how many ranks, this one first, merge into this one, and the rank that it then merges into.
func subtree(rank, size int) (span, parent int) {
	if rank == 0 {
		return size, 0
	}
	return min(rank&-rank, size-rank), rank & (rank - 1)
}

// triangleRows returns the height of the triangle that a rank passes up.
func (f *Factorization) triangleRows(rank int) int {
	span, _ := subtree(rank, len(f.a.RowCuts)-1)
	return min(f.cols, f.a.RowCuts[rank+span]-f.a.RowCuts[rank])
}

func (f *Factorization) mergeRanks(ctx context.Context) error {
	comm, mine := f.a.Range().Comm, f.chains[0]
	span, parent := subtree(comm.Rank(), comm.Size())
	for offset := 1; offset < span; offset *= 2 {
		child := comm.Rank() + offset
		theirs := householder.NewMatrix(f.triangleRows(child), f.cols)
		if err := receiveTriangle(ctx, comm, child, theirs.ColRange(0, f.cols)); err != nil {
			return err
		}
		f.merges = append(f.merges, rankMerge{mine.absorb(theirs), child})
	}
	if comm.Rank() == 0 {
		return nil
	}
	return sendTriangle(ctx, comm, parent, mine.triangle.View(0, mine.triangle.Rank, 0, f.cols))
}

func (f *Factorization) splitRanks(ctx context.Context) error {
	comm, mine := f.a.Range().Comm, f.chains[0]
	if _, parent := subtree(comm.Rank(), comm.Size()); comm.Rank() > 0 {
		if err := receiveTriangle(ctx, comm, parent, mine.weights.View(0, mine.triangle.Rank, 0, f.width())); err != nil {
			return err
		}
	}
	for _, merge := range slices.Backward(f.merges) {
		theirs := householder.NewMatrix(merge.step.Rows(), f.width())
		merge.step.Expand(mine.weights, theirs, &mine.work)
		if err := sendTriangle(ctx, comm, merge.child, theirs.ColRange(0, f.width())); err != nil {
			return err
		}
	}
	return nil
}

func sendTriangle(ctx context.Context, comm *collectives.Comm, to int, m kernel.Matrix) error {
	var packed []float64
	for i := range m.Rows {
		packed = append(packed, m.Row(i)[i:]...)
	}
	return collectives.Send(ctx, comm, to, packed)
}

func receiveTriangle(ctx context.Context, comm *collectives.Comm, from int, m kernel.Matrix) error {
	packed := make([]float64, m.Rows*m.Cols-m.Rows*(m.Rows-1)/2)
	err := collectives.Recv(ctx, comm, from, packed)
	for i := range m.Rows {
		packed = packed[copy(m.Row(i)[i:], packed):]
	}
	return err
}
