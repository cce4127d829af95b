package lanczos

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/manyfold-go/manyfold/algorithms/qr"
	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/small"
	"github.com/manyfold-go/manyfold/partition"
)

const (
	epsilon = 0x1p-52
	// A Cholesky step loses the square of its amplification in orthogonality.
	finalAmplification, usableAmplification = 8, 1e5
	// negligible overlaps are left alone, which spares most panels a second read.
	negligible = 3e-14
)

// orthonormalize makes the panel W at a column orthonormal and orthogonal to the
// vectors V before it, and returns the coefficients c with W = [V W′]·c.
//
// The vectors from recent on are removed first: in exact arithmetic they are
// all that overlap. Then each pass is a step of block Gram-Schmidt against all
// of V and of Cholesky QR, with one reduction for both (Carson, Lund, Rozložník
// and Thomas, 2022). One pass is the rule; a block that has lost rank goes to TSQR.
func (b *basis) orthonormalize(ctx context.Context, column, recent int) (kernel.Matrix, error) {
	c := kernel.NewMatrix(column+b.width, b.width)
	along, within := c.RowRange(0, column), c.RowRange(column, c.Rows)
	within.CopyFrom(kernel.Identity(b.width, b.width))
	if recent < column {
		b.sweep(column, correction{}, recent, along.RowRange(recent, column))
		if err := b.Sum(ctx, along.RowRange(recent, column).Data); err != nil {
			return c, err
		}
	}
	pending := correction{along: along}
	for range 8 {
		dots := kernel.NewMatrix(c.Rows, b.width)
		b.sweep(column, pending, 0, dots)
		step, err := b.cholesky(ctx, dots)
		if err != nil {
			return c, err
		}
		kernel.MulAdd(along, 1, step.along, within)
		pending = step.correction
		if step.amplification > usableAmplification {
			b.sweep(column, pending, 0, kernel.Matrix{})
			pending = correction{}
			if step.r, err = b.repair(ctx, column, kernel.Magnitude(along.Data)/kernel.Magnitude(within.Data)); err != nil {
				return c, err
			}
		}
		kernel.Mul(within, step.r, within.Clone())
		if step.amplification <= finalAmplification {
			b.sweep(column, pending, 0, kernel.Matrix{})
			return c, nil
		}
	}
	return c, errors.New("lanczos: the basis cannot be extended")
}

// correction is W ← (W − V·along)·inverse. Either part may be absent.
type correction struct{ along, inverse kernel.Matrix }

// sweep applies a correction to the panel at a column and, in the same pass over
// memory, fills dots with its local inner products with the vectors from first on.
func (b *basis) sweep(column int, fix correction, first int, dots kernel.Matrix) {
	var overlapping []int
	for at := 0; at < fix.along.Rows; at += b.width {
		if kernel.Magnitude(fix.along.RowRange(at, at+b.width).Data) > 0 {
			overlapping = append(overlapping, at)
		}
	}
	panel, chunk := b.panel(column), 2048/b.width
	rowsOf := func(at, lo int) kernel.Matrix {
		return b.panels[at/b.width].RowRange(min(lo, panel.Rows), min(lo+chunk, panel.Rows))
	}
	chunks := (panel.Rows + chunk - 1) / chunk
	parts := b.Threads.Parts(panel.Rows * (column + b.width))
	b.Threads.Sum(dots, parts, func(thread int, sums kernel.Matrix) {
		for lo := chunks * thread / parts * chunk; lo < chunks*(thread+1)/parts*chunk; lo += chunk {
			w := rowsOf(column, lo)
			for _, at := range overlapping {
				kernel.Product{Alpha: -1, Add: true, Next: rowsOf(at, lo+chunk)}.Run(w, rowsOf(at, lo), fix.along.RowRange(at, at+b.width))
			}
			if !fix.inverse.Empty() {
				before := kernel.Reuse(&b.Threads.Scratch[thread].Panel, w.Rows, w.Cols)
				before.CopyFrom(w)
				kernel.Product{Alpha: 1, Next: rowsOf(column, lo+chunk)}.Run(w, before, fix.inverse)
			}
			for at := 0; at < sums.Rows; at += b.width {
				kernel.Product{Alpha: 1, Add: true, Next: rowsOf(first+at, lo+chunk)}.Run(sums.RowRange(at, at+b.width), rowsOf(first+at, lo).T(), w)
			}
		}
	})
}

