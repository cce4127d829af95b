// Package worker is a member of a cluster: it takes part in gossip, and runs one rank of one job at a time.
package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/proto"

	"github.com/manyfold-go/manyfold/collectives/grpcnet"
	"github.com/manyfold-go/manyfold/internal/machine"
	"github.com/manyfold-go/manyfold/internal/network"
	"github.com/manyfold-go/manyfold/internal/version"
	"github.com/manyfold-go/manyfold/internal/wire"
)

// Config describes a worker.
type Config struct {
	Network *network.Network
	Listen  string
	// Advertise is the address for others to use. By default it is the one listened on or,
	// if that is every address, the one that routes to the first other worker.
	Advertise string
	// Threads and Memory bound what a job may use. By default they are what the machine allows.
	Threads, Memory int
	// Alone says that the process does nothing else, so that a job may set the runtime's memory limit and
	// GOMAXPROCS. Spare processors would only make the workers of one machine wake each other's cores.
	Alone bool
	Log   *slog.Logger
}

// Worker is a running worker.
type Worker struct {
	config   Config
	log      *slog.Logger
	self     *wire.Member
	server   *grpc.Server
	hub      *grpcnet.Hub
	members  *membership // nil on a network without gossip
	slot     *slot
	draining atomic.Bool
	tally    tally

	alive    context.Context
	stop     context.CancelFunc
	finished chan struct{} // closed once exitCode is set
	exitCode int
}

// Start listens and serves until Stop.
func Start(config Config) (*Worker, error) {
	streams, packets, err := config.Network.Listen(config.Listen)
	if err != nil {
		return nil, err
	}
	w := &Worker{config: config, self: describe(config), server: config.Network.NewServer(), slot: newSlot(), finished: make(chan struct{})}
	w.log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	w.alive, w.stop = context.WithCancel(context.Background())
	w.hub = grpcnet.NewHub(w.server)
	wire.RegisterWorkerServer(w.server, service{worker: w})
	if packets != nil {
		if w.members, err = newMembership(w, packets); err != nil {
			w.stop()
			return nil, errors.Join(err, streams.Close(), packets.Close())
		}
	}
	go w.serve(streams)
	return w, nil
}

func (w *Worker) serve(streams net.Listener) {
	if err := w.server.Serve(streams); err != nil && w.alive.Err() == nil {
		w.log.Error("the server stopped", "error", err)
	}
}

// describe gives the worker a name that no earlier process at its address had, since gossip ignores a known name at a new place.
func describe(config Config) *wire.Member {
	host, _ := os.Hostname() // the random part is what makes the name unique
	has := machine.Available()
	if config.Threads > 0 {
		has.Threads, has.ThreadPool = config.Threads, ""
	}
	if config.Memory > 0 {
		has.Memory, has.MemoryPool = config.Memory, ""
	}
	return &wire.Member{
		Name: fmt.Sprintf("%.64s-%d-%s", host, os.Getpid(), strings.ToLower(rand.Text()[:4])), Version: version.String(),
		Threads: int32(has.Threads), ThreadPool: has.ThreadPool, Memory: int64(has.Memory), MemoryPool: has.MemoryPool,
	}
}

// Name returns the worker's name in the cluster.
func (w *Worker) Name() string { return w.self.GetName() }

// Address returns the address that the worker listens on, with its actual port.
func (w *Worker) Address() string {
	if w.members == nil {
		return w.config.Listen
	}
	return w.members.bound.String()
}

// Describe returns the worker as a coordinator sees it.
func (w *Worker) Describe() *wire.Member {
	self := proto.CloneOf(w.self)
	self.Address, self.Draining = w.Address(), w.draining.Load()
	return self
}

// Drain leaves the cluster and refuses new jobs, then waits for the running one as long as the context allows.
func (w *Worker) Drain(ctx context.Context) {
	w.draining.Store(true)
	if w.members != nil {
		w.members.leave()
	}
	if release, err := w.slot.take(ctx, "", func() { w.log.Info("draining: waiting for the running job") }); err == nil {
		release()
	}
}

// Finish gives an exit code to the tasks that await this one, and stops once they have it.
func (w *Worker) Finish(code int) {
	w.exitCode = code
	close(w.finished)
	defer time.AfterFunc(2*time.Second, w.server.Stop).Stop()
	w.server.GracefulStop()
	w.Stop()
}

// Stop ends the worker at once.
func (w *Worker) Stop() {
	w.stop()
	w.server.Stop()
	if w.members != nil {
		w.members.stop()
	}
}

// service is the gRPC face of a worker.
type service struct {
	wire.UnimplementedWorkerServer
	worker *Worker
}

func (s service) Members(ctx context.Context, request *wire.MembersRequest) (*wire.MemberList, error) {
	w := s.worker
	list := &wire.MemberList{Self: w.Describe()}
	if caller, ok := peer.FromContext(ctx); ok && w.members != nil && w.members.bound.Addr().IsUnspecified() {
		list.Self.Address = caller.LocalAddr.String()
	}
	if w.members != nil {
		list.Members = w.members.await(ctx, int(request.GetWanted()))
	}
	if len(list.Members) == 0 && !list.Self.Draining {
		list.Members = []*wire.Member{list.Self}
	}
	return list, nil
}

func (s service) Await(_ *wire.Empty, stream grpc.ServerStreamingServer[wire.Exit]) error {
	if err := stream.SendHeader(nil); err != nil {
		return err
	}
	select {
	case <-s.worker.finished:
		return stream.Send(&wire.Exit{Code: int32(s.worker.exitCode)})
	case <-stream.Context().Done():
		return nil
	}
}
