package manyfold_test

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/manyfold-go/manyfold"
	"github.com/manyfold-go/manyfold/algorithms/lanczos"
	"github.com/manyfold-go/manyfold/internal/trial"
)

var ends = []lanczos.Which{lanczos.Largest, lanczos.Smallest, lanczos.Magnitude}

func wanted(spectrum []float64, which lanczos.Which) []float64 {
	key := map[lanczos.Which]func(float64) float64{
		lanczos.Largest: func(v float64) float64 { return -v }, lanczos.Smallest: func(v float64) float64 { return v },
		lanczos.Magnitude: func(v float64) float64 { return -math.Abs(v) },
	}[which]
	return slices.SortedFunc(slices.Values(spectrum), func(a, b float64) int { return cmp.Compare(key(a), key(b)) })
}

// checkDiagonal is cheap at any size, and Lanczos cannot tell a diagonal matrix from a rotated one.
func checkDiagonal(t failer, spectrum []float64, k int, o manyfold.EigOptions) {
	t.Helper()
	n := len(spectrum)
	places := rand.New(rand.NewPCG(1, 1)).Perm(n)
	a, err := manyfold.NewSparse(n, n, places, places, spectrum)
	succeed(t, err)
	f, err := manyfold.Eig(context.Background(), a, k, o)
	succeed(t, err)
	truth, norm := wanted(spectrum, o.Which), floats.Norm(spectrum, math.Inf(1))
	for j, value := range f.Values {
		bound, residual := 1.01*max(cmp.Or(o.Tol, 1e-6)*math.Abs(value), 1e-12*norm), 0.0
		for e, i := range places {
			residual = math.Hypot(residual, (spectrum[e]-value)*f.Vectors.At(i, j))
		}
		atMost(t, fmt.Sprint("residual ", j), residual, bound)
		atMost(t, fmt.Sprint("the error of value ", j), math.Abs(value-truth[j]), 2*bound)
	}
	atMost(t, "the loss of orthogonality", trial.Skew(f.Vectors), 1e-12)
}

func hardSpectra(n int) map[string][]float64 {
	size := float64(n)
	spectra := map[string][]float64{}
	for name, value := range map[string]func(i float64) float64{
		"uniform":   func(i float64) float64 { return i/size - 0.3 },
		"quadratic": func(i float64) float64 { return (i + 1) * (i + 1) / size },
		"chain":     func(i float64) float64 { return 2.001 - 2*math.Cos(i*math.Pi/size) },
		"zero":      func(float64) float64 { return 0 },
		"identity":  func(float64) float64 { return 1 },
		"three values": func(i float64) float64 {
			return math.Floor(math.Sqrt(i)/3)/math.Max(1, math.Floor(math.Sqrt(i)/3)/2) - 0.4
		},
		"low rank":      func(i float64) float64 { return max(0, 4-i) },
		"null space":    func(i float64) float64 { return max(0, i-17) / size },
		"many copies":   func(i float64) float64 { return 1.1 - math.Floor(i/20)*20/size*1.7 },
		"near copies":   func(i float64) float64 { return 1.1 - math.Floor(i/20)*20/size*1.7 + 1e-7*i },
		"outliers":      func(i float64) float64 { return i/size + 1e4*max(0, 3-i) - 1e3*max(0, i+3-size) },
		"gap":           func(i float64) float64 { return i/size + min(1, max(0, 14-i)) + 0.1 },
		"geometric":     func(i float64) float64 { return math.Pow(-0.5, min(i, 80)) },
		"dense outside": func(i float64) float64 { return math.Cbrt(i/size-0.4) + 0.01 },
	} {
		spectra[name] = trial.Series(n, value)
	}
	return spectra
}

func TestEigOfHardSpectra(t *testing.T) {
	for name, spectrum := range hardSpectra(1500) {
		for i, which := range ends {
			if name == "geometric" && which == lanczos.Magnitude || name == "low rank" && which == lanczos.Magnitude {
				continue // below 1e-12 of the norm, the sign of a value is arbitrary
			}
			t.Run(fmt.Sprint(name, "/", which), func(t *testing.T) {
				t.Parallel()
				for _, k := range []int{1, 25} {
					checkDiagonal(t, spectrum, k, manyfold.EigOptions{Which: which, Options: manyfold.Options{Workers: 1 + i%2, Threads: 1}})
				}
			})
		}
	}
}

func TestEigFindsEveryCopy(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spectrum := trial.Series(rapid.IntRange(1, 600).Draw(t, "bulk"), func(i float64) float64 { return math.Sin(i * i) })
		for _, copies := range rapid.SliceOfN(rapid.IntRange(1, 24), 0, 3).Draw(t, "copies") {
			spectrum = append(spectrum, slices.Repeat([]float64{float64(rapid.IntRange(-300, 300).Draw(t, "value"))/100 + 0.003}, copies)...)
		}
		checkDiagonal(t, spectrum, rapid.IntRange(1, min(50, len(spectrum))).Draw(t, "k"), manyfold.EigOptions{
			Which:   rapid.SampledFrom(ends[:2]).Draw(t, "which"),
			Options: manyfold.Options{Workers: rapid.IntRange(1, 3).Draw(t, "workers"), Tol: rapid.SampledFrom([]float64{0, 1e-9}).Draw(t, "tol")},
		})
	})
}

