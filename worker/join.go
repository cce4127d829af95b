package worker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/manyfold-go/manyfold/internal/network"
)

// Join contacts each address of each seed once, and succeeds if any takes this worker in.
func (w *Worker) Join(ctx context.Context, seeds []string) error {
	var failures []error
	joined := false
	for _, seed := range seeds {
		host, port, _ := net.SplitHostPort(network.WithPort(seed))
		addresses, err := net.DefaultResolver.LookupHost(ctx, host)
		failures = append(failures, err)
		for _, address := range addresses {
			err := w.members.join(ctx, net.JoinHostPort(address, port))
			joined, failures = joined || err == nil, append(failures, err)
		}
	}
	if joined {
		return nil
	}
	return errors.Join(failures...)
}

// ErrIncompatible says that a seed will never take this worker in.
var ErrIncompatible = errors.New("cannot join")

func (m *membership) join(ctx context.Context, seed string) error {
	self := m.worker.self
	answer, local, err := m.worker.config.Network.Ask(ctx, seed, 0)
	switch other := answer.GetSelf(); {
	case errors.Is(err, network.ErrWrongKey):
		return fmt.Errorf("%w: %w", ErrIncompatible, err)
	case err != nil:
		return err
	case other.GetVersion() != self.GetVersion():
		return fmt.Errorf("%w: %s at %s runs version %s and this worker runs %s", ErrIncompatible, other.GetName(), seed, other.GetVersion(), self.GetVersion())
	case m.bound.Addr().IsLoopback() && m.worker.config.Advertise == "" && !onThisHost(seed):
		return fmt.Errorf("%w: this worker listens on %s, which %s cannot reach; give --listen another address", ErrIncompatible, m.bound, seed)
	case other.GetName() == self.GetName():
		return nil
	}
	list, err := m.via(local)
	if err == nil {
		_, err = list.Join([]string{seed})
	}
	return err
}

// StayJoined joins as soon as a seed answers, and again now and then, as gossip
// does not heal a partition by itself. It returns only if it can never join, or the context ends.
func (w *Worker) StayJoined(ctx context.Context, seeds []string) error {
	if len(seeds) == 0 {
		<-ctx.Done()
		return nil
	}
	for tries, everJoined := 0, false; ; tries++ {
		err, pause := w.Join(ctx, seeds), 10*time.Second
		switch {
		case err == nil && !everJoined:
			w.log.Info("joined", "seeds", strings.Join(seeds, ","))
			everJoined = true
		case errors.Is(err, ErrIncompatible) && !everJoined:
			return err
		case !everJoined:
			if pause = min(50*time.Millisecond<<min(tries, 6), 2*time.Second); tries%15 == 4 {
				w.log.Warn("no seed answers yet", "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

func onThisHost(address string) bool {
	parsed, err := netip.ParseAddrPort(address)
	return err == nil && (parsed.Addr().IsLoopback() || slices.Contains(network.HostAddresses(), parsed.Addr()))
}
