package job

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/internal/file"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/store"
	"github.com/manyfold-go/manyfold/partition"
)

// Env is what a worker provides to one rank of a job.
type Env struct {
	Name     string
	Group    partition.Group
	Inputs   []*file.File
	Output   store.Writer
	States   StateStore
	Progress func(Progress)
}

// run is one rank's job in progress.
type run struct {
	Env
	Spec
	result      Result
	data        *partition.Data
	checkpoints *checkpoints

	seconds    Seconds
	phase      *float64
	phaseStart time.Time
}

// Run is one rank of a job. Every rank of the group calls it with the same spec.
func Run(ctx context.Context, env Env, spec Spec) (Result, error) {
	entry, known := entries[spec.Command]
	if !known {
		return Result{}, fmt.Errorf("there is no command %q", spec.Command)
	}
	r := &run{Env: env, Spec: spec, data: &partition.Data{}}
	r.enter(Loading)
	var err error
	if r.checkpoints, err = newCheckpoints(env.States, env.Group); err != nil {
		return Result{}, err
	}
	if err := entry(ctx, r); err != nil {
		return Result{}, err
	}
	r.stopClock()
	stats := env.Group.Comm.Stats()
	r.seconds.Communicate, r.seconds.Checkpoint = stats.Time.Seconds(), r.checkpoints.spent.Seconds()
	if !env.Group.Leads() {
		r.result = Result{}
	}
	r.result.Ranks = []Rank{{
		Name: env.Name, Threads: env.Group.Threads.Size(), Entries: r.data.OwnEntries, Kernels: kernel.Name(), Seconds: r.seconds,
		Traffic: Traffic{Messages: stats.Messages, Bytes: stats.Bytes, WireBytes: stats.WireBytes},
	}}
	return r.result, nil
}

func (r *run) enter(phase string) {
	r.stopClock()
	r.phase = map[string]*float64{Loading: &r.seconds.Load, Computing: &r.seconds.Compute, Writing: &r.seconds.Write}[phase]
	r.Progress(Progress{Phase: phase, Error: math.NaN(), Fraction: math.NaN()})
}

func (r *run) stopClock() {
	if r.phase != nil {
		*r.phase += time.Since(r.phaseStart).Seconds()
	}
	r.phaseStart = time.Now()
}

// settings returns the options of an iterative method, and starts the clock for its checkpoints.
func (r *run) settings() algorithms.Settings {
	o := r.Options
	r.checkpoints.start = time.Now()
	return algorithms.Settings{Tol: o.Tol, Iters: o.Iters, Seed: o.Seed, Checkpoints: r.checkpoints, Progress: func(iteration int, err float64) {
		fraction := math.Log(err) / math.Log(o.Tol) // errors fall about geometrically
		if o.Tol == 0 {
			fraction = float64(iteration) / float64(o.Iters)
		}
		r.Progress(Progress{Phase: Computing, Iteration: iteration, Error: err, Fraction: min(max(fraction, 0), 1)})
	}}
}

// finish records how the method ended, and writes its arrays.
func (r *run) finish(ctx context.Context, report algorithms.Report, arrays ...array) error {
	result := &r.result
	result.Method, result.Stopped, result.Iterations, result.ResumedFrom = report.Method, report.Outcome, report.Iterations, report.ResumedFrom
	if result.Error = report.Error; math.IsNaN(report.Error) {
		return fmt.Errorf("the %s method broke down: its error is not a number", report.Method)
	}
	result.Error = min(result.Error, math.MaxFloat64) // JSON has no infinity
	if report.Outcome != algorithms.Unchecked {
		result.Converged = new(report.Outcome == algorithms.Converged)
	}
	r.enter(Writing)
	dropped, labels, err := r.writeNames(ctx)
	if err != nil {
		return err
	}
	result.Labels = map[string][2]string{}
	for _, a := range append(arrays, dropped...) {
		if err := a.write(r.Output, r.Group); err != nil {
			return err
		}
		result.Files, result.Labels[a.file()] = append(result.Files, a.file()), [2]string{labels[a.axes[0]], labels[a.axes[1]]}
	}
	return nil
}
