package manyfold_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manyfold-go/manyfold"
	"github.com/manyfold-go/manyfold/internal/trial"
)

func second[T any](_ T, err error) error { return err }

func TestBadInputIsNamed(t *testing.T) {
	ctx, three := t.Context(), manyfold.Options{Workers: 3}
	with := func(i, j int, value float64) *mat.Dense {
		a := trial.Symmetric(trial.Series(90, math.Cos))
		a.Set(i, j, value)
		return a
	}
	everything, good := func(int, int) bool { return true }, with(0, 0, 1)
	outside, err := manyfold.NewSparseTensor([]int{2, 2, 2}, [][]int{{0, 1}, {0, 2}, {0, 1}}, []float64{1, 2})
	succeed(t, err)
	vast, err := manyfold.NewSparseTensor([]int{4e9, 4e9}, [][]int{{0}, {0}}, []float64{1})
	succeed(t, err)
	for want, err := range map[string]error{
		"[88 3] (counting from 0) is NaN":      second(manyfold.QR(ctx, with(88, 3, math.NaN()), manyfold.QROptions{Options: three})),
		"[3 88] (counting from 0) is infinite": second(manyfold.QR(ctx, with(88, 3, math.Inf(1)).T(), manyfold.QROptions{})),
		"[70 5] (counting from 0) is NaN":      second(manyfold.SVD(ctx, sparseCopy(t, with(70, 5, math.NaN()), everything), 2, manyfold.SVDOptions{Options: three})),
		"[4 77] and [77 4]":                    second(manyfold.Eig(ctx, with(77, 4, 0.5), 2, manyfold.EigOptions{Options: three})),
		"square":                               second(manyfold.Eig(ctx, good.Slice(0, 5, 0, 4), 2, manyfold.EigOptions{})),
		"from 1 to 90":                         second(manyfold.SVD(ctx, good, 91, manyfold.SVDOptions{})),
		"not 0":                                second(manyfold.Eig(ctx, good, 0, manyfold.EigOptions{})),
		"tolerance":                            second(manyfold.SVD(ctx, good, 1, manyfold.SVDOptions{Options: manyfold.Options{Tol: math.NaN()}})),
		"method":                               second(manyfold.SVD(ctx, good, 1, manyfold.SVDOptions{Method: "guess"})),
		"empty":                                second(manyfold.QR(ctx, &mat.Dense{}, manyfold.QROptions{})),
		"nil":                                  second(manyfold.QR(ctx, nil, manyfold.QROptions{})),
		"too large":                            second(manyfold.QR(ctx, mat.NewDense(2, 1, []float64{1.5e308, 1.5e308}), manyfold.QROptions{})),
		"index 2 in mode 1":                    second(manyfold.CP(ctx, outside, 1, manyfold.CPOptions{Options: three})),
		"not enough memory":                    second(manyfold.CP(ctx, vast, 5000, manyfold.CPOptions{})),
		"not a source":                         second(manyfold.CP(ctx, manyfold.Tensor{}, 1, manyfold.CPOptions{})),
		"do not fill":                          second(manyfold.NewDenseTensor([]int{2, 2}, []float64{1})),
		"needs an index":                       second(manyfold.NewSparse(2, 2, []int{0}, nil, []float64{1})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestCancellingStopsAnIteration(t *testing.T) {
	for _, workers := range []int{1, 3} {
		ctx, cancel := context.WithCancel(t.Context())
		o := manyfold.Options{Workers: workers, Tol: manyfold.NoTolerance, Iters: math.MaxInt, Progress: func(int, float64) { cancel() }}
		if _, err := manyfold.SVD(ctx, trial.Gaussian(1, 300, 300), 2, manyfold.SVDOptions{Options: o}); !errors.Is(err, context.Canceled) {
			t.Errorf("%d workers: %v", workers, err)
		}
	}
}
