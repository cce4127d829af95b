package coordinator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/manyfold-go/manyfold/internal/network"
	"github.com/manyfold-go/manyfold/internal/version"
	"github.com/manyfold-go/manyfold/internal/wire"
	"github.com/manyfold-go/manyfold/worker"
)

// Cluster is where a job runs. All kinds are reached through the same gRPC service.
type Cluster interface {
	Network() *network.Network
	// Members starts or finds the workers, and returns them in order of name.
	Members(ctx context.Context, notice func(string)) ([]*wire.Member, error)
	// Close stops any workers that the cluster started.
	Close()
}

type embedded struct {
	network *network.Network
	worker  *worker.Worker
}

// Embedded is one worker inside this process. It opens no socket.
func Embedded() Cluster { return &embedded{network: network.InProcess()} }

func (e *embedded) Network() *network.Network { return e.network }

func (e *embedded) Members(_ context.Context, _ func(string)) (_ []*wire.Member, err error) {
	if e.worker, err = worker.Start(worker.Config{Network: e.network, Listen: "embedded", Alone: true}); err != nil {
		return nil, err
	}
	return []*wire.Member{e.worker.Describe()}, nil
}

func (e *embedded) Close() {
	if e.worker != nil {
		e.worker.Stop()
	}
}

// Standing is a cluster of workers that others have started.
type Standing struct {
	Net   *network.Network
	Seeds []string
	// Workers is how many to wait for and use. With 0, a job takes all that it finds.
	Workers int
	Wait    time.Duration
}

// seedPatience covers a seed that was started a moment ago.
const seedPatience = 3 * time.Second

func (s *Standing) Network() *network.Network { return s.Net }
func (s *Standing) Close()                    {}

func (s *Standing) Members(ctx context.Context, notice func(string)) ([]*wire.Member, error) {
	began, told := time.Now(), false
	for {
		members, err := discover(ctx, s.Net, s.Seeds, s.Workers)
		if s.Workers > 0 && len(members) >= s.Workers { // gossip lists the dead for a few seconds more
			members, err = answering(ctx, s.Net, members)
		}
		limit := s.Wait
		if s.Workers == 0 {
			limit = min(limit, seedPatience)
		}
		switch waited := time.Since(began); {
		case len(members) >= max(1, s.Workers):
			if s.Workers > 0 {
				members = members[:s.Workers]
			}
			return members, nil
		case errors.Is(err, network.ErrWrongKey), errors.Is(err, errOtherVersion), waited > limit && len(members) == 0 && err != nil:
			return nil, err
		case waited > limit:
			return nil, errors.Join(fmt.Errorf("found %d of %d workers in %v; start more, or raise --wait", len(members), max(1, s.Workers), limit), err)
		case waited > time.Second && s.Workers > 0 && !told:
			notice(fmt.Sprintf("waiting for workers: %d of %d so far", len(members), s.Workers))
			told = true
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

var errOtherVersion = errors.New("all must run the same version")

// discover joins what the seeds know, asking no more of them than it needs.
func discover(ctx context.Context, n *network.Network, seeds []string, wanted int) ([]*wire.Member, error) {
	found := map[string]*wire.Member{}
	var failures []error
	for _, seed := range seeds {
		list, _, err := n.Ask(ctx, network.WithPort(seed), wanted)
		failures = append(failures, err)
		for _, m := range list.GetMembers() {
			if m.GetVersion() != version.String() {
				return nil, fmt.Errorf("worker %s runs version %s and this program is %s; %w", label(m), m.GetVersion(), version.String(), errOtherVersion)
			}
			found[m.GetName()] = m
		}
		if len(found) >= max(1, wanted) {
			break
		}
	}
	byName := func(a, b *wire.Member) int { return strings.Compare(a.GetName(), b.GetName()) }
	return slices.SortedFunc(maps.Values(found), byName), errors.Join(failures...)
}

// answering returns the members that are still there, and why the others are not.
func answering(ctx context.Context, n *network.Network, members []*wire.Member) (alive []*wire.Member, err error) {
	var asking sync.WaitGroup
	failures := make([]error, len(members))
	for i, m := range members {
		asking.Go(func() {
			list, _, err := n.Ask(ctx, m.GetAddress(), 0)
			if err != nil || list.GetSelf().GetName() != m.GetName() || list.GetSelf().GetDraining() {
				failures[i] = fmt.Errorf("worker %s does not answer", label(m))
			}
		})
	}
	asking.Wait()
	for i, m := range members {
		if failures[i] == nil {
			alive = append(alive, m)
		}
	}
	return alive, errors.Join(failures...)
}
