package manyfold_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/manyfold-go/manyfold"
	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/algorithms/lanczos"
	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/partition"
)

func ExampleQR() {
	a := mat.NewDense(3, 2, []float64{3, 1, 4, 3, 0, 1})
	f, err := manyfold.QR(context.Background(), a, manyfold.QROptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", mat.Formatted(f.R))
	// Output:
	// ⎡5.000  3.000⎤
	// ⎣0.000  1.414⎦
}

func ExampleSVD() {
	a := mat.NewDense(2, 3, []float64{3, 2, 2, 2, 3, -2})
	f, err := manyfold.SVD(context.Background(), a, 2, manyfold.SVDOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f, %s\n", f.Values, f.Outcome)
	// Output: [5.000 3.000], converged
}

// The Laplacian of a ring has every eigenvalue but its ends twice.
func ExampleEig() {
	const n = 200
	var rows, cols []int
	var values []float64
	for i := range n {
		rows, cols, values = append(rows, i, i, i), append(cols, i, (i+1)%n, (i+n-1)%n), append(values, 2, -1, -1)
	}
	ring, err := manyfold.NewSparse(n, n, rows, cols, values)
	if err != nil {
		log.Fatal(err)
	}
	f, err := manyfold.Eig(context.Background(), ring, 5, manyfold.EigOptions{Which: lanczos.Smallest})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.6f\n", f.Values[1:])
	// Output: [0.000987 0.000987 0.003947 0.003947]
}

func ExampleCP() {
	// The outer product of (3, 4), (1, 0) and (1, 2, 2).
	x, err := manyfold.NewDenseTensor([]int{2, 2, 3}, []float64{3, 6, 6, 0, 0, 0, 4, 8, 8, 0, 0, 0})
	if err != nil {
		log.Fatal(err)
	}
	f, err := manyfold.CP(context.Background(), x, 1, manyfold.CPOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("weight %.0f, first factor %.1f, fit %.3f\n", f.Weights[0], mat.Col(nil, 0, f.Factors[0]), f.Fit)
	// Output: weight 15, first factor [0.6 0.8], fit 1.000
}

// A program of your own can load a part on each rank, call an algorithm, and go on with its rows of the answer.
func Example_spmd() {
	source, release, err := partition.Open("gen:mesh:30x30")
	if err != nil {
		log.Fatal(err)
	}
	err = collectives.Run(context.Background(), 3, func(ctx context.Context, comm *collectives.Comm) error {
		group, err := partition.NewGroup(ctx, comm, 1)
		if err != nil {
			return err
		}
		a, err := partition.LoadMatrix(ctx, group, source, partition.AsStored)
		if err != nil {
			return err
		}
		f, err := lanczos.Eig(ctx, a, lanczos.Options{K: 1, Which: lanczos.Smallest, Settings: algorithms.Settings{Tol: 1e-8}})
		if err != nil {
			return err
		}
		peak := []float64{0}
		for row := range f.Vectors.Rows {
			peak[0] = max(peak[0], f.Vectors.At(row, 0))
		}
		err = collectives.AllReduce(ctx, comm, peak, collectives.Max)
		if comm.Rank() == 0 {
			fmt.Printf("value %.5f, peak %.5f\n", f.Values[0], peak[0])
		}
		return err
	})
	if release(); err != nil {
		log.Fatal(err)
	}
	// Output: value 0.02052, peak 0.06435
}
