package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/manyfold-go/manyfold/coordinator"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/network"
)

const maxLocalWorkers = 512

// placeFlags say where a job runs.
type placeFlags struct {
	joinFlags
	workers int
	wait    time.Duration
}

// joinFlags name a standing cluster.
type joinFlags struct {
	seeds   []string
	keyFile string
}

func (j *joinFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&j.seeds, "join", nil, "the `HOST:PORT` of a cluster's worker, or of several (default: $MANYFOLD_JOIN)")
	cmd.Flags().StringVar(&j.keyFile, "key-file", "", "the `file` with the cluster key (default: $MANYFOLD_KEY_FILE, else manyfold/key in the user's config folder)")
}

func (j *joinFlags) fillFromEnvironment() {
	if seeds := os.Getenv("MANYFOLD_JOIN"); len(j.seeds) == 0 && seeds != "" {
		j.seeds = strings.Split(seeds, ",")
	}
}

func (j *joinFlags) network(load func(path string) (network.Key, error)) (*network.Network, error) {
	path, err := network.KeyPath(j.keyFile)
	if err != nil {
		return nil, err
	}
	key, err := load(path)
	if err != nil {
		return nil, err
	}
	return network.TCP(key)
}

func (p *placeFlags) add(cmd *cobra.Command) {
	p.joinFlags.add(cmd)
	cmd.Flags().Var(anyCount(&p.workers), "workers", "local worker processes or, with --join, members to wait for (default: one embedded worker, or all members)")
	cmd.Flags().DurationVar(&p.wait, "wait", time.Minute, "how long to wait for workers")
}

// run calls coordinate with the chosen cluster, unless this process is one of a launcher's other tasks.
func (p *placeFlags) run(ctx context.Context, out string, notice func(string), coordinate func(coordinator.Cluster) error) error {
	if p.workers == 0 && len(p.seeds) == 0 {
		task, err := coordinator.DetectTask()
		if err != nil {
			return err
		}
		if task != nil {
			task.KeyFile, task.Out, task.Wait = p.keyFile, out, p.wait
			return runTask(ctx, task, notice, coordinate)
		}
	}
	cluster, err := p.cluster()
	if err != nil {
		return err
	}
	defer cluster.Close()
	return coordinate(cluster)
}

func (p *placeFlags) cluster() (coordinator.Cluster, error) {
	p.fillFromEnvironment()
	switch {
	case len(p.seeds) > 0:
		if wanted := os.Getenv("MANYFOLD_WORKERS"); p.workers == 0 && wanted != "" {
			if err := anyCount(&p.workers).Set(wanted); err != nil {
				return nil, fault.Inputf("MANYFOLD_WORKERS is %q; %w", wanted, err)
			}
		}
		n, err := p.network(awaitKey)
		return &coordinator.Standing{Net: n, Seeds: p.seeds, Workers: p.workers, Wait: p.wait}, err
	case p.workers > maxLocalWorkers:
		return nil, fault.Inputf("--workers starts at most %d local processes; more need a cluster and --join", maxLocalWorkers)
	case p.workers > 0:
		self, err := os.Executable()
		return coordinator.Local(p.workers, self, childName), err
	}
	return coordinator.Embedded(), nil
}

func runTask(ctx context.Context, task *coordinator.Task, notice func(string), coordinate func(coordinator.Cluster) error) error {
	if task.Rank > 0 {
		code, err := task.Follow(ctx)
		if err == nil && code != 0 {
			return &exitError{code: code}
		}
		return err
	}
	cluster, err := task.Lead(ctx, notice)
	if err == nil {
		err = coordinate(cluster)
	}
	// The message goes first: a launcher may kill this task as soon as another exits with an error.
	code := exitCode(err)
	if report(err); code != 0 {
		err = &exitError{code: code}
	}
	task.Finish(code)
	return err
}
