// Package lanczos finds a few extreme eigenvalues or singular values by block
// Lanczos with full reorthogonalization and thick restarts (Wu and Simon, 2000;
// Baglama and Reichel, 2006), accelerated by a Chebyshev filter where that pays.
package lanczos

import (
	"context"
	"errors"
	"math"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/random"
	"github.com/manyfold-go/manyfold/partition"
)

// ErrTooSmall says that the basis would fill the space, or that the budget is spent, so that a direct method is the one to use.
var ErrTooSmall = errors.New("lanczos: the problem is too small for a Krylov method")

// Goal says what a solver is to find, and how its answer is judged.
type Goal struct {
	algorithms.Settings
	K     int
	Which Which
	// Budget, if set, is what a direct method would cost, in passes over one number. The solver gives up beyond it.
	Budget float64
	// Relative is Settings.Relative for the solver's operator, if that is not the caller's own.
	Relative func(residual, value, norm float64) float64
	// Measure is given the Ritz vectors (left ones only for Singular), their values, and the
	// operator's estimated norm. It may change the vectors, keeps its results, and returns their true error.
	Measure func(ctx context.Context, right, left partition.Tall, values []float64, norm float64) (float64, error)
}

// Symmetric finds eigenvectors. The last call of Measure has the answer.
func Symmetric(ctx context.Context, a partition.Symmetric, goal Goal) (algorithms.Report, error) {
	s := newSolver(a.Space(), a.Profile(), goal)
	s.filter = &filter{operator: a, which: goal.Which}
	if s.cost <= dearestFiltered {
		s.filter.probing = firstProbe
	}
	s.toward = s.filter.apply
	return s.run(ctx)
}

// Singular finds singular vectors by bidiagonalization. It never forms AᵀA, so it resolves
// values down to the rounding of the largest. The last call of Measure has the answer.
func Singular(ctx context.Context, a partition.Operator, goal Goal) (algorithms.Report, error) {
	s := newSolver(a.Domain(), a.Profile(), goal)
	s.left = &basis{Space: a.Range(), name: "left", width: s.right.width, seeds: random.New(goal.Seed, "lanczos left")}
	s.forward = func(ctx context.Context, y, x partition.Block) error { return a.Product(ctx, x, y, partition.Block{}) }
	s.toward = func(ctx context.Context, z, y partition.Block) error { return a.Product(ctx, partition.Block{}, y, z) }
	return s.run(ctx)
}

type solver struct {
	Goal
	decomposition
	filter *filter // nil for Singular
	cost   float64

	keep, capacity int // columns of V after a restart, and before one
	iteration      int
	work           float64
	depth          float64 // the degree of the polynomial that the random start has been through
	norm           float64 // a lower bound on ‖A‖₂
	watch          watch

	rightRitz, leftRitz partition.Tall
}

func newSolver(space partition.Space, profile partition.Profile, goal Goal) *solver {
	if goal.Relative == nil {
		goal.Relative = goal.Settings.Relative
	}
	s := &solver{Goal: goal, cost: profile.Cost}
	s.right = &basis{Space: space, name: "right", width: profile.Width, seeds: random.New(goal.Seed, "lanczos")}
	return s
}

func (s *solver) run(ctx context.Context) (report algorithms.Report, err error) {
	if s.Tol == 0 && s.Iters == 0 {
		return report, fault.Inputf("a tolerance of 0 needs a number of iterations")
	}
	if err := s.resume(ctx); err != nil {
		return report, err
	}
	report.ResumedFrom = s.iteration
	for {
		if err := s.step(ctx); err != nil {
			return report, err
		}
		if s.work += s.stepCost(); s.Budget > 0 && s.work > s.Budget {
			return report, ErrTooSmall
		}
		s.depth += float64(s.filter.products()*s.right.width) / float64(s.band)
		if s.size >= s.K { // an iteration is a step that leaves an answer
			s.iteration++
		}
		if s.worthChecking() {
			if report.Outcome, report.Error, err = s.check(ctx); err != nil || report.Outcome != "" {
				report.Iterations = s.iteration
				return report, err
			}
		}
		if err := s.Finish(ctx, s.right.Group, s.iteration, s.watch.estimate, s.state); err != nil {
			return report, err
		}
	}
}

