package lanczos

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Small residuals show that the values found are eigenvalues, not that they are
// the wanted ones. These are the tests for a better value that has yet to appear.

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

// hasEmerged reports whether a value that far beyond the others would have outgrown its
// share of the random start by now, at the Chebyshev rate (Kuczyński and Woźniakowski, 1992).
func (s *solver) hasEmerged(gap float64) bool {
	return gap > 0 && 4*s.depth*math.Sqrt(gap/(2*s.norm)) >= math.Log(4*float64(s.right.N))
}

// mayHideOutlier reports whether a Ritz vector may be a blend of very many eigenvectors, as it
// is if a whole band of values lies within its residual. A value well beyond them then adds
// as little as 1/√N of its distance to that residual, which has to be so much smaller to rule it out.
func (s *solver) mayHideOutlier(pairs []pair, i int, err float64) bool {
	for first := max(0, i-s.band+1); first <= i && first+s.band <= len(pairs); first++ {
		if s.Which.key(pairs[first].value)-s.Which.key(pairs[first+s.band-1].value) <= 4*pairs[i].residual {
			return !s.hasEmerged(s.Tol * pairs[i].residual / err)
		}
	}
	return false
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

func (s *solver) mayOvertake(r ritz, pairs []pair, rival int) bool {
	reach := math.Abs(pairs[rival].value)
	if s.filter.degree > 0 {
		reach = max(reach, s.filter.radius)
	}
	return math.Abs(r.values[rival])+2*r.residuals[rival] > math.Abs(r.values[s.K-1]) || !s.hasEmerged(math.Abs(pairs[s.K-1].value)-reach)
}
