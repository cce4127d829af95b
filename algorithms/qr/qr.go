// Package qr is the communication-avoiding QR factorization, TSQR, of Demmel,
// Grigori, Hoemmen and Langou (2012), by Householder reflectors throughout.
//
// It is right for any condition number, rank and shape, and any number of ranks.
package qr

import (
	"context"
	"math"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/internal/householder"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/partition"
)

// Tolerance is the measured error beyond which a factorization counts as failed. Rounding stays far below it.
const Tolerance = 1e-10

// Emit receives rows of Q, from the given global row on. Several threads call it at once, and it must not keep q.
type Emit func(thread, row int, q partition.Block) error

// Into returns the Emit that stores Q in memory.
func Into(q partition.Tall) Emit {
	return func(_, row int, rows partition.Block) error {
		q.RowRange(row-q.Lo, row-q.Lo+rows.Rows).CopyFrom(rows)
		return nil
	}
}

// Result is the R of A = Q·R, on rank 0. Its diagonal is not negative.
//
// The error is the larger of ‖A − Q·R‖/‖A‖ and the loss of orthogonality in Q,
// both estimated with random vectors. Without Q, it compares the column norms of A and R.
type Result struct {
	R partition.Block
	algorithms.Report
}

// Compute factors a, and passes this rank's rows of the thin Q to emit unless that is nil.
func Compute(ctx context.Context, a *partition.Matrix, emit Emit) (Result, error) {
	f, err := Factor(ctx, a, emit != nil)
	if err != nil {
		return Result{}, err
	}
	if emit != nil {
		if err := f.Expand(ctx, emit); err != nil {
			return Result{}, err
		}
	}
	result := Result{R: f.R, Report: algorithms.Report{Method: "tsqr"}}
	if result.Error, err = f.measure(ctx); err != nil {
		return Result{}, err
	}
	result.Outcome = algorithms.Settings{Tol: Tolerance}.Judge(result.Error, algorithms.Stagnant)
	return result, a.Restore(result.R.Data)
}

// Factorization is R, and Q in implicit form.
type Factorization struct {
	// R is on rank 0, and is that of the matrix as scaled.
	R partition.Block

	a      *partition.Matrix
	cols   int
	keepsQ bool
	signs  []float64
	chains []*chain
	merges []rankMerge
}

// Factor is the way up: each thread reduces its rows to a triangle, and the
// triangles merge in a binary tree over threads and then ranks. A rank sends one message.
func Factor(ctx context.Context, a *partition.Matrix, keepQ bool) (f *Factorization, err error) {
	rows, cols := a.Dims()
	f = &Factorization{a: a, cols: cols, keepsQ: keepQ}
	if f.chains, err = f.newChains(); err != nil {
		return nil, err
	}
	if err := f.eachChain(func(_ int, c *chain) error { return c.reduce(ctx) }); err != nil {
		return nil, err
	}
	f.mergeThreads()
	if err := f.mergeRanks(ctx); err != nil || !a.Range().Leads() {
		return f, err
	}
	f.R = f.chains[0].triangle.View(0, min(rows, cols), 0, cols).Clone()
	for i := range f.R.Rows {
		f.signs = append(f.signs, math.Copysign(1, f.R.At(i, i)))
		for j, v := range f.R.Row(i) {
			f.R.Set(i, j, v*f.signs[i]+0) // adding zero turns −0 into 0
		}
	}
	return f, nil
}

// Expand is the way down: the identity is multiplied by each merge's Q from the
// root to the leaves, and stays triangular all the way. A rank receives one message.
func (f *Factorization) Expand(ctx context.Context, emit Emit) error {
	for _, c := range f.chains {
		c.weights = householder.NewMatrix(c.triangle.Rows, f.width())
	}
	for i, sign := range f.signs {
		f.chains[0].weights.Set(i, i, sign)
	}
	if err := f.splitRanks(ctx); err != nil {
		return err
	}
	f.splitThreads()
	return f.eachChain(func(thread int, c *chain) error { return c.expand(ctx, thread, emit) })
}

// width returns the number of columns of Q.
func (f *Factorization) width() int { return min(f.a.Range().N, f.cols) }

func (f *Factorization) eachChain(work func(thread int, c *chain) error) error {
	return f.a.Range().Threads.Try(len(f.chains), 1, func(thread, i, _ int) error { return work(thread, f.chains[i]) })
}

// leaf returns a matrix for that many rows in memory that is reused.
func leaf(memory *kernel.Matrix, rows, cols int) kernel.Matrix {
	if memory.Rows < rows || memory.Cols == 0 {
		*memory = householder.NewMatrix(rows, cols)
	}
	return memory.RowRange(0, rows)
}
