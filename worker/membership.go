package worker

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
	"google.golang.org/protobuf/proto"

	"github.com/manyfold-go/manyfold/internal/network"
	"github.com/manyfold-go/manyfold/internal/wire"
)

// membership is the worker's view of the cluster. Gossip serves discovery only: jobs notice failures sooner by themselves.
type membership struct {
	worker    *Worker
	bound     netip.AddrPort
	transport *gossipTransport

	starting sync.Mutex
	list     *memberlist.Memberlist // nil until the address to advertise is known

	mu      sync.Mutex
	known   map[string]*wire.Member
	changed chan struct{}
}

func newMembership(w *Worker, packets *net.UDPConn) (*membership, error) {
	bound := packets.LocalAddr().(*net.UDPAddr).AddrPort()
	m := &membership{worker: w, bound: netip.AddrPortFrom(bound.Addr().Unmap(), bound.Port()), known: map[string]*wire.Member{}, changed: make(chan struct{})}
	m.transport = newGossipTransport(w.alive, w.config.Network, packets)
	advertised := m.bound
	if given := w.config.Advertise; given != "" {
		if _, _, err := net.SplitHostPort(given); err != nil {
			given = net.JoinHostPort(given, fmt.Sprint(bound.Port()))
		}
		resolved, err := net.ResolveTCPAddr("tcp", given)
		if err != nil {
			return nil, fmt.Errorf("cannot advertise %s: %w", given, err)
		}
		advertised = netip.AddrPortFrom(network.IP(resolved), uint16(resolved.Port))
	}
	if !advertised.Addr().IsValid() || advertised.Addr().IsUnspecified() {
		return m, nil
	}
	_, err := m.start(advertised)
	return m, err
}

// via starts gossip, if it has not started, at the local address of a connection with another worker.
func (m *membership) via(local netip.Addr) (*memberlist.Memberlist, error) {
	if !local.IsValid() || local.IsLoopback() { // a worker that listens everywhere expects other hosts too
		local = network.HostAddresses()[0]
	}
	return m.start(netip.AddrPortFrom(local, m.bound.Port()))
}

func (m *membership) start(advertised netip.AddrPort) (_ *memberlist.Memberlist, err error) {
	m.starting.Lock()
	defer m.starting.Unlock()
	if err := m.worker.alive.Err(); m.list != nil || err != nil {
		return m.list, err
	}
	m.transport.advertised = advertised
	config := memberlist.DefaultLANConfig()
	config.Name, config.Transport, config.SecretKey = m.worker.Name(), m.transport, m.worker.config.Network.Key.Gossip()
	config.Delegate, config.Events = description{m.worker.self}, m
	config.Logger = slog.NewLogLogger(m.worker.log.Handler(), slog.LevelDebug)
	m.list, err = memberlist.Create(config)
	return m.list, err
}

// await returns the members by name, once there are as many as wanted or a second has passed.
func (m *membership) await(ctx context.Context, wanted int) []*wire.Member {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for {
		m.mu.Lock()
		members, changed := slices.Collect(maps.Values(m.known)), m.changed
		m.mu.Unlock()
		if max(1, len(members)) >= wanted || ctx.Err() != nil {
			slices.SortFunc(members, func(a, b *wire.Member) int { return strings.Compare(a.GetName(), b.GetName()) })
			return members
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// The three notifications run under memberlist's lock, so they only copy.

func (m *membership) NotifyJoin(node *memberlist.Node)   { m.record(node, true) }
func (m *membership) NotifyUpdate(node *memberlist.Node) { m.record(node, true) }
func (m *membership) NotifyLeave(node *memberlist.Node)  { m.record(node, false) }

func (m *membership) record(node *memberlist.Node, present bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.known, node.Name)
	if member := (&wire.Member{}); present && proto.Unmarshal(node.Meta, member) == nil {
		member.Address = node.Address()
		m.known[node.Name] = member
	}
	m.worker.log.Info("membership changed", "member", node.Name, "present", present, "members", len(m.known))
	close(m.changed)
	m.changed = make(chan struct{})
}

func (m *membership) leave() {
	m.starting.Lock()
	defer m.starting.Unlock()
	if m.list != nil && m.worker.alive.Err() == nil {
		_ = m.list.Leave(time.Second) // the others find out anyway
	}
}

func (m *membership) stop() {
	m.starting.Lock()
	defer m.starting.Unlock()
	if m.list != nil {
		_ = m.list.Shutdown() // never fails
	}
	_ = m.transport.Shutdown()
}

// description gives memberlist this worker's details to spread.
type description struct{ self *wire.Member }

func (d description) NodeMeta(int) []byte {
	meta, _ := proto.Marshal(d.self) // fails only on a host name that is not UTF-8
	return meta
}

func (description) NotifyMsg([]byte)                {}
func (description) GetBroadcasts(int, int) [][]byte { return nil }
func (description) LocalState(bool) []byte          { return nil }
func (description) MergeRemoteState([]byte, bool)   {}
