package worker_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/manyfold-go/manyfold/coordinator"
	"github.com/manyfold-go/manyfold/internal/job"
	"github.com/manyfold-go/manyfold/internal/network"
	"github.com/manyfold-go/manyfold/worker"
)

func TestAPanicInOneJobSparesTheWorkers(t *testing.T) {
	n, err := network.TCP(network.NewKey())
	if err != nil {
		t.Fatal(err)
	}
	cluster := &coordinator.Standing{Net: n, Workers: 3, Wait: time.Minute}
	for range cluster.Workers {
		w, err := worker.Start(worker.Config{Network: n, Listen: "127.0.0.1:0", Threads: 2})
		if err != nil {
			t.Fatal(err)
		}
		defer w.Stop()
		cluster.Seeds = append(cluster.Seeds, w.Address())
		if err := w.Join(t.Context(), cluster.Seeds[:1]); err != nil {
			t.Fatal(err)
		}
	}
	*worker.RunJob = func(ctx context.Context, env job.Env, spec job.Spec) (job.Result, error) {
		env.Group.Threads.Run(2, func(thread int) {
			if env.Group.Comm.Rank() == 1 && uint64(thread+1) == spec.Options.Seed {
				panic("out of luck")
			}
		})
		return job.Run(ctx, env, spec)
	}
	for _, seed := range []uint64{1, 0, 2, 0} { // a panic on the rank's own thread, none, one on a helper, none
		result, err := coordinator.Run(t.Context(), cluster, coordinator.Job{
			Spec: job.Spec{Command: "eig", Input: "gen:mesh:20x20", Options: job.Options{Rank: 2, Tol: 1e-6, Seed: seed}},
			Out:  filepath.Join(t.TempDir(), "out"), Progress: func(job.Progress) {}, Notice: func(string) {},
		})
		if seed > 0 && (err == nil || !strings.Contains(err.Error(), "out of luck")) || seed == 0 && (err != nil || result.Workers != 3) {
			t.Errorf("seed %d: %v on %d workers", seed, err, result.Workers)
		}
	}
}
