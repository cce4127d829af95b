package svd

import (
	"context"
	"math"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/algorithms/qr"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/small"
	"github.com/manyfold-go/manyfold/partition"
)

// viaQR is A = Q·R, R = W·Σ·Vᵀ on rank 0, and U = Q·W as each leaf of Q is formed.
func viaQR(ctx context.Context, a *partition.Matrix, o Options) (result Result, err error) {
	rows, cols := a.Dims()
	cells := 5*float64(min(rows, cols))*float64(cols) + float64(a.Range().Owned())*float64(min(o.K, 32))
	if !o.ValuesOnly {
		cells += float64(a.Range().Owned()) * float64(o.K)
	}
	if err := a.Range().Threads.Need("the thin SVD (-k asks for fewer values)", cells); err != nil {
		return result, err
	}
	f, err := qr.Factor(ctx, a, !o.ValuesOnly)
	if err != nil {
		return result, err
	}
	all := kernel.NewMatrix(min(rows, cols)+1, o.K)
	w, values := all.RowRange(1, all.Rows), all.Row(0)
	var v kernel.Matrix
	if err := a.Range().Decide(ctx, all.Data, func() error {
		left, s, right, err := small.SVD(f.R)
		if err == nil {
			w.CopyFrom(left.ColRange(0, o.K))
			copy(values, s)
			v = right.ColRange(0, o.K)
		}
		return err
	}); err != nil {
		return result, err
	}
	result = Result{V: a.Domain().New(o.K), Values: values}
	if err := result.V.Scatter(ctx, v); err != nil {
		return result, err
	}
	measure := result.measureValues
	if !o.ValuesOnly {
		u := a.Range().New(o.K)
		result.U, measure = u, result.measure
		if err := f.Expand(ctx, func(row int, q partition.Block) error {
			kernel.Mul(u.RowRange(row-u.Lo, row-u.Lo+q.Rows), q, w)
			return nil
		}); err != nil {
			return result, err
		}
	}
	worst, err := measure(ctx, a, o.Settings)
	result.Report = algorithms.Report{Method: string(TSQR), Error: worst, Outcome: o.Judge(worst, algorithms.Stagnant)}
	return result, err
}

// measureValues stands in for measure where there is no U: it compares ‖A·v‖ with σ.
func (r *Result) measureValues(ctx context.Context, a partition.Operator, s algorithms.Settings) (float64, error) {
	av := a.Range().New(min(r.V.Cols, 2*kernel.Line))
	for lo := 0; lo < r.V.Cols; lo += av.Cols {
		hi := min(lo+av.Cols, r.V.Cols)
		part := av.Columns(0, hi-lo)
		if err := a.Product(ctx, r.V.ColRange(lo, hi), part.Block, partition.Block{}); err != nil {
			return 0, err
		}
		squares, err := part.ColumnDots(ctx, part)
		if err != nil {
			return 0, err
		}
		for j, square := range squares {
			r.Residuals = append(r.Residuals, math.Abs(math.Sqrt(square)-r.Values[lo+j]))
		}
	}
	return r.worst(s), nil
}
