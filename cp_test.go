package manyfold_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/manyfold-go/manyfold"
	"github.com/manyfold-go/manyfold/internal/trial"
)

// expand returns a model's cells, with the last mode fastest, and their coordinates.
func expand(weights []float64, factors []*mat.Dense) (cells []float64, index [][]int) {
	index, count := make([][]int, len(factors)), 1
	for _, f := range factors {
		count *= f.RawMatrix().Rows
	}
	for cell := range count {
		terms := slices.Clone(weights)
		for mode, f := range slices.Backward(factors) {
			side := f.RawMatrix().Rows
			floats.Mul(terms, f.RawRowView(cell%side))
			index[mode], cell = append(index[mode], cell%side), cell/side
		}
		cells = append(cells, floats.Sum(terms))
	}
	return cells, index
}

func planted(shape []int, rank int, scale float64) (cells []float64, index [][]int) {
	var factors []*mat.Dense
	for mode, side := range shape {
		factors = append(factors, trial.Gaussian(uint64(mode), side, rank))
	}
	return expand(trial.Series(rank, func(r float64) float64 { return scale * (1 + r) }), factors)
}

func checkModel(t failer, cells []float64, f manyfold.CPResult) {
	t.Helper()
	model, _ := expand(f.Weights, f.Factors)
	atMost(t, "the error of the reported fit", math.Abs(1-floats.Distance(cells, model, 2)/floats.Norm(cells, 2)-f.Fit), 1e-6)
	for r, weight := range f.Weights {
		atMost(t, "a later weight", weight, f.Weights[max(0, r-1)])
		for _, factor := range f.Factors {
			atMost(t, "a column's distance from unit length", math.Abs(floats.Norm(mat.Col(nil, r, factor), 2)-1), 1e-13)
		}
	}
}

func TestCPRecoversAPlantedModelAtAnyScale(t *testing.T) {
	for _, shape := range [][]int{{30, 20}, {12, 9, 14}, {3, 4, 150}, {5, 6, 4, 7}, {4, 3, 4, 3, 4}} {
		for i, scale := range []float64{1, 1e200, 1e-200} {
			cells, _ := planted(shape, 3, scale)
			x, err := manyfold.NewDenseTensor(shape, cells)
			succeed(t, err)
			f, err := manyfold.CP(t.Context(), x, 3, manyfold.CPOptions{Options: manyfold.Options{Workers: 1 + 2*i, Tol: 1e-12}})
			succeed(t, err)
			checkModel(t, cells, f)
			atMost(t, "the misfit", 1-f.Fit, 1e-5)
		}
	}
}

func TestCPIsTheSameDenseOrSparseOnAnyGrid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape := rapid.SliceOfN(rapid.IntRange(4, 9), 3, 4).Draw(t, "shape")
		cells, index := planted(shape, 9, 1)
		full, err := manyfold.NewDenseTensor(shape, cells)
		succeed(t, err)
		for mode := range index { // every entry comes twice, as two halves
			index[mode] = slices.Repeat(index[mode], 2)
		}
		entries, err := manyfold.NewSparseTensor(shape, index, slices.Repeat(floats.ScaleTo(slices.Clone(cells), 0.5, cells), 2))
		succeed(t, err)
		rank, o := rapid.IntRange(1, 3).Draw(t, "rank"), manyfold.CPOptions{Options: manyfold.Options{Tol: manyfold.NoTolerance, Iters: 6}}
		want, err := manyfold.CP(t.Context(), full, rank, o)
		succeed(t, err)
		checkModel(t, cells, want)
		o.Workers, o.Threads = rapid.IntRange(1, 12).Draw(t, "workers"), rapid.IntRange(1, 3).Draw(t, "threads")
		got, err := manyfold.CP(t.Context(), rapid.SampledFrom([]manyfold.Tensor{full, entries}).Draw(t, "form"), rank, o)
		succeed(t, err)
		for mode := range shape {
			atMost(t, "the difference in a factor", trial.Gap(got.Factors[mode], want.Factors[mode]), 1e-7)
		}
	})
}

func TestCPWithTooHighARank(t *testing.T) {
	for _, rank := range []int{2, 11, 40} {
		for _, value := range []float64{1, 0} {
			cells := slices.Repeat([]float64{value}, 24)
			x, err := manyfold.NewDenseTensor([]int{2, 3, 4}, cells)
			succeed(t, err)
			f, err := manyfold.CP(t.Context(), x, rank, manyfold.CPOptions{})
			succeed(t, err)
			model, _ := expand(f.Weights, f.Factors)
			atMost(t, "the misfit", floats.Distance(model, cells, 2), 1e-6)
			atMost(t, "a column's distance from unit length", math.Abs(mat.Norm(f.Factors[1].ColView(rank-1), 2)-1), 1e-13)
		}
	}
}

func TestCPNeverLosesFit(t *testing.T) {
	x, err := manyfold.NewDenseTensor([]int{9, 8, 7}, trial.Gaussian(1, 9, 56).RawMatrix().Data)
	succeed(t, err)
	best := 0.0
	for iters := 1; iters < 60; iters++ {
		f, err := manyfold.CP(t.Context(), x, 10, manyfold.CPOptions{Options: manyfold.Options{Iters: iters}})
		if !errors.Is(err, manyfold.ErrNotConverged) || f.Iterations != iters || f.Fit < best {
			t.Fatalf("after %d sweeps: fit %g, down from %g; %v", iters, f.Fit, best, err)
		}
		best = f.Fit
	}
}
