package small_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/manyfold-go/manyfold/internal/small"
	"github.com/manyfold-go/manyfold/internal/trial"
	"github.com/manyfold-go/manyfold/partition"
)

func TestEigenAndPseudoInverse(t *testing.T) {
	for _, n := range []int{1, 2, 3, 9, 64, 150} {
		for name, value := range map[string]func(float64) float64{
			"spread": func(i float64) float64 { return 2 + math.Sin(i) }, "repeated": func(i float64) float64 { return math.Mod(i, 3) },
			"zero": func(float64) float64 { return 0 }, "graded": func(i float64) float64 { return math.Pow(1e-20, math.Floor(i/2)) },
		} {
			want := trial.Series(n, value)
			a := trial.Symmetric(want)
			values, vectors, err := small.Eigen(trial.Block(a))
			inverse, otherErr := small.PseudoInverse(trial.Block(a))
			if err != nil || otherErr != nil {
				t.Fatal(err, otherErr)
			}
			slices.Sort(want)
			slices.Reverse(want)
			v, p := trial.Dense(vectors), trial.Dense(inverse)
			gap := max(floats.Distance(values, want, math.Inf(1)), trial.Skew(v), trial.Gap(trial.Product(v, trial.Diagonal(values), v.T()), a),
				trial.Gap(trial.Product(a, p, a), a), trial.Gap(trial.Product(p, a, p), p))
			if !(gap < 1e-13) {
				t.Errorf("%s, n = %d: off by %g", name, n, gap)
			}
		}
	}
}

func TestSVD(t *testing.T) {
	for _, shape := range [][2]int{{1, 1}, {2, 2}, {9, 4}, {70, 70}, {200, 131}} {
		for name, a := range trial.Hard(shape[0], shape[1]) {
			for _, block := range []partition.Block{trial.Block(a), trial.Block(a).T()} {
				u, values, v, err := small.SVD(block)
				if err != nil {
					t.Fatal(name, err)
				}
				gap := trial.Gap(trial.Product(trial.Dense(u), trial.Diagonal(values), trial.Dense(v).T()), trial.Dense(block))
				if !(gap <= 1e-13*values[0]) || trial.Skew(trial.Dense(u))+trial.Skew(trial.Dense(v)) > 1e-13 || floats.Min(values) < 0 || !slices.IsSorted(small.Descending(values)) {
					t.Errorf("%s %v: off by %g", name, shape, gap)
				}
			}
		}
	}
}

func TestNaNIsAnErrorNotAPanic(t *testing.T) {
	a := trial.Gaussian(1, 4, 4)
	a.Set(1, 2, math.NaN())
	_, _, eigenErr := small.Eigen(trial.Block(a))
	_, _, _, svdErr := small.SVD(trial.Block(a))
	if _, _, ok := small.Cholesky(trial.Block(a)); ok || eigenErr == nil || svdErr == nil {
		t.Error(ok, eigenErr, svdErr)
	}
}
