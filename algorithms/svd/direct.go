package svd

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/algorithms/qr"
	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/small"
	"github.com/manyfold-go/manyfold/partition"
)

// viaQR is A = Q·R, R = W·Σ·Vᵀ on rank 0, and U = Q·W as each leaf of Q is formed.
func viaQR(ctx context.Context, a *partition.Matrix, o Options) (result Result, err error) {
	rows, cols := a.Dims()
	left, k := a.Range(), float64(o.K)
	cells := 5*float64(min(rows, cols))*float64(cols) + float64(left.Threads.Size()+2)*float64(cols)*k
	if !o.ValuesOnly && o.Emit == nil {
		cells += float64(left.Owned()) * k
	}
	if err := left.Threads.Need("the thin SVD (-k asks for fewer values)", cells); err != nil {
		return result, err
	}
	f, err := qr.Factor(ctx, a, !o.ValuesOnly)
	if err != nil {
		return result, err
	}
	t, err := decompose(ctx, a, f.R, o.K)
	if err != nil {
		return result, err
	}
	result = Result{V: a.Domain().New(o.K), Values: t.values[:o.K]}
	result.V.CopyFrom(t.v.View(result.V.Lo, result.V.Hi, 0, o.K))
	if o.ValuesOnly {
		result.Residuals, err = t.valueErrors(ctx, o.K)
	} else {
		if o.Emit == nil {
			result.U = left.New(o.K)
			o.Emit = qr.Into(result.U)
		}
		result.Residuals, err = t.expand(ctx, f, o.K, o.Emit)
	}
	if err != nil {
		return result, err
	}
	worst := result.worst(o.Settings)
	result.Report = algorithms.Report{Method: string(TSQR), Error: worst, Outcome: o.Judge(worst, algorithms.Stagnant)}
	return result, nil
}

// triplets is the SVD of R, whole on every rank, and padded with zeros to whole cache lines.
type triplets struct {
	a      *partition.Matrix
	w, v   kernel.Matrix
	values []float64
}

func decompose(ctx context.Context, a *partition.Matrix, r kernel.Matrix, k int) (triplets, error) {
	rows, cols := a.Dims()
	all := kernel.NewMatrix(1+cols+min(rows, cols), kernel.Padded(k))
	t := triplets{a: a, values: all.Row(0), v: all.RowRange(1, 1+cols), w: all.RowRange(1+cols, all.Rows)}
	if err := a.Range().Decide(ctx, all.Data, func() error {
		w, values, v, err := small.SVD(r)
		if err == nil {
			copy(t.values, values[:k])
			t.w.ColRange(0, k).CopyFrom(w.ColRange(0, k))
			t.v.ColRange(0, k).CopyFrom(v.ColRange(0, k))
		}
		return err
	}); err != nil {
		return t, err
	}
	right, vectors := a.Domain(), all.RowRange(1, all.Rows)
	signs, err := partition.Tall{Space: right, Block: t.v.RowRange(right.Lo, right.Hi)}.Signs(ctx)
	kernel.Hadamard(vectors, vectors, kernel.Repeated(signs, vectors.Rows))
	return t, err
}

// image returns some of this rank's rows of A, and those of A·V.
func (t triplets) image(scratch *dense.Scratch, row, count int, buffer *[]float64) (rows, av kernel.Matrix) {
	rows, av = kernel.Reuse(buffer, count, t.v.Rows), kernel.Reuse(&scratch.Panel, count, t.v.Cols)
	t.a.CopyRows(rows, row, &scratch.Tile)
	kernel.Mul(av, rows, t.v)
	return rows, av
}

// expand emits U and returns the residual norms, which it sums while each leaf is in the cache.
func (t triplets) expand(ctx context.Context, f *qr.Factorization, k int, emit qr.Emit) ([]float64, error) {
	left := t.a.Range()
	type tally struct {
		sums    kernel.Matrix // the squares of A·V − U·Σ, and below them Aᵀ·U
		rows, u []float64
	}
	tallies, negated := make([]tally, left.Threads.Size()), floats.ScaleTo(make([]float64, t.v.Cols), -1, t.values)
	for i := range tallies {
		tallies[i].sums = kernel.NewMatrix(1+t.v.Rows, t.v.Cols)
	}
	if err := f.Expand(ctx, func(thread, row int, q partition.Block) error {
		mine := &tallies[thread]
		u := kernel.Reuse(&mine.u, q.Rows, t.w.Cols)
		kernel.Mul(u, q, t.w)
		rows, gap := t.image(&left.Threads.Scratch[thread], row-left.Lo, q.Rows, &mine.rows)
		kernel.HadamardAdd(gap, u, kernel.Repeated(negated, u.Rows))
		kernel.HadamardAdd(kernel.Repeated(mine.sums.Row(0), u.Rows), gap, gap)
		kernel.MulAdd(mine.sums.RowRange(1, mine.sums.Rows), 1, rows.T(), u)
		return emit(thread, row, u.ColRange(0, k))
	}); err != nil {
		return nil, err
	}
	sums := tallies[0].sums
	for _, other := range tallies[1:] {
		floats.Add(sums.Data, other.sums.Data)
	}
	err := left.Sum(ctx, sums.Data)
	gap, residuals := sums.RowRange(1, sums.Rows), make([]float64, sums.Cols)
	kernel.HadamardAdd(gap, t.v, kernel.Repeated(negated, gap.Rows))
	kernel.HadamardAdd(kernel.Repeated(residuals, gap.Rows), gap, gap)
	for j, square := range residuals {
		residuals[j] = math.Sqrt(max(square, sums.At(0, j)))
	}
	return residuals[:k], err
}

// valueErrors stands in for the residuals where there is no U: it compares ‖A·v‖ with σ.
func (t triplets) valueErrors(ctx context.Context, k int) ([]float64, error) {
	const leaf = 512
	left, squares := t.a.Range(), kernel.NewMatrix(1, t.v.Cols)
	parts := left.Threads.Parts(left.Owned() * t.v.Rows)
	left.Threads.Sum(squares, parts, func(thread int, sum kernel.Matrix) {
		var buffer []float64
		part := make([]float64, sum.Cols)
		for row, end := left.Owned()*thread/parts, left.Owned()*(thread+1)/parts; row < end; row += leaf {
			_, av := t.image(&left.Threads.Scratch[thread], row, min(leaf, end-row), &buffer)
			clear(part)
			kernel.HadamardAdd(kernel.Repeated(part, av.Rows), av, av)
			floats.Add(sum.Data, part)
		}
	})
	err := left.Sum(ctx, squares.Data)
	for j, square := range squares.Data {
		squares.Data[j] = math.Abs(math.Sqrt(square) - t.values[j])
	}
	return squares.Data[:k], err
}
