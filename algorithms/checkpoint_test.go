package algorithms_test

import (
	"context"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/algorithms/cp"
	"github.com/manyfold-go/manyfold/algorithms/lanczos"
	"github.com/manyfold-go/manyfold/algorithms/svd"
	"github.com/manyfold-go/manyfold/internal/trial"
	"github.com/manyfold-go/manyfold/partition"
)

type method func(context.Context, partition.Group, partition.Source, algorithms.Settings) ([]float64, algorithms.Report, error)

func bySVD(m svd.Method) method {
	return func(ctx context.Context, g partition.Group, source partition.Source, s algorithms.Settings) ([]float64, algorithms.Report, error) {
		a, err := partition.LoadMatrix(ctx, g, source, partition.AsTall)
		if err != nil {
			return nil, algorithms.Report{}, err
		}
		f, err := svd.Compute(ctx, a, svd.Options{Settings: s, K: 9, Method: m})
		return f.Values, f.Report, err
	}
}

func byEig(ctx context.Context, g partition.Group, source partition.Source, s algorithms.Settings) ([]float64, algorithms.Report, error) {
	a, err := partition.LoadMatrix(ctx, g, source, partition.AsStored)
	if err != nil {
		return nil, algorithms.Report{}, err
	}
	f, err := lanczos.Eig(ctx, a, lanczos.Options{Settings: s, K: 9, Which: lanczos.Smallest})
	return f.Values, f.Report, err
}

func byCP(ctx context.Context, g partition.Group, source partition.Source, s algorithms.Settings) ([]float64, algorithms.Report, error) {
	x, err := partition.LoadTensor(ctx, g, source, 5)
	if err != nil {
		return nil, algorithms.Report{}, err
	}
	f, err := cp.ALS(ctx, x, cp.Options{Settings: s, Rank: 5})
	return f.Weights, f.Report, err
}

func TestAStateResumesOnAnyNumberOfRanks(t *testing.T) {
	for spec, run := range map[string]method{
		"gen:lowrank:700x500,noise=9": bySVD(svd.Randomized), "gen:lowrank:400x700,noise=9": bySVD(svd.Lanczos),
		"gen:mesh:60x61": byEig, "gen:cp:20x21x22,rank=9": byCP, "gen:sparsecp:30x40x50,entries=5000": byCP,
	} {
		source := trial.Open(t, spec)
		solve := func(ranks int, checkpoints algorithms.Checkpoints) (values []float64, report algorithms.Report) {
			trial.Run(t, ranks, func(ctx context.Context, g partition.Group) error {
				v, r, err := run(ctx, g, source, algorithms.Settings{Tol: 1e-9, Checkpoints: checkpoints})
				if g.Leads() {
					values, report = v, r
				}
				return err
			})
			return values, report
		}
		for _, at := range []int{2, 12} {
			shelf := &trial.Shelf{SaveAt: at}
			want, whole := solve(3, shelf)
			got, resumed := solve(1+at%5, shelf.Resuming())
			if resumed.ResumedFrom != at || resumed.Outcome != algorithms.Converged || !floats.EqualApprox(got, want, 1e-8) || resumed.Iterations > whole.Iterations+4 {
				t.Errorf("%s from iteration %d: %+v with %v, against %+v with %v", spec, at, resumed, got, whole, want)
			}
		}
	}
}
