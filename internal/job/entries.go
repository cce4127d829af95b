package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"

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
		q := array{name: "Q", shape: []int{rows, min(rows, cols)}}.along(inputRows, none)
		arrays, emit = []array{q}, r.streamRows(q, a.Range(), false)
	}
	result, err := qr.Compute(ctx, a, emit)
	if err != nil {
		return err
	}
	for i := range result.R.Rows {
		r.result.Values = append(r.result.Values, result.R.At(i, i))
	}
	return r.finish(ctx, result.Report, append(arrays, leaders("R", result.R).along(none, inputColumns))...)
}

func runSVD(ctx context.Context, r *run) error {
	a, err := r.loadMatrix(ctx, partition.AsTall)
	if err != nil {
		return err
	}
	o := r.Options
	shape := r.result.Input.Shape
	k := cmp.Or(o.Rank, slices.Min(shape))
	u := array{name: "U", shape: []int{shape[0], k}}.along(inputRows, none)
	vt := array{name: "Vt", shape: []int{k, shape[1]}}.along(none, inputColumns)
	emit := r.streamRows(u, a.Range(), false)
	if a.Transposed {
		emit = r.streamRows(vt, a.Range(), true)
	}
	result, err := svd.Compute(ctx, a, svd.Options{Settings: r.settings(), K: k, Method: svd.Method(o.Method), ValuesOnly: o.ValuesOnly, Emit: emit})
	if err != nil {
		return err
	}
	r.result.Values, r.result.Residuals = result.Values, result.Residuals
	if o.ValuesOnly {
		return r.finish(ctx, result.Report, vector("S", result.Values))
	}
	u.block, u.row, vt.block, vt.col = result.U.Block, result.U.Lo, result.V.T(), result.V.Lo // empty if streamed
	return r.finish(ctx, result.Report, u, vector("S", result.Values), vt)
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
		return r.finish(ctx, result.Report, vector("values", result.Values))
	}
	return r.finish(ctx, result.Report, vector("values", result.Values), tall("vectors", result.Vectors).along(inputRows, none))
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
		arrays = append(arrays, tall(fmt.Sprint("factor_", mode), factor).along(inputRows+axis(mode), none))
	}
	return r.finish(ctx, result.Report, arrays...)
}
