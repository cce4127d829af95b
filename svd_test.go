package manyfold_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/manyfold-go/manyfold"
	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/algorithms/svd"
	"github.com/manyfold-go/manyfold/internal/trial"
)

var methods = []svd.Method{svd.Auto, svd.Randomized, svd.Lanczos, svd.TSQR}

// checkPairs holds each column of a·x − y·diag(values), and each value's distance from the truth, to the promised bound.
func checkPairs(t failer, a mat.Matrix, x, y *mat.Dense, values, truth []float64, norm, tol float64) {
	t.Helper()
	var residual mat.Dense
	residual.Sub(trial.Product(a, x), trial.Product(y, trial.Diagonal(values)))
	for j, value := range values {
		bound := 1.01 * max(tol*math.Abs(value), 1e-12*norm)
		atMost(t, fmt.Sprint("residual ", j), floats.Norm(mat.Col(nil, j, &residual), 2), bound)
		atMost(t, fmt.Sprint("the error of value ", j), math.Abs(value-truth[j]), bound)
	}
	atMost(t, "the loss of orthogonality", trial.Skew(x), 1e-12)
}

func checkSVD(t failer, a mat.Matrix, k int, o manyfold.SVDOptions) manyfold.SVDResult {
	t.Helper()
	var oracle mat.SVD
	if !oracle.Factorize(a, mat.SVDNone) {
		t.Fatalf("gonum failed")
	}
	truth := oracle.Values(nil)
	f, err := manyfold.SVD(context.Background(), a, k, o)
	succeed(t, err)
	if len(f.Values) != cmp.Or(k, len(truth)) {
		t.Fatalf("%d values", len(f.Values))
	}
	checkPairs(t, a, f.V, f.U, f.Values, truth, truth[0], cmp.Or(o.Tol, 1e-6))
	checkPairs(t, a.T(), f.U, f.V, f.Values, truth, truth[0], cmp.Or(o.Tol, 1e-6))
	return f
}

func sparseCopy(t failer, a *mat.Dense, keep func(i, j int) bool) *manyfold.Sparse {
	var rows, cols []int
	var values []float64
	m, n := a.Dims()
	for cell := range m * n {
		if i, j := cell%m, cell/m; keep(i, j) {
			rows, cols, values = append(rows, i, i), append(cols, j, j), append(values, a.At(i, j)/2, a.At(i, j)/2)
		}
	}
	s, err := manyfold.NewSparse(m, n, rows, cols, values)
	succeed(t, err)
	return s
}

func TestSVDOfHardMatrices(t *testing.T) {
	for name, a := range trial.Hard(330, 210) {
		for i, method := range methods[1:] {
			t.Run(fmt.Sprint(name, "/", method), func(t *testing.T) {
				checkSVD(t, a, 22, manyfold.SVDOptions{Method: method, Options: manyfold.Options{Workers: 1 + (i+len(name))%3}})
			})
		}
	}
}

func TestSVDOfAnyShapeByAnyMethod(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		side := rapid.OneOf(rapid.IntRange(1, 12), rapid.IntRange(60, 140))
		rows, cols, every := side.Draw(t, "rows"), side.Draw(t, "cols"), rapid.IntRange(1, 40).Draw(t, "every")
		full := trial.Gaussian(1, rows, cols)
		var a mat.Matrix = full
		if rapid.Bool().Draw(t, "sparse") {
			a = sparseCopy(t, full, func(i, j int) bool { return (i*i+7*j)%every == 0 })
		}
		if rapid.Bool().Draw(t, "transposed") {
			a = a.T()
		}
		checkSVD(t, a, rapid.IntRange(0, min(rows, cols)).Draw(t, "k"), manyfold.SVDOptions{
			Method:  rapid.SampledFrom(methods).Draw(t, "method"),
			Options: manyfold.Options{Workers: rapid.IntRange(1, 5).Draw(t, "workers"), Tol: rapid.SampledFrom([]float64{0, 1e-3, 1e-10, 1e-16}).Draw(t, "tol")},
		})
	})
}

func TestEveryMethodAndWorkerCountGivesTheSameVectors(t *testing.T) {
	a := trial.Hard(300, 200)["decaying"].T()
	want := checkSVD(t, a, 6, manyfold.SVDOptions{Method: svd.TSQR})
	for i, method := range methods {
		o := manyfold.SVDOptions{Method: method, Options: manyfold.Options{Workers: i + 2, Tol: 1e-11, Seed: uint64(i)}}
		got, again := checkSVD(t, a, 6, o), checkSVD(t, a, 6, o)
		atMost(t, "the difference in U", trial.Gap(got.U, want.U), 1e-9)
		atMost(t, "the difference between equal runs", trial.Gap(got.U, again.U), 0)
		o.ValuesOnly = true
		only, err := manyfold.SVD(t.Context(), a, 6, o)
		succeed(t, err)
		atMost(t, "the difference without vectors", floats.Distance(only.Values, want.Values, 2), 1e-11)
		if method != svd.Auto && got.Method != string(method) || only.U != nil {
			t.Errorf("asked for %s and got %s", method, got.Method)
		}
	}
}

func TestIterationLimits(t *testing.T) {
	a := trial.Gaussian(1, 500, 400)
	for _, method := range methods[1:3] {
		f, err := manyfold.SVD(t.Context(), a, 40, manyfold.SVDOptions{Method: method, Options: manyfold.Options{Iters: 1}})
		if !errors.Is(err, manyfold.ErrNotConverged) || f.Outcome != algorithms.OutOfIters || len(f.Values) != 40 || f.Error < 1e-3 {
			t.Errorf("%s: %v, %+v", method, err, f.Report)
		}
		f, err = manyfold.SVD(t.Context(), a, 3, manyfold.SVDOptions{Method: method, Options: manyfold.Options{Iters: 90, Tol: manyfold.NoTolerance}})
		if err != nil || f.Outcome != algorithms.Unchecked || f.Iterations != 90 || f.Error > 1e-9 {
			t.Errorf("%s: %v, %+v", method, err, f.Report)
		}
	}
}
