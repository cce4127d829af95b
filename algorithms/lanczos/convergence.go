package lanczos

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// orthogonalizationCost is that of a typical step, in passes over one block.
const orthogonalizationCost = 30

// pair is what a Ritz pair says about the unfiltered operator.
type pair struct{ value, residual float64 }

// estimate translates the Ritz pairs, and notes how far the wanted ones are from the tolerance.
func (s *solver) estimate(r ritz) []pair {
	pairs := make([]pair, len(r.values))
	for i, value := range r.values {
		if pairs[i] = (pair{value, r.residuals[i]}); s.filter != nil {
			pairs[i] = s.filter.translate(pairs[i])
		}
		s.norm = max(s.norm, math.Abs(pairs[i].value))
	}
	w := &s.watch
	w.estimate, w.atFloor, w.sinceCheck = math.Inf(1), false, 0
	if len(pairs) >= s.K {
		w.estimate, w.atFloor = 0, true
		floor := 4 * epsilon * floats.Norm(r.values, math.Inf(1))
		rival := s.rival(r)
		for i, p := range pairs {
			mayOvertake := i == rival && math.Abs(r.values[i])+2*r.residuals[i] > math.Abs(r.values[s.K-1])
			if (i < s.K || mayOvertake) && r.residuals[i] > floor {
				w.estimate, w.atFloor = max(w.estimate, s.Relative(p.residual, p.value, s.norm)), false
			}
		}
	}
	return pairs
}

// rival returns the unwanted Ritz value that lies furthest out on the other side from
// the last wanted one, or -1. The two ends of a spectrum converge at their own
// speeds, so the largest magnitudes are known only once that one cannot overtake.
func (s *solver) rival(r ritz) int {
	if s.Which != Magnitude || len(r.values) <= s.K {
		return -1
	}
	if r.values[s.K-1] > 0 {
		return s.K + floats.MinIdx(r.values[s.K:])
	}
	return s.K + floats.MaxIdx(r.values[s.K:])
}

// worthChecking skips the projected problem where it would cost more than it can save.
func (s *solver) worthChecking() bool {
	w := &s.watch
	w.sinceCheck++
	if s.size == s.capacity || s.lastIteration() || s.probeIsOver() {
		return true
	}
	if s.size < s.K || s.Tol == 0 {
		return false
	}
	const fastestRate = 30 // by which a step can plausibly divide the error
	affordable := float64(w.sinceCheck) * s.stepCost() / (20 * math.Pow(float64(s.size), 3))
	return affordable > 20 || affordable > 1 && !(w.estimate > s.Tol*math.Pow(fastestRate, float64(w.sinceCheck)) && w.estimate < math.Inf(1))
}

func (s *solver) stepCost() float64 {
	return float64(s.right.N*s.right.width) * (s.cost*float64(s.filter.products()) + orthogonalizationCost)
}

// mayHideCopies reports whether a value that is repeated, as far as the residuals
// can tell, has as many copies as the band is wide. The Krylov space can hold
// no more than that, so others may exist, and they would displace the last values.
func (s *solver) mayHideCopies(pairs []pair) bool {
	for first := 0; first+s.band < s.K; first++ {
		cluster, kth := pairs[first:first+s.band], pairs[s.K-1]
		blur := 1e3 * epsilon * s.norm
		for _, p := range cluster {
			blur = max(blur, 4*p.residual)
		}
		top, bottom := s.Which.key(cluster[0].value), s.Which.key(cluster[s.band-1].value)
		if top-bottom <= blur && s.Relative(top-s.Which.key(kth.value), kth.value, s.norm) > s.Tol {
			return true
		}
	}
	return false
}

// watch follows the error to tell slow progress from none.
type watch struct {
	estimate   float64 // of the error, at the last check
	atFloor    bool    // every wanted residual is down to rounding
	sinceCheck int

	caution      float64 // by which the true error has exceeded the estimate
	bestMeasured float64
	misses       int

	bestEstimate float64
	values       []float64
	idleRestarts int
}

func newWatch() watch {
	return watch{estimate: math.NaN(), caution: 1, bestMeasured: math.Inf(1), bestEstimate: math.Inf(1)}
}

func (w *watch) looksConverged(tol float64) bool { return tol > 0 && w.estimate*w.caution <= tol }

// missed notes a true error above the tolerance, and reports whether more steps have stopped helping.
func (w *watch) missed(measured float64) bool {
	if w.misses++; measured < w.bestMeasured/1.5 {
		w.bestMeasured, w.misses = measured, 0
	}
	w.caution = 1.5 * measured / w.estimate
	return w.atFloor || w.misses >= 3 || !(w.caution < math.Inf(1))
}

// stalled is called at each restart. It reports whether neither the residuals nor the values have moved for long.
func (w *watch) stalled(values []float64) bool {
	const patience = 200
	moved := w.values == nil || floats.Distance(values, w.values, math.Inf(1)) > 1e-11*floats.Norm(values, math.Inf(1))
	if w.idleRestarts++; moved || w.estimate < 0.9*w.bestEstimate {
		w.values, w.bestEstimate, w.idleRestarts = slices.Clone(values), w.estimate, 0
	}
	return w.idleRestarts > patience
}
