package format

import (
	"context"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

// Part is what one rank has read: a run of sparse Rows, a run of dense Cells, or else any of the Entries.
type Part struct {
	Shape   []int
	Entries sparse.COO
	Full    bool // the entries stand for a dense array

	Rows     *sparse.CSR
	Cells    *dense.Stored
	FirstRow int // the ranks' runs follow one another

	About
}

// About is what a reader has learnt besides the numbers.
type About struct {
	Kind dense.Kind // as stored
	// Notes tell the user what was left out or assumed. Rank 0's count.
	Notes []string
	// Names label the rows and the columns. The ranks' lists follow one another, however long each is.
	Names [2][]string
	// Dropped lists those of this rank's rows, by their number in the source, that are not in the data.
	Dropped []int
}

// TakeEntries leaves the part without its data, so that each copy can be freed as soon as the next is made.
func (p *Part) TakeEntries(t *dense.Threads) (entries sparse.COO) {
	if entries = p.Entries; p.Rows != nil {
		entries = p.Rows.COO(t.Team, p.Shape, p.FirstRow)
	}
	p.Entries, p.Rows = sparse.COO{}, nil
	return entries
}

// Transpose is a collective that reverses the modes.
func (p *Part) Transpose(ctx context.Context, s Share) (err error) {
	if p.Cells == nil {
		p.Entries = p.TakeEntries(s.Threads).T()
	} else if p.Cells = new(p.Cells.T()); s.Comm.Size() > 1 {
		err = p.regroup(ctx, s)
	}
	p.Shape, p.Names = dense.Reversed(p.Shape), [2][]string{p.Names[1], p.Names[0]}
	return err
}

// regroup turns each rank's run of columns into a run of rows.
func (p *Part) regroup(ctx context.Context, s Share) error {
	widths, err := collectives.Collect(ctx, s.Comm, []int{p.Cells.Cols})
	if err != nil {
		return err
	}
	cuts, mine := s.Cuts(p.Cells.Rows), *p.Cells
	lo, hi := s.Range(mine.Rows)
	if err := s.Threads.Need("transposing the input", float64((hi-lo)*p.Shape[0]+2*mine.Rows*mine.Cols/s.Comm.Size())); err != nil {
		return err
	}
	// In column-major order, what each rank sends is one run of the result.
	columns, offsets := kernel.NewMatrix(p.Shape[0], hi-lo), make([]int, len(widths)+1)
	for rank, width := range widths {
		offsets[rank+1] = offsets[rank] + width[0]
	}
	var packed, scratch []float64
	for step := range s.Comm.Size() {
		to, from := (s.Comm.Rank()+step)%s.Comm.Size(), (s.Comm.Rank()-step+s.Comm.Size())%s.Comm.Size()
		piece, arriving := mine.View(cuts[to], cuts[to+1], 0, mine.Cols).T(), columns.RowRange(offsets[from], offsets[from+1])
		if step == 0 {
			piece.CopyTo(arriving, &scratch)
			continue
		}
		leaving := kernel.Reuse(&packed, piece.Rows, piece.Cols)
		piece.CopyTo(leaving, &scratch)
		if err := collectives.SendRecv(ctx, s.Comm, to, leaving.Data, from, arriving.Data); err != nil {
			return err
		}
	}
	p.Cells, p.FirstRow = new(dense.Of(columns).T()), lo
	return nil
}

// Place is a collective that sets the shape and the first row from the number of rows that this rank has.
func (p *Part) Place(ctx context.Context, s Share, rows, cols int) error {
	before, total, err := s.Prefix(ctx, rows)
	p.FirstRow, p.Shape = before, []int{total, cols}
	return err
}

// ReadPart reads any source as a Reader would.
func ReadPart(ctx context.Context, s Share, source Source) (Part, error) {
	grid, isGrid := source.(Grid)
	if !isGrid {
		return source.(Reader).Read(ctx, s)
	}
	shape := grid.Shape()
	if len(shape) != 2 {
		return Part{}, NotAMatrix(source.Name(), shape)
	}
	lo, hi := s.Range(shape[0])
	box, err := grid.Box(s.Threads, []int{lo, 0}, []int{hi, shape[1]})
	if err != nil {
		return Part{}, err
	}
	return Part{Shape: shape, Cells: new(box.Matrix()), FirstRow: lo, About: About{Kind: grid.Kind()}}, nil
}

// NotAMatrix words the error of a source that has the wrong number of dimensions.
func NotAMatrix(name string, shape []int) error {
	if len(shape) < 2 {
		return fault.Inputf("%s has the shape %v, and a matrix has two dimensions; reshape it to a column", name, shape)
	}
	return fault.Inputf("%s has the shape %v, and a matrix has two dimensions; cp factors tensors", name, shape)
}
