package job

import (
	"context"
	"fmt"

	"github.com/manyfold-go/manyfold/algorithms/cp"
	"github.com/manyfold-go/manyfold/algorithms/lanczos"
	"github.com/manyfold-go/manyfold/algorithms/qr"
	"github.com/manyfold-go/manyfold/algorithms/svd"
	"github.com/manyfold-go/manyfold/partition"
)

var entries = map[string]func(context.Context, *run) error{
	"qr": runQR, "svd": runSVD, "eig": runEig, "cp": runCP, "allreduce": runAllReduce,
}

func runQR(ctx context.Context, r *run) error {
	a, err := r.loadMatrix(ctx, partition.AsStored)
	if err != nil {
		return err
	}
	rows, cols := a.Dims()
	var arrays []array
	var emit qr.Emit
	if !r.Options.ROnly {
		q := array{name: "Q", shape: []int{rows, min(rows, cols)}}
		arrays, emit = []array{q}, r.streamRows(q, a.Range())
	}
	result, err := qr.Compute(ctx, a, emit)
	if err != nil {
		return err
	}
	for i := range result.R.Rows {
		r.result.Values = append(r.result.Values, result.R.At(i, i))
	}
	return r.finish(result.Report, append(arrays, leaders("R", result.R))...)
}

func runSVD(ctx context.Context, r *run) error {
	a, err := r.loadMatrix(ctx, partition.AsTall)
	if err != nil {
		return err
	}
	o := r.Options
	result, err := svd.Compute(ctx, a, svd.Options{Settings: r.settings(), K: o.Rank, Method: svd.Method(o.Method), ValuesOnly: o.ValuesOnly})
	if err != nil {
		return err
	}
	r.result.Values, r.result.Residuals = result.Values, result.Residuals
	if o.ValuesOnly {
		return r.finish(result.Report, vector("S", result.Values))
	}
	return r.finish(result.Report, tall("U", result.U), vector("S", result.Values), transposed("Vt", result.V))
}

func runEig(ctx context.Context, r *run) error {
	a, err := r.loadMatrix(ctx, partition.AsStored)
	if err != nil {
		return err
	}
	o := r.Options
	result, err := lanczos.Eig(ctx, a, lanczos.Options{Settings: r.settings(), K: o.Rank, Which: lanczos.Which(o.Which)})
	if err != nil {
		return err
	}
	r.result.Values, r.result.Residuals = result.Values, result.Residuals
	if o.ValuesOnly {
		return r.finish(result.Report, vector("values", result.Values))
	}
	return r.finish(result.Report, vector("values", result.Values), tall("vectors", result.Vectors))
}

func runCP(ctx context.Context, r *run) error {
	x, err := r.loadTensor(ctx)
	if err != nil {
		return err
	}
	result, err := cp.ALS(ctx, x, cp.Options{Settings: r.settings(), Rank: r.Options.Rank})
	if err != nil {
		return err
	}
	r.result.Values, r.result.Fit = result.Weights, &result.Fit
	arrays := []array{vector("weights", result.Weights)}
	for mode, factor := range result.Factors {
		arrays = append(arrays, tall(fmt.Sprint("factor_", mode), factor))
	}
	return r.finish(result.Report, arrays...)
}
