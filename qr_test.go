package manyfold_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/manyfold-go/manyfold"
	"github.com/manyfold-go/manyfold/internal/trial"
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func atMost(t failer, what string, value, bound float64) {
	t.Helper()
	if !(value <= bound) {
		t.Fatalf("%s is %g, more than %g", what, value, bound)
	}
}

func succeed(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func checkQR(t failer, a mat.Matrix, o manyfold.Options) manyfold.QRResult {
	t.Helper()
	f, err := manyfold.QR(context.Background(), a, manyfold.QROptions{Options: o})
	succeed(t, err)
	atMost(t, "A − Q·R", trial.Gap(trial.Product(f.Q, f.R), a), 3e-14*trial.Largest(f.R))
	atMost(t, "QᵀQ − I", trial.Skew(f.Q), 1e-13)
	atMost(t, "the reported error", f.Error, 1e-13)
	for i := range f.R.RawMatrix().Rows {
		for j := range i + 1 {
			if v := f.R.At(i, j); math.Signbit(v) || j < i && v != 0 {
				t.Fatalf("R[%d, %d] is %g", i, j, v)
			}
		}
	}
	only, err := manyfold.QR(context.Background(), a, manyfold.QROptions{Options: o, ROnly: true})
	succeed(t, err)
	atMost(t, "the change in R without Q", trial.Gap(only.R, f.R), 0)
	return f
}

func TestQROfHardMatrices(t *testing.T) {
	for name, a := range trial.Hard(2300, 27) {
		for _, workers := range []int{1, 3} {
			t.Run(fmt.Sprint(name, "/", workers), func(t *testing.T) { checkQR(t, a, manyfold.Options{Workers: workers, Threads: 3}) })
		}
	}
}

func TestQROfAnyShapeOnAnyWorkers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows, cols := rapid.IntRange(1, 90).Draw(t, "rows"), rapid.IntRange(1, 90).Draw(t, "cols")
		rank := rapid.IntRange(1, 90).Draw(t, "rank")
		var a mat.Matrix = trial.Product(trial.Gaussian(1, rows, rank), trial.Gaussian(2, rank, cols))
		if rapid.Bool().Draw(t, "transposed") {
			a = a.T()
		}
		checkQR(t, a, manyfold.Options{Workers: rapid.IntRange(1, 9).Draw(t, "workers")})
	})
}

func TestQRWithManyLeavesAndPanels(t *testing.T) {
	for _, shape := range [][2]int{{30_000, 8}, {5000, 72}, {1300, 290}, {600, 700}} {
		checkQR(t, trial.Gaussian(1, shape[0], shape[1]), manyfold.Options{Threads: 5})
	}
}

func TestQRKeepsEachTinyColumnAccurate(t *testing.T) {
	a := trial.Hard(700, 12)["tiny columns"]
	f := checkQR(t, a, manyfold.Options{Workers: 2})
	product := trial.Product(f.Q, f.R)
	for j := range 12 {
		atMost(t, fmt.Sprint("column ", j), trial.Gap(product.ColView(j), a.ColView(j)), 1e-13*trial.Largest(a.ColView(j)))
	}
}
