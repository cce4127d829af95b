package lanczos

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/partition"
)

// largestDirect is the largest matrix that is ever solved directly by choice.
const largestDirect = 4000

// Options choose the eigenvalues. Which is Largest unless set.
type Options struct {
	algorithms.Settings
	K     int
	Which Which
}

// Result is eigenvalues, most wanted first, and their orthonormal vectors.
// The error is the largest residual ‖A·x − λ·x‖, as Settings.Relative scales it.
type Result struct {
	Values, Residuals []float64
	Vectors           partition.Tall
	algorithms.Report
}

// Eig checks that a matrix is symmetric and finds its eigenvalues.
func Eig(ctx context.Context, a *partition.Matrix, o Options) (Result, error) {
	operator, err := a.AsSymmetric(ctx)
	if err != nil {
		return Result{}, err
	}
	result, err := OperatorEig(ctx, operator, o)
	if err != nil {
		return result, err
	}
	return result, errors.Join(a.Restore(result.Values), a.Restore(result.Residuals))
}

// OperatorEig finds eigenvalues of any symmetric operator, repeated ones included.
func OperatorEig(ctx context.Context, a partition.Symmetric, o Options) (result Result, err error) {
	o.Which = cmp.Or(o.Which, Largest)
	if err := cmp.Or(o.Check(), o.Which.Check(), algorithms.CheckRank(o.K, a.Space().N)); err != nil {
		return result, err
	}
	goal := Goal{Settings: o.Settings, K: o.K, Which: o.Which}
	if n := float64(a.Space().N); n <= largestDirect && o.Iters == 0 {
		goal.Budget = 1e9 + 3*n*n*n // small ill-conditioned matrices can take Lanczos far longer than that
	}
	goal.Measure = func(ctx context.Context, vectors, _ partition.Tall, _ []float64, norm float64) (worst float64, err error) {
		result.Vectors = vectors
		result.Values, result.Residuals, err = rayleighQuotients(ctx, a, vectors)
		for i, value := range result.Values {
			worst = max(worst, o.Relative(result.Residuals[i], value, norm))
		}
		return worst, err
	}
	report, err := Symmetric(ctx, a, goal)
	report.Method = "lanczos"
	if errors.Is(err, ErrTooSmall) {
		report, err = direct(ctx, a, goal)
	}
	if result.Report = report; err != nil {
		return result, err
	}
	result.sort(goal)
	signs, err := result.Vectors.Signs(ctx)
	result.Vectors.ScaleColumns(signs)
	return result, err
}

// rayleighQuotients returns xᵀ·A·x and the residual norm for each unit column x.
func rayleighQuotients(ctx context.Context, a partition.Symmetric, vectors partition.Tall) (values, residuals []float64, err error) {
	width := a.Profile().Width
	x, ax := vectors.New(width), vectors.New(width)
	for lo := 0; lo < vectors.Cols; lo += width {
		count := min(width, vectors.Cols-lo)
		x.Threads.Copy(x.ColRange(0, count), vectors.ColRange(lo, lo+count))
		if err := a.Apply(ctx, ax.Block, partition.Update{Alpha: 1}, x.Block); err != nil {
			return nil, nil, err
		}
		quotients, err := x.ColumnDots(ctx, ax)
		if err != nil {
			return nil, nil, err
		}
		norms, err := ax.DistanceFrom(ctx, x, quotients)
		if err != nil {
			return nil, nil, err
		}
		values, residuals = append(values, quotients[:count]...), append(residuals, norms[:count]...)
	}
	return values, residuals, nil
}

// sort undoes the rare swaps that rounding makes between the projected values and the measured ones.
func (r Result) sort(goal Goal) {
	order := goal.order(r.Values)
	if slices.IsSorted(order) {
		return
	}
	reorder(kernel.Shape(r.Values, 1, len(order)), order)
	reorder(kernel.Shape(r.Residuals, 1, len(order)), order)
	r.Vectors.Threads.EachPanel(r.Vectors.Rows, len(order), func(_, lo, hi int) { reorder(r.Vectors.RowRange(lo, hi), order) })
}

// direct solves a problem that is not much larger than its answer on rank 0.
func direct(ctx context.Context, a partition.Symmetric, goal Goal) (report algorithms.Report, err error) {
	space, width := a.Space(), a.Profile().Width
	if err := space.Threads.Need("so many of the eigenvalues", 6*float64(space.N)*float64(space.N)); err != nil {
		return report, err
	}
	columns, unit, image := space.New(space.N), space.New(width), space.New(width)
	for lo := 0; lo < space.N; lo += width {
		hi := min(lo+width, space.N)
		unit.Zero()
		for row := max(lo, space.Lo); row < min(hi, space.Hi); row++ {
			unit.Set(row-space.Lo, row-lo, 1)
		}
		if err := a.Apply(ctx, image.Block, partition.Update{Alpha: 1}, unit.Block); err != nil {
			return report, err
		}
		columns.ColRange(lo, hi).CopyFrom(image.ColRange(0, hi-lo))
	}
	whole, err := columns.Gather(ctx)
	if err != nil {
		return report, err
	}
	norm, vectors := []float64{0}, space.New(goal.K)
	if err := space.Decide(ctx, norm, func() error {
		values, all, err := goal.eigen(whole)
		if err == nil {
			whole, norm[0] = all.ColRange(0, goal.K), floats.Norm(values, math.Inf(1))
		}
		return err
	}); err != nil {
		return report, err
	}
	if err := vectors.Scatter(ctx, whole); err != nil {
		return report, err
	}
	report.Error, err = goal.Measure(ctx, vectors, partition.Tall{}, nil, norm[0])
	report.Method, report.Outcome = "direct", goal.Judge(report.Error, algorithms.Stagnant)
	return report, err
}