// check solves the projected problem and acts on it. The outcome is empty if the iteration goes on.
func (s *solver) check(ctx context.Context) (outcome algorithms.Outcome, measured float64, err error) {
	r, err := s.project(ctx, s.Goal)
	if err != nil {
		return "", 0, err
	}
	pairs := s.estimate(r)
	last := s.lastIteration()
	if stalled := s.Tol > 0 && s.size == s.capacity && s.watch.stalled(r.values[:s.K]); last || stalled || s.watch.looksConverged(s.Tol) {
		if s.mayHideCopies(pairs) && !last && !stalled {
			return "", 0, s.start(ctx, min(2*s.band, s.wholePanels(s.K)))
		}
		if measured, err = s.measure(ctx, r, pairs); err != nil {
			return "", 0, err
		}
		switch {
		case last && s.Tol > 0 && (s.watch.estimate > s.Tol || s.mayHideCopies(pairs)):
			return algorithms.OutOfIters, measured, nil
		case last:
			return s.Judge(measured, algorithms.OutOfIters), measured, nil
		case measured <= s.Tol || stalled || s.watch.missed(measured):
			return s.Judge(measured, algorithms.Stagnant), measured, nil
		}
	}
	if changed, err := s.refilter(ctx, r, pairs); changed || err != nil || s.size < s.capacity {
		return "", 0, err
	}
	if rival := s.rival(r); rival >= s.keep { // it has to be kept to converge
		r.swap(s.keep-1, rival)
	}
	return "", 0, s.restart(ctx, r, s.keep)
}

func (s *solver) lastIteration() bool { return s.Iters > 0 && s.iteration >= s.Iters && s.size >= s.K }

func (s *solver) wholePanels(columns int) int {
	return (columns + s.right.width - 1) / s.right.width * s.right.width
}

// start begins from a random block with the given number of columns.
func (s *solver) start(ctx context.Context, band int) error {
	if err := s.setBand(band); err != nil {
		return err
	}
	for column := 0; column < band; column += s.right.width {
		s.right.panel(column).Randomize(s.right.nextStream())
	}
	s.watch, s.depth = newWatch(), 0
	return s.reset(ctx, s.capacity)
}

// setBand sizes the basis. Where products cost far more than orthogonalizing, it is large enough that restarts are rare.
func (s *solver) setBand(band int) error {
	s.band, s.keep = band, s.wholePanels(s.K+max(band, s.K/2, 32))
	growth := max(7*s.right.width, 3*band, s.K/2)
	if s.cost > 4*orthogonalizationCost {
		growth = max(2*growth, 2*s.K)
	}
	room := s.right.N
	if s.left != nil {
		room = min(room, s.left.N)
	}
	s.capacity = min(s.keep+s.wholePanels(growth), s.wholePanels(room-band-2*s.right.width))
	if s.keep = min(s.keep, s.capacity-2*band); s.keep < s.K+band {
		return ErrTooSmall
	}
	// Beside the basis there are a few blocks for products, and the answer twice while it is measured.
	cells := float64(s.right.Owned()) * float64(s.capacity+band+4*s.right.width+2*s.K-len(s.right.panels)*s.right.width)
	if s.left != nil {
		cells += float64(s.left.Owned()) * float64(s.capacity+2*s.K-len(s.left.panels)*s.left.width)
	}
	return s.right.Threads.Need("the Krylov basis", cells+6*float64(s.capacity)*float64(s.capacity))
}

// measure forms the Ritz vectors and has their true error measured.
func (s *solver) measure(ctx context.Context, r ritz, pairs []pair) (float64, error) {
	form := func(b *basis, coefficients kernel.Matrix, vectors *partition.Tall) error {
		y, err := s.leading(ctx, coefficients, s.K)
		if vectors.Cols == 0 {
			*vectors = b.New(s.K)
		}
		b.combine(y, *vectors)
		return err
	}
	err := form(s.right, r.right, &s.rightRitz)
	if s.left != nil && err == nil {
		err = form(s.left, r.left, &s.leftRitz)
	}
	if err != nil {
		return math.NaN(), err
	}
	values := make([]float64, s.K)
	for i := range values {
		values[i] = pairs[i].value
	}
	return s.Measure(ctx, s.rightRitz, s.leftRitz, values, s.norm)
}
