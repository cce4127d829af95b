package manyfold

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/mat"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/algorithms/cp"
	"github.com/manyfold-go/manyfold/algorithms/lanczos"
	"github.com/manyfold-go/manyfold/algorithms/qr"
	"github.com/manyfold-go/manyfold/algorithms/svd"
	"github.com/manyfold-go/manyfold/partition"
)

// QROptions are the options of QR.
type QROptions struct {
	Options
	ROnly bool
}

// QRResult is the thin factorization A = Q·R. R's diagonal is not negative.
type QRResult struct {
	Q, R *mat.Dense
	Report
}

// QR factors a matrix of any shape, rank and condition by TSQR.
func QR(ctx context.Context, a mat.Matrix, o QROptions) (out QRResult, err error) {
	err = o.onMatrix(ctx, a, partition.AsStored, func(ctx context.Context, a *partition.Matrix, _ algorithms.Settings) error {
		var q partition.Tall
		var emit qr.Emit
		if rows, cols := a.Dims(); !o.ROnly {
			q = a.Range().New(min(rows, cols))
			emit = qr.Into(q)
		}
		result, err := qr.Compute(ctx, a, emit)
		if err != nil {
			return err
		}
		if a.Range().Leads() {
			out.R, out.Report = toDense(result.R), result.Report
		}
		return gather(ctx, q, &out.Q)
	})
	return out, verdict(out.Report, err)
}

// SVDOptions are the options of SVD.
type SVDOptions struct {
	Options
	Method     svd.Method
	ValuesOnly bool
}

// SVDResult is A ≈ U·diag(Values)·Vᵀ, largest value first.
type SVDResult struct {
	U, V              *mat.Dense
	Values, Residuals []float64
	Report
}

// SVD finds the k largest singular values and their vectors, or all of them if k is 0.
func SVD(ctx context.Context, a mat.Matrix, k int, o SVDOptions) (out SVDResult, err error) {
	err = o.onMatrix(ctx, a, partition.AsTall, func(ctx context.Context, a *partition.Matrix, s algorithms.Settings) error {
		result, err := svd.Compute(ctx, a, svd.Options{Settings: s, K: k, Method: o.Method, ValuesOnly: o.ValuesOnly})
		if a.Range().Leads() {
			out.Values, out.Residuals, out.Report = result.Values, result.Residuals, result.Report
		}
		if err != nil || o.ValuesOnly {
			return err
		}
		return errors.Join(gather(ctx, result.U, &out.U), gather(ctx, result.V, &out.V))
	})
	return out, verdict(out.Report, err)
}

// EigOptions are the options of Eig. The largest values are found unless Which is set.
type EigOptions struct {
	Options
	Which lanczos.Which
}

// EigResult is eigenvalues, most wanted first, with their orthonormal vectors as columns.
type EigResult struct {
	Vectors           *mat.Dense
	Values, Residuals []float64
	Report
}

// Eig finds k eigenvalues of a symmetric matrix, every copy of a repeated one included.
func Eig(ctx context.Context, a mat.Matrix, k int, o EigOptions) (out EigResult, err error) {
	err = o.onMatrix(ctx, a, partition.AsStored, func(ctx context.Context, a *partition.Matrix, s algorithms.Settings) error {
		result, err := lanczos.Eig(ctx, a, lanczos.Options{Settings: s, K: k, Which: o.Which})
		if err != nil {
			return err
		}
		if a.Range().Leads() {
			out.Values, out.Residuals, out.Report = result.Values, result.Residuals, result.Report
		}
		return gather(ctx, result.Vectors, &out.Vectors)
	})
	return out, verdict(out.Report, err)
}

// CPOptions are the options of CP.
type CPOptions struct{ Options }

// CPResult is the model M = Σ Weights[r] · Factors[0][:, r] ∘ Factors[1][:, r] ∘ …, with unit columns.
type CPResult struct {
	Weights []float64
	Factors []*mat.Dense
	Fit     float64 // 1 − ‖X − M‖/‖X‖
	Report
}

// CP fits rank components to a tensor by alternating least squares.
func CP(ctx context.Context, x Tensor, rank int, o CPOptions) (out CPResult, err error) {
	err = o.run(ctx, func(ctx context.Context, g partition.Group, s algorithms.Settings) error {
		tensor, err := partition.LoadTensor(ctx, g, x.source, rank)
		if err != nil {
			return err
		}
		result, err := cp.ALS(ctx, tensor, cp.Options{Settings: s, Rank: rank})
		factors := make([]*mat.Dense, len(result.Factors))
		for mode := 0; mode < len(factors) && err == nil; mode++ {
			err = gather(ctx, result.Factors[mode], &factors[mode])
		}
		if g.Leads() {
			out = CPResult{Weights: result.Weights, Factors: factors, Fit: result.Fit, Report: result.Report}
		}
		return err
	})
	return out, verdict(out.Report, err)
}

func (o Options) onMatrix(ctx context.Context, a mat.Matrix, orientation partition.Orientation, program func(context.Context, *partition.Matrix, algorithms.Settings) error) error {
	source, err := sourceOf(a)
	if err != nil {
		return err
	}
	return o.run(ctx, func(ctx context.Context, g partition.Group, s algorithms.Settings) error {
		loaded, err := partition.LoadMatrix(ctx, g, source, orientation)
		if err != nil {
			return err
		}
		return program(ctx, loaded, s)
	})
}

// gather has rank 0 store all of x, if there is an x.
func gather(ctx context.Context, x partition.Tall, into **mat.Dense) error {
	if x.Cols == 0 {
		return nil
	}
	whole, err := x.Gather(ctx)
	if err == nil && x.Leads() {
		*into = toDense(whole)
	}
	return err
}

func toDense(m partition.Block) *mat.Dense { return mat.NewDense(m.Rows, m.Cols, m.Data) }
