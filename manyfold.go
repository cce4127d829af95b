// Package manyfold factors gonum matrices, sparse matrices and tensors on all of a machine's cores.
//
// These are the same algorithms that the manyfold command runs across machines.
// To call them from a distributed program of your own, see the packages
// collectives, partition and those under algorithms.
package manyfold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/machine"
	"github.com/manyfold-go/manyfold/partition"
)

// NoTolerance, as Options.Tol, runs exactly Options.Iters iterations.
const NoTolerance = -1

// ErrNotConverged is returned, along with the results so far, if the tolerance was not met.
var ErrNotConverged = errors.New("manyfold: not converged")

// Options apply to every factorization. The zero value gives the defaults.
type Options struct {
	// Tol is 1e-6 unless set. For SVD and Eig, each residual norm is at most
	// max(Tol·|value|, 1e-12·‖A‖₂). For CP, it bounds the change in fit over a sweep.
	Tol float64
	// Iters limits the iterations: to 1,000 for CP unless set, and otherwise not at all.
	Iters int
	Seed  uint64
	// Workers divides the data among that many ranks in this process. One, the default, is the fastest.
	Workers int
	// Threads is for each worker. By default they share the cores.
	Threads int
	// Progress, if set, is called after each iteration with the error so far, which may be NaN.
	Progress func(iteration int, err float64)
}

// Report says which method ran, why it stopped, and the error that it measured.
type Report = algorithms.Report

// run calls one rank's program on every worker. Only rank 0's settings report progress.
func (o Options) run(ctx context.Context, program func(context.Context, partition.Group, algorithms.Settings) error) error {
	if o.Workers < 0 || o.Threads < 0 {
		return fault.Inputf("manyfold: there cannot be %d workers with %d threads", o.Workers, o.Threads)
	}
	workers := max(1, o.Workers)
	threads := cmp.Or(o.Threads, max(1, runtime.GOMAXPROCS(0)/workers))
	return collectives.Run(ctx, workers, func(ctx context.Context, comm *collectives.Comm) error {
		g, err := partition.NewGroup(ctx, comm, threads)
		if err != nil {
			return err
		}
		g.Threads.Memory = memoryLimit()
		settings := algorithms.Settings{Tol: cmp.Or(o.Tol, algorithms.DefaultTol), Iters: o.Iters, Seed: o.Seed}
		if o.Tol == NoTolerance {
			settings.Tol = 0
		}
		if g.Leads() {
			settings.Progress = o.Progress
		}
		if err := program(ctx, g, settings); !errors.Is(err, fault.ErrElsewhere) {
			return err
		}
		return nil
	})
}

var memoryLimit = sync.OnceValue(func() int { return machine.Available().Memory })

// verdict returns the error of a run, or else that of its outcome.
func verdict(report Report, err error) error {
	if err == nil && report.Outcome.Failed() {
		return fmt.Errorf("%w: the error is %.2g after %d iterations (%s)", ErrNotConverged, report.Error, report.Iterations, report.Outcome)
	}
	return err
}
