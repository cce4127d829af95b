package lanczos

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/manyfold-go/manyfold/internal/kernel"
)

const (
	firstProbe, laterProbe = 8, 5 // steps
	// bestReach is where a higher degree stops buying fewer steps. Far beyond it, the
	// smallest wanted value of the polynomial would drown in the rounding of the largest.
	bestReach = 3.9
	maxDegree = 400
	// With dearer products than this there is little orthogonalization to save.
	dearestFiltered = 2 * orthogonalizationCost
)

func (s *solver) probeIsOver() bool {
	return s.filter != nil && s.filter.probing > 0 && s.size == min(s.capacity, s.filter.probing*s.band)
}

// refilter changes the filter, and starts a new decomposition, if the Ritz values show that a much higher degree would do.
//
// A few steps from a random block locate the wanted values roughly. If they are a sliver of the
// spectrum, a few filtered steps locate them better, and so on. Later, restarts refine the choice.
func (s *solver) refilter(ctx context.Context, r ritz, pairs []pair) (changed bool, err error) {
	f, probed := s.filter, s.probeIsOver()
	if f == nil || s.cost > dearestFiltered || !probed && s.size < s.capacity {
		return false, nil
	}
	f.widenBounds(pairs)
	if f.degree > 0 && !probed && f.misplaced(r, s.K) {
		f.polynomial = polynomial{}
		return true, s.start(ctx, s.band)
	}
	cut := s.keep - 1 // by interlacing, at least this many eigenvalues lie beyond that Ritz value
	if probed {
		f.probing, cut = 0, s.quadratureCut(r)
	}
	if cut < 0 || math.IsInf(pairs[cut].residual, 1) || !(s.watch.estimate > 1e3*s.Tol) {
		return false, nil
	}
	p := f.damping(pairs[cut].value, 1)
	// At first a sixteenth of the time is left to orthogonalization. Restarts lose
	// ground that a polynomial would keep, so a long run calls for a higher degree.
	highest := min(maxDegree, (16+float64(s.iteration)/8)*orthogonalizationCost/s.cost)
	gain := 1.7
	if probed {
		gain = 1.25 // there is little to lose yet
	}
	p.degree = int(min(bestReach/p.reach(pairs[0].value), highest, float64(12*f.products()))) | 1
	if !(p.radius > 1e-6*s.norm) || float64(p.degree) < gain*float64(f.products()) {
		return false, nil
	}
	f.polynomial, f.outside = p, -1
	if probed && cut < s.band && float64(p.degree) < highest/1.7 {
		f.probing = laterProbe
		return true, s.start(ctx, s.band)
	}
	return true, s.startFromRitz(ctx, r, min(s.size, cut+s.band))
}

// widenBounds takes the first bounds from the plain Ritz values and their residuals, and corrects them if a later one escapes.
func (f *filter) widenBounds(pairs []pair) {
	if f.lowest == f.highest {
		f.lowest, f.highest = math.Inf(1), math.Inf(-1)
	}
	byValue := func(a, b pair) int { return cmp.Compare(a.value, b.value) }
	if low := slices.MinFunc(pairs, byValue); low.value < f.lowest && low.residual < math.Inf(1) {
		f.lowest = low.value - low.residual
	}
	if high := slices.MaxFunc(pairs, byValue); high.value > f.highest && high.residual < math.Inf(1) {
		f.highest = high.value + high.residual
	}
}

// misplaced reports, at a restart, whether the interval has swallowed wanted values or the spectrum reaches far past it.
func (f *filter) misplaced(r ritz, k int) bool {
	before := f.outside
	f.outside = slices.IndexFunc(append(r.values[:k:k], 0), func(v float64) bool { return f.which.key(v) <= 1 })
	return f.outside < k && f.outside <= before || max(slices.Max(r.values), -slices.Min(r.values)) > math.Cosh(3*bestReach)
}

// quadratureCut reads the first Ritz values as a Gauss rule for the density of
// eigenvalues (Golub and Meurant, 2010), and returns the first with enough of them
// beyond it. It returns -1 if that value has converged, as the plain iteration then does well.
func (s *solver) quadratureCut(r ritz) int {
	beyond := 0.0
	for i, weight := range r.weights[:s.size-s.band] {
		if beyond += weight * float64(s.right.N); beyond > 2.5*float64(s.K+s.band) {
			if r.residuals[i] < 0.05*math.Abs(s.Which.key(r.values[i])-s.Which.key(r.values[i+s.band])) {
				break
			}
			return i
		}
	}
	return -1
}

// startFromRitz begins again from random combinations of the leading Ritz vectors.
func (s *solver) startFromRitz(ctx context.Context, r ritz, count int) error {
	y, err := s.leading(ctx, r.right, count)
	if err != nil {
		return err
	}
	mixing, mixed, stream := kernel.NewMatrix(y.Cols, s.band), kernel.NewMatrix(y.Rows, s.band), s.right.nextStream()
	for i := range mixing.Data {
		mixing.Data[i] = stream.Centred(i)
	}
	kernel.Mul(mixed, y, mixing)
	s.right.compress(mixed, 0)
	s.watch = newWatch()
	return s.reset(ctx, s.capacity)
}
