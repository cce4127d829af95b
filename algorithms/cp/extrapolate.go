package cp

import (
	"context"

	"github.com/manyfold-go/manyfold/internal/kernel"
)

// The step grows while it succeeds and shrinks when it fails, after Ang, Cohen, Gillis and Hien (2021).
const (
	firstStep   = 0.4
	plainSweeps = 3 // the first sweeps' directions say little
)

// extrapolate moves every factor but the first further along its change over the last sweep.
func (m *model) extrapolate(ctx context.Context) (stepped bool, err error) {
	stepped = m.sweeps >= plainSweeps
	for mode := 1; mode < len(m.Shape); mode++ {
		factor, earlier := m.factors.Owned(mode), m.earlier[mode]
		m.Threads.EachPanel(factor.Rows, factor.Cols, func(thread, lo, hi int) {
			now, before := factor.RowRange(lo, hi), earlier.RowRange(lo, hi)
			kept := kernel.Reuse(&m.Threads.Scratch[thread].Panel, now.Rows, now.Cols)
			if kept.CopyFrom(now); stepped {
				kernel.Combine(now.Data, -m.step, before.Data, 1+m.step)
			}
			before.CopyFrom(kept)
		})
	}
	if !stepped {
		return false, nil
	}
	return true, m.publishOthers(ctx)
}

func (m *model) encourage() { m.step, m.maxStep = min(m.maxStep, 1.15*m.step), min(1, 1.05*m.maxStep) }

// retreat takes the last extrapolation back.
func (m *model) retreat(ctx context.Context) error {
	m.step, m.maxStep = m.step/2, m.step
	for mode := 1; mode < len(m.Shape); mode++ {
		m.Threads.Copy(m.factors.Owned(mode).Block, m.earlier[mode].Block)
	}
	return m.publishOthers(ctx)
}
