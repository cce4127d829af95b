package partition

import (
	"context"
	"fmt"
	"slices"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

// Orientation says whether a matrix is loaded as it is stored.
type Orientation int

const (
	AsStored Orientation = iota
	AsTall               // transposed if it has fewer rows than columns
)

// LoadMatrix reads each rank's rows. Sparse rows are balanced by their entries.
func LoadMatrix(ctx context.Context, g Group, source Source, o Orientation) (*Matrix, error) {
	a := &Matrix{Name: source.Name()}
	switch source := source.(type) {
	case format.Grid:
		return a, a.loadGrid(ctx, g, source, o)
	case format.Reader:
		part, err := source.Read(ctx, g.Share)
		if err != nil {
			return nil, err
		}
		return a, a.loadPart(ctx, g, &part, o)
	}
	return nil, fmt.Errorf("partition: %T is not a source", source)
}

// orient checks the shape and returns it as it will be loaded.
func (a *Matrix) orient(shape []int, o Orientation) (rows, cols int, err error) {
	switch {
	case len(shape) != 2:
		return 0, 0, fault.Inputf("%s has the shape %v, and a matrix has two dimensions; cp factors tensors", a.Name, shape)
	case slices.Min(shape) == 0:
		return 0, 0, fault.Inputf("%s is empty: its shape is %v", a.Name, shape)
	}
	if a.Transposed = o == AsTall && shape[0] < shape[1]; a.Transposed {
		return shape[1], shape[0], nil
	}
	return shape[0], shape[1], nil
}

// inSource returns the coordinates in the source of a cell of a.
func (a *Matrix) inSource(row, col int) []int {
	if a.Transposed {
		return []int{col, row}
	}
	return []int{row, col}
}

func (a *Matrix) loadGrid(ctx context.Context, g Group, source format.Grid, o Orientation) error {
	rows, cols, err := a.orient(source.Shape(), o)
	if err != nil {
		return err
	}
	lo, hi := g.Range(rows)
	box, err := source.Box(g.Threads, a.inSource(lo, 0), a.inSource(hi, cols))
	if err != nil {
		return err
	}
	block := box.Matrix()
	if a.Transposed {
		block = block.T()
	}
	return a.finishDense(ctx, g, block, lo, rows)
}

func (a *Matrix) finishDense(ctx context.Context, g Group, block dense.Stored, firstRow, rows int) (err error) {
	if a.Scale, err = survey(ctx, g, a.Name, block, func(row, col int) []int { return a.inSource(firstRow+row, col) }); err != nil {
		return err
	}
	block.Array.Exponent, a.epsilon = int(a.Scale), max(a.epsilon, block.Array.Kind.Epsilon())
	err = a.place(ctx, g, firstRow, rows, block.Cols)
	a.setDense(block)
	return err
}

func (a *Matrix) loadPart(ctx context.Context, g Group, part *format.Part, o Orientation) error {
	rows, cols, err := a.orient(part.Shape, o)
	if err != nil {
		return err
	}
	a.epsilon = part.Epsilon
	if part.Rows != nil && !a.Transposed {
		return a.finishSparse(ctx, g, *part.Rows, part.FirstRow, rows)
	}
	entries := takeEntries(g, part)
	if a.Transposed {
		entries = entries.T()
	}
	bands, err := balance(ctx, g, entries.Index[0], rows, g.Capacity)
	if err != nil {
		return err
	}
	whole, _ := balance(ctx, g, nil, cols, []int{0, 1}) // one part needs no communication
	if entries, err = redistribute(ctx, g, entries, []slabs{bands, whole}); err != nil {
		return err
	}
	firstRow := bands.cuts[g.Comm.Rank()]
	if part.Full {
		return a.finishDense(ctx, g, densify(entries).Matrix(), firstRow, rows)
	}
	if err := g.Threads.Need("the rows of "+a.Name, 3*float64(entries.Shape[0])); err != nil {
		return err
	}
	return a.finishSparse(ctx, g, entries.CSR(g.Threads.Team), firstRow, rows)
}

func (a *Matrix) finishSparse(ctx context.Context, g Group, block sparse.CSR, firstRow, rows int) (err error) {
	place := func(_, entry int) []int { return a.inSource(firstRow+block.RowOf(entry), int(block.Index[entry])) }
	if a.Scale, err = survey(ctx, g, a.Name, asRow(block.Values), place); err != nil {
		return err
	}
	block.Values.Exponent = int(a.Scale)
	if err := a.place(ctx, g, firstRow, rows, block.Cols); err != nil {
		return err
	}
	return a.setSparse(ctx, block)
}

// takeEntries leaves the part without its data, so that each copy can be freed as soon as the next is made.
func takeEntries(g Group, part *format.Part) (entries sparse.COO) {
	if entries = part.Entries; part.Rows != nil {
		entries = part.Rows.COO(g.Threads.Team, part.Shape, part.FirstRow)
	}
	part.Entries, part.Rows = sparse.COO{}, nil
	return entries
}

func densify(entries sparse.COO) dense.Box {
	cells := kernel.Alloc[float64](dense.Cells(entries.Shape))
	box := dense.NewBox(entries.Shape, false, dense.Float64s(cells))
	for e, value := range entries.Values {
		at := 0
		for mode, index := range entries.Index {
			at += int(index[e]) * box.Strides[mode]
		}
		cells[at] += value
	}
	return box
}
