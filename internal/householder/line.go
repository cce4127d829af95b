package householder

import (
	"math"

	"github.com/manyfold-go/manyfold/internal/kernel"
)

// A column whose squared norm is below tinySquare is boosted while its reflector is formed, or its inner products could underflow.
const tinySquare, boost = 0x1p-200, 0x1p250

// factorLine factors the eight columns from j0 with one pass for each. The pass
// that applies a reflector also finds the inner products for the next one, and
// those with the earlier reflectors give T at no extra cost.
func (s *Step) factorLine(r kernel.Matrix, j0 int) {
	lo, hi := s.span(j0, j0+line)
	tail, t := s.v.View(lo, hi, j0, j0+line), s.factor(j0, j0+line)
	var dots [line]float64
	for c := range min(line, s.count-j0) {
		pivot := (*[line]float64)(r.Row(j0 + c)[j0:])
		if j0+c >= s.top {
			pivot, tail = (*[line]float64)(tail.Row(0)), tail.RowRange(1, tail.Rows)
		}
		if c == 0 {
			dots = rescale(tail, line-1, 1, 0)
		}
		unit := 1.0
		for dots[c]+pivot[c]*pivot[c] < tinySquare && unit > 0x1p-900 {
			rescale(tail, c, boost, (c+1)%line)
			dots, unit = rescale(tail, (c+1)%line, 1, c), unit/boost
			pivot[c] *= boost
		}
		update := reflector(pivot, &dots, c, t)
		pivot[c] *= unit

		rest := tail
		if j0+c+1 >= s.top && tail.Rows > 0 { // the first row is the next pivot, and stays out of the sums
			kernel.Reflect(tail.RowRange(0, 1), c, (c+1)%line, &update)
			rest = tail.RowRange(1, tail.Rows)
		}
		dots = kernel.Reflect(rest, c, (c+1)%line, &update)
	}
	s.moveOut(r, j0, j0+line)
}

// rescale multiplies one column by a factor and returns another column's inner products with all eight.
func rescale(tail kernel.Matrix, column int, factor float64, other int) [line]float64 {
	var update [line]float64
	update[column] = factor
	return kernel.Reflect(tail, column, other, &update)
}

// reflector forms H = I − τ·v·vᵀ, with v = [1; scale·x], that zeroes column c
// below the pivot row. It applies H to that row, adds T's column c, and returns
// the update that applies H to the rows below.
func reflector(pivot, dots *[line]float64, c int, t kernel.Matrix) (update [line]float64) {
	if dots[c] == 0 {
		return update
	}
	alpha := pivot[c]
	beta := -math.Copysign(math.Sqrt(alpha*alpha+dots[c]), alpha)
	tau, scale := (beta-alpha)/beta, 1/(alpha-beta)
	var along [line]float64 // τ·vᵀ times each column
	for k := range along {
		along[k] = tau * (pivot[k] + scale*dots[k])
	}
	for i := range c {
		row, sum := (*[line]float64)(t.Data[i*t.RowStride:]), 0.0
		for k := i; k < c; k++ {
			sum += row[k] * along[k]
		}
		row[c] = -sum
	}
	t.Set(c, c, tau)
	pivot[c], update[c] = beta, scale
	for k := c + 1; k < line; k++ {
		pivot[k] -= along[k]
		update[k] = -scale * along[k]
	}
	return update
}
