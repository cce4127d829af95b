package small

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"

	"github.com/manyfold-go/manyfold/internal/kernel"
)

// Eigen returns the eigenvalues of a symmetric matrix, largest first, and its eigenvectors as columns.
// It reads the upper triangle.
func Eigen(a kernel.Matrix) (values []float64, vectors kernel.Matrix, err error) {
	q, err := workingCopy(a)
	if err != nil {
		return nil, vectors, err
	}
	n := a.Rows
	diagonal, off, tau := make([]float64, n), make([]float64, n), make([]float64, n)
	withWork(func(work []float64, size int) {
		routines.Dsytrd(blas.Upper, n, q.Data, q.RowStride, diagonal, off, tau, work, size)
	})
	withWork(func(work []float64, size int) { routines.Dorgtr(blas.Upper, n, q.Data, q.RowStride, tau, work, size) })

	rows := padded(n, kernel.Padded(n))
	rows.ColRange(0, n).CopyFrom(q.T())
	if !implicitQL(diagonal, off, rows) {
		return nil, vectors, errNoConvergence
	}
	values, vectors = make([]float64, n), kernel.NewMatrix(n, n)
	for place, i := range Descending(diagonal) {
		values[place] = diagonal[i]
		copy(q.Row(place), rows.Row(i))
	}
	vectors.CopyFrom(q.T())
	return values, vectors, nil
}

// Descending returns the indices of the keys, largest key first. Equal keys keep their order.
func Descending(keys []float64) []int {
	order := make([]int, len(keys))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(keys[j], keys[i]) })
	return order
}

// implicitQL diagonalizes the tridiagonal matrix (d, e) with Wilkinson shifts.
// It rotates whole rows, which vectorizes; gonum's Dsteqr rotates columns, an element at a time.
func implicitQL(d, e []float64, rows kernel.Matrix) (converged bool) {
	n := len(d)
	negligible := epsilon / 2 * max(kernel.Magnitude(d), kernel.Magnitude(e))
	for first, sweeps := 0, 0; first < n; sweeps++ {
		last := first
		for last < n-1 && math.Abs(e[last]) > negligible {
			last++
		}
		switch {
		case last == first:
			first++
		case sweeps > 40*n:
			return false
		default:
			chase(d[first:last+1], e[first:last+1], rows.RowRange(first, last+1))
		}
	}
	return true
}

// chase runs one shifted QL sweep up an unreduced block.
func chase(d, e []float64, rows kernel.Matrix) {
	last := len(d) - 1
	half := (d[1] - d[0]) / (2 * e[0])
	shift := d[0] - e[0]/(half+math.Copysign(math.Hypot(half, 1), half))
	x, c, s, moved := d[last]-shift, 1.0, 1.0, 0.0
	for i := last - 1; i >= 0; i-- {
		bulge, kept := s*e[i], c*e[i]
		if e[i+1] = math.Hypot(bulge, x); e[i+1] == 0 {
			c, s = 1, 0
		} else {
			c, s = x/e[i+1], bulge/e[i+1]
		}
		lower := d[i+1] - moved
		mixed := (d[i]-lower)*s + 2*c*kept
		moved = s * mixed
		d[i+1], x = lower+moved, c*mixed-kept
		kernel.Rotate(rows.Row(i+1), rows.Row(i), c, s)
	}
	d[0], e[0], e[last] = d[0]-moved, x, 0
}
