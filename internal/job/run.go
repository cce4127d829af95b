package job

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/source"
	"github.com/manyfold-go/manyfold/internal/store"
	"github.com/manyfold-go/manyfold/partition"
)

// Env is what a worker provides to one rank of a job.
type Env struct {
	Name     string
	Group    partition.Group
	Open     source.Opener
	Output   store.Writer
	States   StateStore
	Progress func(Progress)
}

// run is one rank's job in progress.
type run struct {
	Env
	Spec
	result      Result
	entries int // of the input, on this rank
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
	r := &run{Env: env, Spec: spec}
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
		Name: env.Name, Threads: env.Group.Threads.Size(), Entries: r.entries, Kernels: kernel.Name(), Seconds: r.seconds,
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

func (r *run) loadMatrix(ctx context.Context, o partition.Orientation) (*partition.Matrix, error) {
	input, err := source.Open(r.Input, r.Open, r.Options.Options)
	if err != nil {
		return nil, err
	}
	a, err := partition.LoadMatrix(ctx, r.Group, input, o)
	if err != nil {
		return nil, err
	}
	rows, cols := a.Dims()
	if a.Transposed {
		rows, cols = cols, rows
	}
	r.result.Input = Input{Name: r.Input, Shape: []int{rows, cols}, Sparse: a.Sparse, Entries: a.Entries}
	r.entries = a.OwnEntries
	r.enter(Computing)
	return a, nil
}

func (r *run) loadTensor(ctx context.Context) (*partition.Tensor, error) {
	input, err := source.Open(r.Input, r.Open, r.Options.Options)
	if err != nil {
		return nil, err
	}
	x, err := partition.LoadTensor(ctx, r.Group, input, r.Options.Rank)
	if err != nil {
		return nil, err
	}
	r.result.Input = Input{Name: r.Input, Shape: x.Shape, Sparse: x.Sparse, Entries: x.Entries}
	r.entries = x.OwnEntries
	r.enter(Computing)
	return x, nil
}

// finish records how the method ended, and writes its arrays.
func (r *run) finish(report algorithms.Report, arrays ...array) error {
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
	for _, a := range arrays {
		if err := a.write(r.Output, r.Group); err != nil {
			return err
		}
		result.Files = append(result.Files, a.file())
	}
	return nil
}
