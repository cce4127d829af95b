// Package small solves the dense problems that fit on one thread: projected matrices, Gram matrices and R factors.
// Inputs may have any strides and are left as they are.
package small

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/manyfold-go/manyfold/internal/kernel"
)

const epsilon = 0x1p-52

var (
	routines gonum.Implementation

	errNoConvergence = errors.New("a small dense factorization did not converge")
	errNotFinite     = errors.New("the computation overflowed")
)

// padded returns zeros whose stride is an odd number of cache lines; powers of two slow LAPACK severalfold.
func padded(rows, cols int) kernel.Matrix {
	m := kernel.NewMatrix(rows, kernel.Padded(cols)|kernel.Line)
	m.Cols = cols
	return m
}

// workingCopy also keeps NaN away from gonum, which would panic or spin on it.
func workingCopy(a kernel.Matrix) (kernel.Matrix, error) {
	m := padded(a.Rows, a.Cols)
	m.CopyFrom(a)
	if math.IsInf(kernel.Magnitude(m.Data), 1) {
		return m, errNotFinite
	}
	return m, nil
}

// withWork calls a LAPACK routine twice: to ask for the size of its workspace, and to run.
func withWork(routine func(work []float64, size int)) {
	query := []float64{0}
	routine(query, -1)
	work := make([]float64, max(1, int(query[0])))
	routine(work, len(work))
}

// SVD returns the thin decomposition a = u·diag(s)·vᵀ, largest value first.
func SVD(a kernel.Matrix) (u kernel.Matrix, s []float64, v kernel.Matrix, err error) {
	m, err := workingCopy(a)
	if err != nil {
		return u, s, v, err
	}
	k, ok := min(a.Rows, a.Cols), true
	u, s, vt := padded(a.Rows, k), make([]float64, k), padded(k, a.Cols)
	withWork(func(work []float64, size int) {
		ok = routines.Dgesvd(lapack.SVDStore, lapack.SVDStore, m.Rows, m.Cols, m.Data, m.RowStride, s, u.Data, u.RowStride, vt.Data, vt.RowStride, work, size)
	})
	if !ok {
		err = errNoConvergence
	}
	return u, s, vt.T().Clone(), err
}

// Cholesky returns the upper triangular r with rᵀ·r = a, and its inverse, if a is positive definite.
func Cholesky(a kernel.Matrix) (r, inverse kernel.Matrix, ok bool) {
	r, err := workingCopy(a)
	if err != nil || !routines.Dpotrf(blas.Upper, r.Rows, r.Data, r.RowStride) {
		return r, inverse, false
	}
	for i := range r.Rows {
		clear(r.Row(i)[:i])
	}
	inverse = r.Clone()
	return r, inverse, routines.Dtrtri(blas.Upper, blas.NonUnit, r.Rows, inverse.Data, max(1, r.Rows))
}

// PseudoInverse inverts a symmetric positive semidefinite matrix on the directions that rise above its rounding error.
func PseudoInverse(a kernel.Matrix) (kernel.Matrix, error) {
	out, size := kernel.NewMatrix(a.Rows, a.Rows), 0.0
	for i := range a.Rows {
		size += a.At(i, i)
	}
	floor := 16 * epsilon * size
	if _, half, ok := Cholesky(a); ok {
		kernel.Mul(out, half, half.T().Clone())
		if kernel.Magnitude(out.Data)*float64(a.Rows)*floor < 1 {
			return out, nil
		}
	}
	values, vectors, err := Eigen(a)
	if err != nil {
		return out, err
	}
	for i, value := range values {
		if values[i] = 0; value > floor {
			values[i] = 1 / value
		}
	}
	transposed := vectors.T().Clone()
	kernel.Hadamard(vectors, vectors, kernel.Repeated(values, a.Rows))
	kernel.Mul(out, vectors, transposed)
	return out, nil
}
