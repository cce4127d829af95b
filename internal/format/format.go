// Package format says what a reader provides. Each file format is a package below it.
package format

import (
	"context"
	"sort"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/fault"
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
	Kind() dense.Kind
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

// OrderOf returns the number of a source's modes. One that can have more than two says so through a method.
func OrderOf(source Source) int {
	switch source := source.(type) {
	case Grid:
		return len(source.Shape())
	case interface{ Order() int }:
		return source.Order()
	}
	return 2
}

// Wants says what the caller needs of a table's cells.
type Wants struct {
	Gaps  bool // missing cells become NaN and are not errors
	Names bool // of the rows
}

// WithGaps marks a source whose NaN cells are missing values to be kept, and not errors.
type WithGaps struct{ Source }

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

// Prefix is a collective that returns the sum of the earlier ranks' counts, and that of all.
func (s Share) Prefix(ctx context.Context, count int) (before, total int, err error) {
	counts := make([]int, s.Comm.Size())
	counts[s.Comm.Rank()] = count
	err = collectives.AllReduce(ctx, s.Comm, counts, collectives.Sum)
	for rank, count := range counts {
		if total += count; rank < s.Comm.Rank() {
			before = total
		}
	}
	return before, total, err
}

// Any is a collective that reports whether a condition holds on some rank.
func (s Share) Any(ctx context.Context, holds bool) (bool, error) {
	vote := []uint8{0}
	if holds {
		vote[0] = 1
	}
	err := collectives.AllReduce(ctx, s.Comm, vote, collectives.Max)
	return vote[0] == 1, err
}

// Alone returns the share of a rank that reads a source by itself.
func (s Share) Alone() Share {
	return Share{Comm: collectives.Self(), Threads: s.Threads, Capacity: []int{0, 1}}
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
