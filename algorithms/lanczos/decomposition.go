package lanczos

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/small"
	"github.com/manyfold-go/manyfold/partition"
)

// decomposition is a block Krylov decomposition of a symmetric A,
//
//	A·V = V·H + N·C,
//
// or, where there is a left basis, Golub and Kahan's for any A,
//
//	A·V = U·H,  Aᵀ·U = V·Hᵀ + N·C.
//
// V has size columns, and N is the band columns after them in the right basis.
// A step multiplies one panel of N, so the band may be wider than a panel.
type decomposition struct {
	right, left     *basis
	forward, toward func(ctx context.Context, y, x partition.Block) error // into the left and the right basis
	size, band      int
	kept            int           // columns of V that came from the last restart
	h, c            kernel.Matrix // only rank 0's count
}

// reset empties V, for at most capacity columns. N is whatever the right basis starts with, made orthonormal.
func (d *decomposition) reset(ctx context.Context, capacity int) error {
	d.size, d.kept = 0, 0
	d.h, d.c = kernel.NewMatrix(capacity, capacity), kernel.NewMatrix(d.band, capacity)
	for column := 0; column < d.band; column += d.right.width {
		if _, err := d.right.orthonormalize(ctx, column, 0); err != nil {
			return err
		}
	}
	return nil
}

// step moves the first panel of N into V, and appends its image to N.
func (d *decomposition) step(ctx context.Context) error {
	m, width := d.size, d.right.width
	recent, source := m-d.band, d.right.panel(m)
	if recent < d.kept {
		recent = 0
	}
	if d.left != nil {
		if err := d.forward(ctx, d.left.panel(m).Block, source.Block); err != nil {
			return err
		}
		along, err := d.left.orthonormalize(ctx, m, recent)
		if err != nil {
			return err
		}
		d.h.View(0, m+width, m, m+width).CopyFrom(along)
		recent, source = m, d.left.panel(m)
	}
	if err := d.toward(ctx, d.right.panel(m+d.band).Block, source.Block); err != nil {
		return err
	}
	along, err := d.right.orthonormalize(ctx, m+d.band, recent)
	if d.left == nil {
		d.h.View(0, m+width, m, m+width).CopyFrom(along.RowRange(0, m+width))
	}
	clear(d.c.Data[copy(d.c.Data, d.c.RowRange(width, d.band).Data):])
	d.c.ColRange(m, m+width).CopyFrom(along.RowRange(m+width, along.Rows))
	d.size += width
	return err
}

// ritz is the solution of the projected problem, most wanted first.
type ritz struct {
	values, residuals []float64
	weights           []float64     // the share of the starting block that lies along each vector
	right, left       kernel.Matrix // coefficients in the bases; on rank 0 only
}

// swap exchanges two eigenvalues and their vectors.
func (r ritz) swap(i, j int) {
	r.values[i], r.values[j] = r.values[j], r.values[i]
	for row := range r.right.Rows {
		y := r.right.Row(row)
		y[i], y[j] = y[j], y[i]
	}
}

func (d *decomposition) project(ctx context.Context, goal Goal) (ritz, error) {
	m := d.size
	shared := make([]float64, 3*m)
	r := ritz{values: shared[:m], residuals: shared[m : 2*m], weights: shared[2*m:]}
	err := d.right.Decide(ctx, shared, func() (err error) {
		var values []float64
		if d.left != nil {
			r.left, values, r.right, err = small.SVD(d.h.View(0, m, 0, m))
		} else {
			values, r.right, err = goal.eigen(d.h.View(0, m, 0, m))
			r.left = r.right
		}
		if err != nil {
			return err
		}
		copy(r.values, values)
		coupling, start := kernel.NewMatrix(d.band, m), r.right.RowRange(0, min(m, d.band))
		kernel.Mul(coupling, d.c.ColRange(0, m), r.left)
		kernel.HadamardAdd(kernel.Repeated(r.residuals, d.band), coupling, coupling)
		kernel.HadamardAdd(kernel.Repeated(r.weights, start.Rows), start, start)
		for i, square := range r.residuals {
			r.residuals[i] = math.Sqrt(square)
		}
		floats.Scale(1/float64(start.Rows), r.weights)
		return nil
	})
	return r, err
}

// leading gives every rank the first columns of rank 0's coefficients.
func (d *decomposition) leading(ctx context.Context, coefficients kernel.Matrix, count int) (kernel.Matrix, error) {
	y := kernel.NewMatrix(d.size, kernel.Padded(count))
	return y, d.right.Decide(ctx, y.Data, func() error {
		y.ColRange(0, count).CopyFrom(coefficients.ColRange(0, count))
		return nil
	})
}

// restart is Wu and Simon's thick restart: V shrinks to its best Ritz vectors, and N stays.
func (d *decomposition) restart(ctx context.Context, r ritz, keep int) error {
	y, err := d.leading(ctx, r.right, keep)
	if err != nil {
		return err
	}
	d.right.compress(y, d.band)
	if d.left != nil {
		if y, err = d.leading(ctx, r.left, keep); err != nil {
			return err
		}
		d.left.compress(y, 0)
	}
	coupling := d.c.ColRange(0, d.size).Clone()
	d.h.Zero()
	d.c.Zero()
	kernel.Mul(d.c.ColRange(0, keep), coupling, y)
	for i, value := range r.values[:keep] {
		d.h.Set(i, i, value)
	}
	d.size, d.kept = keep, keep
	return nil
}
