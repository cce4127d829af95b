package partition

import (
	"context"
	"slices"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/source"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

// Source describes a whole matrix or tensor. Every rank is given the same one and reads only its own part.
type Source = format.Source

// Open opens a file, a folder, a glob or a gen: spec as the command line would. Call release once all that was loaded from it is out of use.
func Open(name string) (_ Source, release func(), _ error) {
	files, err := source.Find(name)
	if err != nil {
		return nil, func() {}, err
	}
	in, err := source.Open(name, files, source.Options{}, false)
	if err != nil {
		files.Close()
	}
	return in.Source, files.Close, err
}

const inMemory = "the input"

type denseSource struct{ box dense.Box }

// FromBlock is a source for a row-major or transposed matrix in memory. It is not copied.
func FromBlock(m Block) Source { return denseSource{dense.Of(m).Box()} }

// FromCells is a source for a dense tensor in memory whose last mode varies fastest. It is not copied.
func FromCells(shape []int, cells []float64) (Source, error) {
	if slices.ContainsFunc(shape, func(side int) bool { return side < 0 || side > len(cells) }) || dense.Cells(shape) != len(cells) {
		return nil, fault.Inputf("%d values do not fill the shape %v", len(cells), shape)
	}
	return denseSource{dense.NewBox(shape, false, dense.Float64s(cells))}, nil
}

func (s denseSource) Name() string      { return inMemory }
func (s denseSource) Shape() []int      { return s.box.Shape }
func (s denseSource) Kind() dense.Kind  { return dense.Float64 }
func (s denseSource) ColumnMajor() bool { return s.box.ColumnMajor }

func (s denseSource) Box(_ *dense.Threads, lo, hi []int) (dense.Box, error) {
	return s.box.View(lo, hi), nil
}

type entrySource struct {
	shape  []int
	index  [][]int
	values []float64
}

// FromEntries is a source for a sparse matrix or tensor in memory: entry e has
// the coordinate index[mode][e], from 0, in each mode. Repeated coordinates add up.
func FromEntries(shape []int, index [][]int, values []float64) (Source, error) {
	if len(index) != len(shape) || slices.ContainsFunc(index, func(mode []int) bool { return len(mode) != len(values) }) {
		return nil, fault.Inputf("each of the %d modes needs an index for each of the %d values", len(shape), len(values))
	}
	if slices.ContainsFunc(shape, func(side int) bool { return side < 0 || side > sparse.MaxSide }) {
		return nil, fault.Inputf("the shape %v has a side outside 0 to %d", shape, sparse.MaxSide)
	}
	return entrySource{shape, index, values}, nil
}

func (s entrySource) Name() string { return inMemory }

func (s entrySource) Read(ctx context.Context, share format.Share) (format.Part, error) {
	lo, hi := share.Range(len(s.values))
	entries := sparse.NewCOO(s.shape, hi-lo)
	err := share.Threads.Try(hi-lo, 1<<15, func(_, from, to int) error {
		copy(entries.Values[from:to], s.values[lo+from:])
		for mode, side := range s.shape {
			for e, i := range s.index[mode][lo+from : lo+to] {
				if i < 0 || i >= side {
					return fault.Inputf("entry %d has the index %d in mode %d, outside 0 to %d", lo+from+e, i, mode, side-1)
				}
				entries.Index[mode][from+e] = uint32(i)
			}
		}
		return nil
	})
	return format.Part{Shape: s.shape, Entries: entries}, share.Agree(ctx, err)
}
