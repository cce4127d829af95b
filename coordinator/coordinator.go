// Package coordinator runs a job on a cluster: it fixes the members, starts them
// together, watches them, starts again on the survivors, and publishes the result.
//
// The coordinator only dials out. It is not a member, and is never on the path of a collective.
package coordinator

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/job"
	"github.com/manyfold-go/manyfold/internal/store"
	"github.com/manyfold-go/manyfold/internal/version"
	"github.com/manyfold-go/manyfold/internal/wire"
)

// MaxRestarts bounds how often a job starts again after a failure.
const MaxRestarts = 8

// Job is a spec, and how to run it.
type Job struct {
	job.Spec
	Out           string
	Force, Resume bool
	// Threads and Memory are for each worker. By default, workers share what their machines have.
	Threads, Memory int

	Progress func(job.Progress)
	Notice   func(message string)
}

// coordination is a job under way.
type coordination struct {
	Job
	id          string
	cluster     Cluster
	inputs      *inputs
	output      *store.Output
	checkpoints *checkpoints
	began       time.Time
	noted       bool // the notes about the input have been passed on
}

// Run runs a job to its end. If it returns no error, the result is in place.
func Run(ctx context.Context, cluster Cluster, j Job) (result job.Result, err error) {
	c := &coordination{Job: j, id: strings.ToLower(rand.Text()[:12]), cluster: cluster, began: time.Now()}
	if c.inputs, err = openInputs(j.Input); err != nil {
		return result, err
	}
	defer c.inputs.close()
	if c.output, err = store.NewOutput(j.Out, j.Force); err != nil {
		return result, err
	}
	defer c.output.Close()
	if c.checkpoints, err = openCheckpoints(c); err != nil {
		return result, err
	}
	defer c.checkpoints.close()

	members, err := cluster.Members(ctx, j.Notice)
	if err != nil {
		return result, err
	}
	result, folder, err := c.persevere(ctx, members)
	if changed := c.inputs.unchanged(); changed != nil && ctx.Err() == nil {
		return result, changed
	}
	if err == nil {
		err = c.publish(ctx, &result, folder)
	}
	return result, err
}

// persevere makes attempts until one ends in a way that another would not change.
func (c *coordination) persevere(ctx context.Context, members []*wire.Member) (job.Result, *store.Dir, error) {
	restarts, brokenLinks := 0, 0
	for epoch := 0; ; epoch++ {
		a := &attempt{coordination: c, members: members, session: fmt.Sprintf("%s-%d", c.id, epoch)}
		result, err := a.run(ctx)
		result.Restarts = restarts
		lost, isLost := errors.AsType[*lostError](err)
		_, isLink := errors.AsType[*linkError](err)
		switch {
		case ctx.Err() != nil:
			return result, nil, context.Cause(ctx)
		case isLost:
			members = slices.DeleteFunc(slices.Clone(members), func(m *wire.Member) bool { return m == lost.member })
		case isLink && brokenLinks == 0:
			brokenLinks++
		case fault.IsMemory(err) && epoch > 0:
			return result, nil, fmt.Errorf("the %d surviving workers cannot hold the job: %s", len(members), err.Error())
		default:
			return result, a.folder, err
		}
		if !a.started.IsZero() {
			restarts++
		}
		switch {
		case len(members) == 0:
			return result, nil, fmt.Errorf("%w; no workers are left", err)
		case restarts > MaxRestarts:
			return result, nil, fmt.Errorf("%w; giving up after %d restarts", err, MaxRestarts)
		}
		c.Notice(fmt.Sprintf("%v; going on with %d workers", err, len(members)))
	}
}

func (c *coordination) publish(ctx context.Context, result *job.Result, folder *store.Dir) (err error) {
	began := time.Now()
	for i := 0; c.CSV && i < len(result.Files); i++ {
		if result.Files[i], err = folder.ToCSV(ctx, result.Files[i], result.Labels[result.Files[i]]); err != nil {
			return err
		}
	}
	if err := folder.RemoveNames(); err != nil {
		return err
	}
	result.Labels = nil
	result.Format, result.Version, result.Command, result.Options = store.Format, version.String(), c.Command, c.Options
	result.Seconds.Write += time.Since(began).Seconds()
	result.Seconds.Total = time.Since(c.began).Seconds()
	text, err := json.MarshalIndent(result, "", "  ")
	if err == nil {
		err = c.output.Publish(folder, append(text, '\n'))
	}
	c.checkpoints.obsolete = err == nil
	return err
}
