// Package format says what a reader provides. Each file format is a package below it.
package format

import (
	"context"
	"sort"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

// Source is a Grid or a Reader. Every rank opens the same source and reads its own part.
type Source interface {
	// Name is what error messages call the source.
	Name() string
}

// Grid is dense data of which any block can be read.
type Grid interface {
	Source
	Shape() []int
	// ColumnMajor reports whether the first mode varies fastest.
	ColumnMajor() bool
	// Box reads from corner lo up to corner hi.
	Box(t *dense.Threads, lo, hi []int) (dense.Box, error)
}

// Reader is data that the ranks read together, each taking the part that is cheap for it to reach.
type Reader interface {
	Source
	Read(ctx context.Context, s Share) (Part, error)
}

// Part is what one rank has read: either any of the entries or, if Rows is set, a run of rows.
type Part struct {
	Shape   []int
	Entries sparse.COO
	Full    bool // the entries stand for a dense array

	Rows     *sparse.CSR
	FirstRow int // the ranks' runs follow one another

	Epsilon float64 // the relative rounding of the stored values, if coarser than float64's
}

// Share is one rank's place among the ranks that read a source.
type Share struct {
	Comm    *collectives.Comm
	Threads *dense.Threads
	// Capacity[r] is the number of threads on the ranks before r, for r up to and including the rank count.
	Capacity []int
}

// Cuts divides n items among the ranks in proportion to their threads.
func (s Share) Cuts(n int) []int {
	cuts, total := make([]int, len(s.Capacity)), s.Capacity[len(s.Capacity)-1]
	for r, before := range s.Capacity {
		cuts[r] = n/total*before + n%total*before/total
	}
	return cuts
}

// Range returns this rank's part of Cuts(n).
func (s Share) Range(n int) (lo, hi int) {
	cuts := s.Cuts(n)
	return cuts[s.Comm.Rank()], cuts[s.Comm.Rank()+1]
}

// Agree is a collective that fails on every rank if it is given an error on any.
// Only the first such rank returns its own, so the user sees the earliest fault in a file.
func (s Share) Agree(ctx context.Context, err error) error {
	first := []int{s.Comm.Size()}
	if err != nil {
		first[0] = s.Comm.Rank()
	}
	lost := collectives.AllReduce(ctx, s.Comm, first, collectives.Min)
	switch {
	case err != nil && (lost != nil || first[0] == s.Comm.Rank()):
		return err
	case lost == nil && first[0] < s.Comm.Size():
		return fault.ErrElsewhere
	}
	return lost
}

// RowWeight is the work of a sparse row apart from its entries, counted in entries.
const RowWeight = 4

// BalancedRows returns this rank's run of rows, such that all runs hold about
// equal work. entriesBefore counts the entries above a row.
func (s Share) BalancedRows(rows int, entriesBefore func(row int) int) (lo, hi int) {
	work := func(row int) int { return entriesBefore(row) + RowWeight*row }
	from, to := s.Range(work(rows))
	find := func(target int) int { return sort.Search(rows, func(row int) bool { return work(row) >= target }) }
	return find(from), find(to)
}
