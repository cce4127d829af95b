// Package algorithms holds what the methods in the packages below it share: settings, reports and checkpoints.
//
// A method is one function that every rank calls with its own part of the data. One rank is not a special case.
package algorithms

import (
	"math"

	"github.com/manyfold-go/manyfold/internal/fault"
)

// DefaultTol is the tolerance that the command line and the library use unless told otherwise.
const DefaultTol = 1e-6

// Settings control an iterative method.
type Settings struct {
	Tol   float64 // 0 runs exactly Iters iterations
	Iters int     // 0 leaves the limit to the method
	Seed  uint64

	// Progress, if set, is called after each iteration with the error so far, or NaN if it has none.
	Progress func(iteration int, err float64)
	// Checkpoints, if set, keeps the method's state so that it can go on elsewhere.
	Checkpoints Checkpoints
}

// Check refuses settings that make no sense.
func (s Settings) Check() error {
	switch {
	case !(s.Tol >= 0 && s.Tol < 1):
		return fault.Inputf("the tolerance must be at least 0 and below 1, not %g", s.Tol)
	case s.Iters < 0:
		return fault.Inputf("the number of iterations cannot be %d", s.Iters)
	}
	return nil
}

// Relative turns a residual norm into the error that is compared with the tolerance T:
// it is at most T if the residual is at most max(T·|value|, 1e-12·norm).
func (s Settings) Relative(residual, value, norm float64) float64 {
	if residual == 0 {
		return 0
	}
	tol := s.Tol
	if tol == 0 {
		tol = DefaultTol
	}
	return residual / math.Max(math.Abs(value), 1e-12/tol*norm)
}

// Judge returns the outcome of a finished method whose error is known.
func (s Settings) Judge(err float64, otherwise Outcome) Outcome {
	switch {
	case s.Tol == 0:
		return Unchecked
	case err <= s.Tol:
		return Converged
	}
	return otherwise
}

// Outcome says why a method stopped.
type Outcome string

const (
	Converged  Outcome = "converged"
	Unchecked  Outcome = "no tolerance"
	OutOfIters Outcome = "iteration limit"
	Stagnant   Outcome = "stagnant"
)

// Failed reports whether a tolerance was set and not met.
func (o Outcome) Failed() bool { return o == OutOfIters || o == Stagnant }

// Report says how a method ended. It is the same on every rank.
type Report struct {
	Method      string
	Outcome     Outcome
	Error       float64 // as measured; each method says how
	Iterations  int
	ResumedFrom int
}

// CheckRank refuses a rank outside 1 to most.
func CheckRank(k, most int) error {
	if k < 1 || k > most {
		return fault.Inputf("the rank must be from 1 to %d, the matrix's smaller side, not %d", most, k)
	}
	return nil
}