func TestEigOfDenseMatrices(t *testing.T) {
	for _, n := range []int{1, 7, 400} {
		spectrum := trial.Series(n, func(i float64) float64 { return 3*math.Cos(math.Floor(i/3)) + 0.1 })
		a := trial.Symmetric(spectrum)
		for i, which := range ends {
			f, err := manyfold.Eig(t.Context(), a, min(n, 5), manyfold.EigOptions{Which: which, Options: manyfold.Options{Workers: i + 1}})
			succeed(t, err)
			checkPairs(t, a, f.Vectors, f.Vectors, f.Values, wanted(spectrum, which), 3.1, 1e-6)
		}
	}
}

// The vectors of a chain are symmetric or antisymmetric, so a rule based on the largest entry would tie.
func TestSignsAgreeOnASymmetricMesh(t *testing.T) {
	const n = 301
	chain := mat.NewSymBandDense(n, 1, slices.Repeat([]float64{2, -1}, n))
	var first *mat.Dense
	for workers := 1; workers <= 4; workers++ {
		f, err := manyfold.Eig(t.Context(), chain, 6, manyfold.EigOptions{Which: lanczos.Smallest, Options: manyfold.Options{Workers: workers, Seed: uint64(workers)}})
		succeed(t, err)
		first = cmp.Or(first, f.Vectors)
		atMost(t, "the difference in the vectors", trial.Gap(f.Vectors, first), 1e-5)
		atMost(t, "the negative part of the first vector", -floats.Min(mat.Col(nil, 0, f.Vectors)), 0)
	}
}

func TestNoToleranceRunsOnLongAfterConvergence(t *testing.T) {
	o := manyfold.EigOptions{Options: manyfold.Options{Tol: manyfold.NoTolerance, Iters: 2000}}
	f, err := manyfold.Eig(t.Context(), mat.NewDiagDense(200, trial.Series(200, math.Sqrt)), 2, o)
	if err != nil || f.Iterations != o.Iters || f.Error > 1e-10 {
		t.Errorf("%v, %+v", err, f.Report)
	}
}

func TestAnIsolatedEndDoesNotWinByConvergingFirst(t *testing.T) {
	for _, sign := range []float64{1, -1} {
		for _, edge := range []float64{1.01, 1.001, 0.999} {
			for k, tol := range map[int]float64{1: 1e-6, 2: 1e-4, 5: 1e-6} {
				spectrum := trial.Series(2000, func(i float64) float64 { return -sign * edge * i / 1999 })
				copy(spectrum, trial.Series(k, func(i float64) float64 { return sign * (1 + i/4) }))
				checkDiagonal(t, spectrum, k, manyfold.EigOptions{Which: lanczos.Magnitude, Options: manyfold.Options{Tol: tol, Workers: k%2 + 1}})
			}
		}
	}
}

func TestAnOutlierIsNotLostInACrowd(t *testing.T) {
	crowd := func(ones, others int, outlier float64) []float64 {
		return slices.Concat(slices.Repeat([]float64{1}, ones), trial.Series(others, func(i float64) float64 { return -0.8 * i / float64(others) }), []float64{outlier})
	}
	for _, c := range []struct {
		spectrum []float64
		which    lanczos.Which
		tol      float64
	}{
		{crowd(300, 0, 1.5), lanczos.Largest, 0.1}, {crowd(50_000, 0, 1.0001), lanczos.Largest, 1e-6}, {crowd(5000, 20_000, 1.05), lanczos.Largest, 0.01},
		{crowd(0, 50_000, 0.05), lanczos.Smallest, 0.01}, {crowd(0, 50_000, -0.83), lanczos.Smallest, 0.01},
		{crowd(1000, 50_000, -1.05), lanczos.Magnitude, 0.01}, {crowd(1, 50_000, -1.05), lanczos.Magnitude, 0.01},
	} {
		checkDiagonal(t, c.spectrum, 1, manyfold.EigOptions{Which: c.which, Options: manyfold.Options{Tol: c.tol}})
	}
}

func TestOfOppositeValuesThePositiveComesFirst(t *testing.T) {
	path := mat.NewSymBandDense(200, 1, slices.Repeat([]float64{0, 1}, 200))
	for _, tol := range []float64{1e-2, 1e-3, 1e-6} {
		f, err := manyfold.Eig(t.Context(), path, 1, manyfold.EigOptions{Which: lanczos.Magnitude, Options: manyfold.Options{Tol: tol}})
		if err != nil || f.Values[0] < 1.9 {
			t.Errorf("tolerance %g: %v, %v", tol, f.Values, err)
		}
	}
}
