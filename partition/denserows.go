package partition

import (
	"context"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/kernel"
)

// denseRows needs every row of x and adds to every row of z: one all-gather before a read, one reduce-scatter after it.
type denseRows struct {
	block          dense.Stored
	cols           Space
	colCuts        []int
	wholeX, wholeZ []float64
}

func (a *Matrix) setDense(block dense.Stored) {
	a.local = &denseRows{block: block, cols: a.cols, colCuts: a.colCuts}
}

func (d *denseRows) copyRows(to Block, row int, buffer *[]float64) {
	d.block.View(row, row+to.Rows, 0, d.block.Cols).CopyTo(to, buffer)
}

func (d *denseRows) product(ctx context.Context, x, y, z Block, u Update) error {
	s, width := d.cols, max(x.Cols, z.Cols)
	padded := kernel.Padded(width)
	pass, cuts := dense.Pass{Y: y}, scaled(d.colCuts, padded)
	if x.Cols > 0 {
		pass.X = kernel.Reuse(&d.wholeX, s.N, padded)
		pass.X.RowRange(s.Lo, s.Hi).Zero()
		s.Threads.Copy(pass.X.View(s.Lo, s.Hi, 0, width), x)
		if err := collectives.AllGather(ctx, s.Comm, pass.X.Data, cuts); err != nil {
			return err
		}
	}
	if z.Cols > 0 {
		pass.Z = kernel.Reuse(&d.wholeZ, s.N, padded)
	}
	if y.Cols > 0 && (padded != width || u != Update{Alpha: 1}) {
		pass.Y, pass.Visit = Block{}, func(row int, panel Block) { settle(y.RowRange(row, row+panel.Rows), panel, x, row, u) }
	}
	s.Threads.Stream(d.block, pass)
	if z.Cols == 0 {
		return nil
	}
	err := collectives.ReduceScatter(ctx, s.Comm, pass.Z.Data, cuts, collectives.Sum)
	s.Threads.Copy(z, pass.Z.View(s.Lo, s.Hi, 0, width))
	return err
}

// settle moves rows between y and the padded panel that a pass works on.
func settle(y, panel, x Block, row int, u Update) {
	switch {
	case x.Cols == 0:
		panel.Zero()
		panel.ColRange(0, y.Cols).CopyFrom(y)
	case u == Update{Alpha: 1}:
		y.CopyFrom(panel.ColRange(0, y.Cols))
	default:
		kernel.Combine(y.Data, u.Alpha, panel.Data, u.Beta)
		kernel.Combine(y.Data, u.Gamma, x.RowRange(row, row+y.Rows).Data, 1)
	}
}

func scaled(cuts []int, factor int) []int {
	out := make([]int, len(cuts))
	for i, cut := range cuts {
		out[i] = cut * factor
	}
	return out
}