type choleskyStep struct {
	correction
	r             kernel.Matrix
	amplification float64
}

// cholesky turns the local [V W]ᵀ·W into the step that makes W orthonormal.
func (b *basis) cholesky(ctx context.Context, dots kernel.Matrix) (choleskyStep, error) {
	w, column := b.width, dots.Rows-b.width
	all := kernel.NewMatrix(column+2*w+1, w)
	step := choleskyStep{correction: correction{all.RowRange(0, column), all.RowRange(column, column+w)}, r: all.RowRange(column+w, column+2*w)}
	verdict := all.Row(all.Rows - 1)
	if err := collectives.Reduce(ctx, b.Comm, 0, dots.Data, collectives.Sum); err != nil {
		return step, err
	}
	err := b.Decide(ctx, all.Data, func() error {
		step.along.CopyFrom(dots.RowRange(0, column))
		verdict[0] = step.solve(dots.RowRange(column, dots.Rows))
		return nil
	})
	if step.amplification = verdict[0]; step.amplification > usableAmplification {
		step.inverse = kernel.Matrix{}
	}
	return step, err
}

// solve factors the Gram matrix of W − V·along, and returns by how much normalizing will amplify rounding errors.
func (s choleskyStep) solve(gram kernel.Matrix) (amplification float64) {
	norms := make([]float64, gram.Rows)
	for i := range norms {
		norms[i] = math.Sqrt(gram.At(i, i))
	}
	kernel.MulAdd(gram, -1, s.along.T(), s.along)
	r, inverse, ok := small.Cholesky(gram)
	if !ok || slices.Min(norms) < 0x1p-450 {
		return math.Inf(1)
	}
	s.r.CopyFrom(r)
	s.inverse.CopyFrom(inverse)
	for i, norm := range norms {
		amplification = max(amplification, norm*kernel.Magnitude(inverse.Row(i)))
	}
	overlap := kernel.NewMatrix(gram.Rows, gram.Rows)
	for at := 0; at < s.along.Rows; at += gram.Rows {
		part := s.along.RowRange(at, at+gram.Rows)
		if kernel.Mul(overlap, part, inverse); kernel.Magnitude(overlap.Data) < negligible {
			part.Zero()
		}
	}
	return amplification
}

// repair factors the panel by TSQR, replaces its directions that are mere rounding
// of something of the given size by random ones, and returns r with W = W′·r.
func (b *basis) repair(ctx context.Context, column int, size float64) (kernel.Matrix, error) {
	w, q := b.panel(column), b.New(b.width)
	matrix, err := w.AsMatrix(ctx)
	if err != nil {
		return kernel.Matrix{}, err
	}
	factored, err := qr.Compute(ctx, matrix, qr.Into(q))
	if err != nil {
		return kernel.Matrix{}, err
	}
	all := kernel.NewMatrix(2*b.width+1, b.width)
	rotation, r, lost := all.RowRange(0, b.width), all.RowRange(b.width, 2*b.width), all.Row(2*b.width)
	if err := b.Decide(ctx, all.Data, func() error {
		u, values, v, err := small.SVD(factored.R)
		for j, value := range values {
			if !(value > 16*epsilon*values[0]) || value <= 16*epsilon*size {
				lost[j] = 1
				continue
			}
			rotation.ColRange(j, j+1).CopyFrom(u.ColRange(j, j+1))
			for i := range b.width {
				r.Set(j, i, value*v.At(i, j))
			}
		}
		return err
	}); err != nil {
		return r, err
	}
	q.Transform(rotation)
	w.Randomize(b.nextStream())
	w.ScaleColumns(lost)
	b.Threads.Update(w.Block, partition.Update{Alpha: 1, Beta: 1}, q.Block, kernel.Matrix{})
	return r, nil
}
