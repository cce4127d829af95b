// Package partition says which rank owns what, loads each rank's part, and
// provides the distributed matrices and tensors that the algorithms work on.
//
// Functions that take a context are collectives: every rank of the group calls them together.
package partition

import (
	"context"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/kernel"
)

// Block is a dense float64 matrix in one rank's memory: element (i, j) is Data[i*RowStride+j*ColStride].
// Unlike gonum's matrices it may have no rows, as a rank's share often has.
type Block = kernel.Matrix

// Group is one rank's view of the ranks that work on a job, and its own threads.
type Group struct{ format.Share }

// NewGroup joins the ranks of a communicator. This one uses that many threads, or all it may if threads is 0.
// Ranks get data in proportion to their threads.
func NewGroup(ctx context.Context, comm *collectives.Comm, threads int) (Group, error) {
	g := Group{format.Share{Comm: comm, Threads: dense.NewThreads(threads), Capacity: make([]int, comm.Size()+1)}}
	g.Capacity[comm.Rank()+1] = g.Threads.Size()
	err := collectives.AllReduce(ctx, comm, g.Capacity, collectives.Sum)
	for rank := range comm.Size() {
		g.Capacity[rank+1] += g.Capacity[rank]
	}
	return g, err
}

// cutsFrom returns every rank's first item, followed by the total.
func (g Group) cutsFrom(ctx context.Context, first, total int) ([]int, error) {
	cuts := make([]int, g.Comm.Size()+1)
	cuts[g.Comm.Rank()] = first
	err := collectives.AllReduce(ctx, g.Comm, cuts, collectives.Sum)
	cuts[g.Comm.Size()] = total
	return cuts, err
}

// Leads reports whether this is rank 0, which solves the small problems.
func (g Group) Leads() bool { return g.Comm.Rank() == 0 }

// Sum adds up values over the ranks, in place.
func (g Group) Sum(ctx context.Context, values []float64) error {
	return collectives.AllReduce(ctx, g.Comm, values, collectives.Sum)
}

// Decide runs solve on rank 0 and gives every rank the values that it leaves.
// Ranks with different CPUs round differently, and would drift apart if each solved for itself.
func (g Group) Decide(ctx context.Context, values []float64, solve func() error) error {
	if g.Leads() {
		if err := solve(); err != nil {
			return err
		}
	}
	return collectives.Broadcast(ctx, g.Comm, 0, values)
}
