package lanczos

import (
	"math"

	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/small"
)

// Which names the end of the spectrum that is wanted.
type Which string

const (
	Largest   Which = "largest"
	Smallest  Which = "smallest"
	Magnitude Which = "magnitude"
)

// Check refuses an unknown name.
func (w Which) Check() error {
	if w != Largest && w != Smallest && w != Magnitude {
		return fault.Inputf("the wanted eigenvalues must be %s, %s or %s, not %q", Largest, Smallest, Magnitude, w)
	}
	return nil
}

// key is greater for values that are wanted more.
func (w Which) key(value float64) float64 {
	switch w {
	case Smallest:
		return -value
	case Magnitude:
		return math.Abs(value)
	default:
		return value
	}
}

// order returns the indices of the values, most wanted first. Of two that differ
// only in sign, up to the tolerance, the positive one comes first.
func (g Goal) order(values []float64) []int {
	keys := make([]float64, len(values))
	for i, value := range values {
		if keys[i] = g.Which.key(value); g.Which == Magnitude && value < 0 {
			keys[i] *= 1 - max(g.Tol, 1e-12)
		}
	}
	return small.Descending(keys)
}

// eigen solves a small symmetric problem, most wanted first.
func (g Goal) eigen(a kernel.Matrix) ([]float64, kernel.Matrix, error) {
	values, vectors, err := small.Eigen(a)
	if err == nil && g.Which != Largest {
		order := g.order(values)
		reorder(kernel.Shape(values, 1, len(values)), order)
		reorder(vectors, order)
	}
	return values, vectors, err
}

// reorder makes column j of m its former column order[j].
func reorder(m kernel.Matrix, order []int) {
	former := make([]float64, m.Cols)
	for i := range m.Rows {
		row := m.Row(i)
		copy(former, row)
		for j, from := range order {
			row[j] = former[from]
		}
	}
}
