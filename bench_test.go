package manyfold_test

import (
	"fmt"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manyfold-go/manyfold"
	"github.com/manyfold-go/manyfold/internal/trial"
)

func BenchmarkLibrary(b *testing.B) {
	ctx := b.Context()
	run := func(name string, rows, cols int, factor func(a *mat.Dense) error) {
		b.Run(fmt.Sprintf("%s/%dx%d", name, rows, cols), func(b *testing.B) {
			a, err := trial.Read(trial.Open(b, fmt.Sprintf("gen:lowrank:%dx%d,rank=50", rows, cols)), 1)
			for err == nil && b.Loop() {
				err = factor(a)
			}
			succeed(b, err)
		})
	}
	for _, shape := range [][2]int{{1000, 50}, {500_000, 100}, {5000, 1000}} {
		rows, cols := shape[0], shape[1]
		run("QR", rows, cols, func(a *mat.Dense) error { return second(manyfold.QR(ctx, a, manyfold.QROptions{})) })
		run("ThinSVD", rows, cols, func(a *mat.Dense) error { return second(manyfold.SVD(ctx, a, 0, manyfold.SVDOptions{})) })
		run("SVD10", rows, cols, func(a *mat.Dense) error { return second(manyfold.SVD(ctx, a, 10, manyfold.SVDOptions{})) })
		run("CP10", rows, cols, func(a *mat.Dense) error {
			x, err := manyfold.NewDenseTensor([]int{rows / 10, 10, cols}, a.RawMatrix().Data)
			if err != nil {
				return err
			}
			return second(manyfold.CP(ctx, x, 10, manyfold.CPOptions{Options: manyfold.Options{Tol: manyfold.NoTolerance, Iters: 20}}))
		})
	}
}
