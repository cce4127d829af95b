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
			if (i < s.K || i == rival && s.mayOvertake(r, pairs, i)) && r.residuals[i] > floor {
				err := s.Relative(p.residual, p.value, s.norm)
				if s.mayHideOutlier(pairs, i, err) {
					err *= math.Sqrt(float64(s.right.N))
				}
				w.estimate, w.atFloor = max(w.estimate, err), false
			}
		}
	}
	return pairs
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
