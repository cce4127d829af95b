package lanczos

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/manyfold-go/manyfold/internal/kernel"
)

const (
	planningSteps = 10
	// A change of filter costs the basis built so far, so it must promise this share of the expense or less.
	worthwhile = 0.8
	// maxReach keeps the largest filtered value near enough to the smallest for both to be accurate.
	maxReach = 6
)

func (s *solver) timeToPlanFilter() bool {
	return s.filter != nil && !s.filter.planned() && s.size == min(s.capacity, planningSteps*s.band)
}

// refilter changes the filter, and starts a new decomposition, if the Ritz values show that to be worth it.
func (s *solver) refilter(ctx context.Context, r ritz, pairs []pair) (changed bool, err error) {
	f, first := s.filter, s.timeToPlanFilter()
	if f == nil || !first && s.size < s.capacity {
		return false, nil
	}
	f.widenBounds(pairs, first)
	if f.degree > 0 && f.misplaced(r, s.K) {
		f.polynomial = polynomial{}
		return true, s.start(ctx, s.band)
	}
	cut := s.keep - 1 // by interlacing, at least this many eigenvalues lie beyond that Ritz value
	if first {
		cut = s.quadratureCut(r)
	}
	if cut < 0 || math.IsInf(pairs[cut].residual, 1) || !(s.watch.estimate > 1e3*s.Tol) {
		return false, nil
	}
	best, top := f.polynomial, pairs[0].value
	typical := (top + math.Copysign(pairs[cut].value, pairs[cut].value*top)) / 2
	if s.Which != Magnitude {
		typical = (top + pairs[cut].value) / 2
	}
	bar := worthwhile * f.expense(typical, s.cost)
	for degree := 3; degree <= min(16*f.products(), 127); degree += 2 {
		p := f.damping(pairs[cut].value, degree)
		if expense := p.expense(typical, s.cost); p.radius > 1e-6*s.norm && p.reach(top) <= maxReach && expense < 0.995*bar {
			best, bar = p, expense
		}
	}
	if best == f.polynomial {
		return false, nil
	}
	f.polynomial, f.outside = best, -1
	return true, s.startFromRitz(ctx, r, min(s.size, cut+s.band))
}

// widenBounds takes the first bounds from the plain Ritz values and their residuals, and corrects them if a filtered one escapes.
func (f *filter) widenBounds(pairs []pair, first bool) {
	if first {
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
	return f.outside < k && f.outside <= before || max(slices.Max(r.values), -slices.Min(r.values)) > math.Cosh(2*maxReach)
}

// quadratureCut reads the first Ritz values as a Gauss rule for the density of
// eigenvalues (Golub and Meurant, 2010), and returns the first with enough of them
// beyond it. It returns -1 if that value has converged, as the plain iteration then does well.
func (s *solver) quadratureCut(r ritz) int {
	beyond := 0.0
	for i, weight := range r.weights[:s.size-s.band] {
		if beyond += weight * float64(s.right.N); beyond > 2.5*float64(s.keep) {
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
