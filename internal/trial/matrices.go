// Package trial is what the tests share: hard matrices, a way to run on many ranks, and checks that use gonum alone.
package trial

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"
)

// Gaussian returns a matrix of standard normal numbers.
func Gaussian(seed uint64, rows, cols int) *mat.Dense {
	rng, cells := rand.New(rand.NewPCG(seed, 1)), make([]float64, rows*cols)
	for i := range cells {
		cells[i] = rng.NormFloat64()
	}
	return mat.NewDense(rows, cols, cells)
}

// Orthonormal returns random orthonormal columns.
func Orthonormal(seed uint64, rows, cols int) *mat.Dense {
	q, tau, work := Gaussian(seed, rows, cols), make([]float64, cols), make([]float64, 64*cols)
	lapack64.Geqrf(q.RawMatrix(), tau, work, len(work))
	lapack64.Orgqr(q.RawMatrix(), tau, work, len(work))
	return q
}

// Product multiplies matrices.
func Product(factors ...mat.Matrix) *mat.Dense {
	product := mat.DenseCopyOf(factors[0])
	for _, factor := range factors[1:] {
		var next mat.Dense
		next.Mul(product, factor)
		product = &next
	}
	return product
}

// Diagonal returns a diagonal matrix.
func Diagonal(values []float64) mat.Matrix { return mat.NewDiagDense(len(values), values) }

// Series returns value(0) … value(n-1).
func Series(n int, value func(i float64) float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = value(float64(i))
	}
	return values
}

// WithSpectrum returns a matrix with the given singular values.
func WithSpectrum(rows int, values []float64) *mat.Dense {
	return Product(Orthonormal(1, rows, len(values)), Diagonal(values), Orthonormal(2, len(values), len(values)))
}

// Symmetric returns a matrix with the given eigenvalues.
func Symmetric(values []float64) *mat.Dense {
	q := Orthonormal(3, len(values), len(values))
	return Product(q, Diagonal(values), q.T())
}

// Hard returns the matrices that break factorizations, by name.
func Hard(rows, cols int) map[string]*mat.Dense {
	spectrum := func(value func(i float64) float64) *mat.Dense { return WithSpectrum(rows, Series(cols, value)) }
	changed := func(change func(i, j int, v float64) float64) *mat.Dense {
		a := Gaussian(4, rows, cols)
		a.Apply(change, a)
		return a
	}
	indicator := func(on bool) float64 { return map[bool]float64{true: 1}[on] }
	return map[string]*mat.Dense{
		"flat":         Gaussian(5, rows, cols),
		"decaying":     spectrum(func(i float64) float64 { return 1 / (1 + i) }),
		"steep":        spectrum(func(i float64) float64 { return math.Pow(10, -min(i, 20)) }),
		"deficient":    spectrum(func(i float64) float64 { return max(0, 5-i) }),
		"repeated":     spectrum(func(i float64) float64 { return indicator(i < 19) + 1/(2+max(i, 18)) }),
		"zero":         mat.NewDense(rows, cols, nil),
		"ones":         changed(func(int, int, float64) float64 { return 1 }),
		"identity":     changed(func(i, j int, _ float64) float64 { return indicator(i == j) }),
		"last row":     changed(func(i, _ int, v float64) float64 { return v * indicator(i == rows-1) }),
		"huge":         changed(func(_, _ int, v float64) float64 { return v * 1e200 }),
		"tiny":         changed(func(_, _ int, v float64) float64 { return v * 1e-200 }),
		"tiny columns": changed(func(_, j int, v float64) float64 { return v * math.Pow(1e-80, float64(j%4)) }),
	}
}

// Largest returns the largest absolute element, or NaN if there is one.
func Largest(a mat.Matrix) (largest float64) {
	for _, v := range mat.DenseCopyOf(a).RawMatrix().Data {
		largest = max(largest, math.Abs(v))
	}
	return largest
}

// Gap returns the largest difference between two matrices.
func Gap(a, b mat.Matrix) float64 {
	var difference mat.Dense
	difference.Sub(a, b)
	return Largest(&difference)
}

// Skew returns how far q's columns are from orthonormal.
func Skew(q *mat.Dense) float64 {
	return Gap(Product(q.T(), q), Diagonal(Series(q.RawMatrix().Cols, func(float64) float64 { return 1 })))
}
