// Package cp fits canonical polyadic models by alternating least squares, on a
// grid of ranks as in Ballard, Hayashi and Kannan (2018) and Smith and Karypis (2016).
package cp

import (
	"cmp"
	"context"
	"math"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/partition"
)

const (
	// DefaultIters bounds the sweeps unless the settings do.
	DefaultIters = 1000
	// MaxRank keeps the Gram matrices, which every rank holds, within reason.
	MaxRank = 10_000
	// roundingOfLoss is how well the loss can be known, as it is a difference of terms near 1.
	roundingOfLoss = 1e-14
)

// Options choose the model. The tolerance is on the change in fit over a sweep.
type Options struct {
	algorithms.Settings
	Rank int
}

// Check refuses options that make no sense.
func (o Options) Check() error {
	if o.Rank < 1 || o.Rank > MaxRank {
		return fault.Inputf("the rank must be from 1 to %d, not %d", MaxRank, o.Rank)
	}
	return o.Settings.Check()
}

// Result is the model M = Σ Weights[r] · Factors[0][:, r] ∘ Factors[1][:, r] ∘ …, with unit
// columns and the largest weight first. The error is the last change in Fit = 1 − ‖X − M‖/‖X‖.
type Result struct {
	Weights []float64
	Factors []partition.Tall
	Fit     float64
	algorithms.Report
}

// ALS fits a model from a random start. Only factor rows and Gram matrices move between ranks.
func ALS(ctx context.Context, x *partition.Tensor, o Options) (Result, error) {
	if err := o.Check(); err != nil {
		return Result{}, err
	}
	m, err := newModel(ctx, x, o)
	if err != nil {
		return Result{}, err
	}
	report := algorithms.Report{Method: "als", Outcome: o.Judge(math.Inf(1), algorithms.OutOfIters), ResumedFrom: m.sweeps}
	for limit := cmp.Or(o.Iters, DefaultIters); ; {
		before := m.loss
		if err := m.sweep(ctx); err != nil {
			return Result{}, err
		}
		report.Error, report.Iterations = math.Abs(math.Sqrt(before)-math.Sqrt(m.loss)), m.sweeps
		if o.Tol > 0 && m.sweeps > 1 && (report.Error <= o.Tol || math.Abs(before-m.loss) <= roundingOfLoss) {
			report.Outcome = algorithms.Converged
		}
		if report.Outcome == algorithms.Converged || m.sweeps >= limit {
			return m.result(ctx, report)
		}
		if err := o.Finish(ctx, x.Group, m.sweeps, report.Error, m.state); err != nil {
			return Result{}, err
		}
	}
}

// sweep updates every mode once. It first tries a step further along the last
// sweep's direction. The first mode's update reveals the loss at no extra cost,
// and if that rose the step is taken back, so the loss never rises.
func (m *model) sweep(ctx context.Context) error {
	before := m.loss
	stepped, err := m.extrapolate(ctx)
	if err == nil {
		err = m.update(ctx, 0)
	}
	if stepped && err == nil {
		if m.loss <= before+roundingOfLoss {
			m.encourage()
		} else if err = m.retreat(ctx); err == nil {
			err = m.update(ctx, 0)
		}
	}
	for mode := 1; mode < len(m.Shape) && err == nil; mode++ {
		err = m.update(ctx, mode)
	}
	m.sweeps++
	return err
}
