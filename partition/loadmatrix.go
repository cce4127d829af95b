package partition

import (
	"context"
	"slices"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/format"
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
	a := &Matrix{}
	source, err := a.unwrap(source)
	if err != nil {
		return nil, err
	}
	if grid, ok := source.(format.Grid); ok {
		return a, a.loadGrid(ctx, g, grid, o)
	}
	part, err := source.(format.Reader).Read(ctx, g.Share)
	if err != nil {
		return nil, err
	}
	return a, a.loadPart(ctx, g, &part, o)
}

// orient checks the shape and returns it as it will be loaded.
func (a *Matrix) orient(shape []int, o Orientation) (rows, cols int, err error) {
	switch {
	case len(shape) != 2:
		return 0, 0, format.NotAMatrix(a.Name, shape)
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
	if a.Kind = source.Kind(); a.Transposed {
		block = block.T()
	}
	return a.finishDense(ctx, g, block, lo, rows)
}

func (a *Matrix) finishDense(ctx context.Context, g Group, block dense.Stored, firstRow, rows int) error {
	if err := a.survey(ctx, g, block, func(row, col int) []int { return a.inSource(firstRow+row, col) }); err != nil {
		return err
	}
	block.Array.Exponent = int(a.Scale)
	err := a.place(ctx, g, firstRow, rows, block.Cols)
	a.setDense(block)
	return err
}

func (a *Matrix) loadPart(ctx context.Context, g Group, part *format.Part, o Orientation) error {
	rows, cols, err := a.orient(part.Shape, o)
	if a.About = part.About; err == nil && a.Transposed {
		err = part.Transpose(ctx, g.Share)
	}
	switch {
	case err != nil:
		return err
	case part.Cells != nil:
		return a.finishDense(ctx, g, *part.Cells, part.FirstRow, rows)
	case part.Rows != nil:
		return a.finishSparse(ctx, g, *part.Rows, part.FirstRow, rows)
	}
	entries := part.TakeEntries(g.Threads)
	bands, err := balance(ctx, g, entries.Index[0], rows, g.Capacity)
	if err != nil {
		return err
	}
	if entries, err = redistribute(ctx, g, entries, []slabs{bands, uncut(cols)}); err != nil {
		return err
	}
	firstRow := bands.cuts[g.Comm.Rank()]
	if part.Full {
		return a.finishDense(ctx, g, entries.Dense().Matrix(), firstRow, rows)
	}
	if err := g.Threads.Need("the rows of "+a.Name, float64(entries.Shape[0])); err != nil {
		return err
	}
	return a.finishSparse(ctx, g, entries.CSR(g.Threads.Team), firstRow, rows)
}

func (a *Matrix) finishSparse(ctx context.Context, g Group, block sparse.CSR, firstRow, rows int) error {
	a.Sparse, a.OwnBytes = true, 4*len(block.Index)+8*len(block.Starts)
	place := func(_, entry int) []int { return a.inSource(firstRow+block.RowOf(entry), int(block.Index[entry])) }
	if err := a.survey(ctx, g, asRow(block.Values), place); err != nil {
		return err
	}
	block.Values.Exponent = int(a.Scale)
	if err := a.place(ctx, g, firstRow, rows, block.Cols); err != nil {
		return err
	}
	return a.setSparse(ctx, block)
}
