package lanczos

import (
	"context"
	"math"

	"github.com/manyfold-go/manyfold/partition"
)

// polynomial is the Chebyshev polynomial of an odd degree on the interval
// centre ± radius. It stays within ±1 there and is monotonic outside, so it keeps
// the order of the wanted values, and spreads them apart. Degree 0 means no filter.
type polynomial struct {
	degree         int
	centre, radius float64
}

// filter stands in for an operator with a polynomial of it. Each step then does
// more products and the same orthogonalization, and fewer steps are needed.
type filter struct {
	polynomial
	operator partition.Symmetric
	which    Which
	spare    partition.Tall

	lowest, highest float64 // bounds on the spectrum, once the first steps have given some
	probing         int     // steps from a random start after which to choose a polynomial, or 0
	outside         int     // Ritz values beyond the interval at the last restart
}

func (f *filter) products() int {
	if f == nil {
		return 1
	}
	return max(1, f.degree)
}

// apply runs the three-term recurrence in two blocks, each term overwriting the one before the last.
func (f *filter) apply(ctx context.Context, y, x partition.Block) error {
	if f.degree == 0 {
		return f.operator.Apply(ctx, y, partition.Update{Alpha: 1}, x)
	}
	if f.spare.Cols == 0 {
		f.spare = f.operator.Space().New(x.Cols)
	}
	f.spare.Threads.Copy(f.spare.Block, x)
	err := f.operator.Apply(ctx, y, partition.Update{Alpha: 1 / f.radius, Gamma: -f.centre / f.radius}, x)
	older, newer := f.spare.Block, y
	for term := 2; term <= f.degree && err == nil; term++ {
		err = f.operator.Apply(ctx, older, partition.Update{Alpha: 2 / f.radius, Beta: -1, Gamma: -2 * f.centre / f.radius}, newer)
		older, newer = newer, older
	}
	return err
}

// translate turns a Ritz pair of the polynomial into one of the operator. Inside the interval it tells nothing.
func (p polynomial) translate(filtered pair) pair {
	size := math.Abs(filtered.value)
	switch {
	case p.degree == 0:
		return filtered
	case size <= 1:
		return pair{p.centre, math.Inf(1)}
	}
	x := math.Cosh(math.Acosh(size) / float64(p.degree))
	// The error lies mostly along the damped eigenvectors, about a radius further away than the interval's edge.
	return pair{p.centre + math.Copysign(x*p.radius, filtered.value), filtered.residual * p.radius * x / math.Sqrt(size*size-1)}
}

// damping returns the polynomial of a degree that damps everything wanted less than cut.
func (f *filter) damping(cut float64, degree int) polynomial {
	lo, hi := f.lowest, cut
	switch f.which {
	case Smallest:
		lo, hi = cut, f.highest
	case Magnitude:
		lo, hi = -math.Abs(cut), math.Abs(cut)
	case Largest:
	}
	return polynomial{degree, (lo + hi) / 2, (hi - lo) / 2}
}

// reach returns the argument of the hyperbolic cosine that the polynomial takes at a value.
func (p polynomial) reach(value float64) float64 {
	return float64(p.degree) * math.Acosh(max(1, math.Abs(value-p.centre)/p.radius))
}
