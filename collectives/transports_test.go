package collectives_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	. "github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/collectives/grpcnet"
)

// cluster is a set of connected transports, and a way to make one vanish without a word.
type cluster struct {
	transports []Transport
	kill       func(rank int)
}

type connector func(t testing.TB, size int) cluster

func inProcess(_ testing.TB, size int) cluster {
	transports := InProcess(size)
	return cluster{transports, func(rank int) { transports[rank].Abort(os.ErrProcessDone) }}
}

func overGRPC(network string) connector {
	return func(t testing.TB, size int) cluster {
		folder, err := os.MkdirTemp("", "mesh")
		must(t, err)
		t.Cleanup(func() { _ = os.RemoveAll(folder) })
		var c cluster
		servers, targets := make([]*grpc.Server, size), make([]string, size)
		dial := func(rank int) (*grpc.ClientConn, error) {
			return grpc.NewClient(targets[rank], append(grpcnet.DialOptions(), grpc.WithTransportCredentials(insecure.NewCredentials()))...)
		}
		for rank := range size {
			address, scheme := "127.0.0.1:0", "passthrough:///"
			if network == "unix" {
				address, scheme = filepath.Join(folder, fmt.Sprint(rank)), "unix://"
			}
			listener, err := net.Listen(network, address)
			must(t, err)
			servers[rank], targets[rank] = grpc.NewServer(grpcnet.ServerOptions()...), scheme+listener.Addr().String()
			transport, err := grpcnet.NewHub(servers[rank]).Open("test", rank, size, dial)
			must(t, err)
			go func() { _ = servers[rank].Serve(listener) }()
			t.Cleanup(servers[rank].Stop)
			t.Cleanup(transport.Close)
			c.transports = append(c.transports, transport)
		}
		c.kill = func(rank int) {
			servers[rank].Stop()
			c.transports[rank].(*grpcnet.Transport).Close()
		}
		return c
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run gives each rank the same context, so that one rank's error reaches the others through the transport alone.
func (c cluster) run(ctx context.Context, compression Compression, program func(ctx context.Context, c *Comm) error) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	var group errgroup.Group
	for _, t := range c.transports {
		group.Go(func() error { return program(ctx, New(t, compression)) })
	}
	return group.Wait()
}

func eachTransport(t *testing.T, test func(t *testing.T, connect connector)) {
	t.Run("in-process", func(t *testing.T) { test(t, inProcess) })
	t.Run("grpc", func(t *testing.T) { test(t, overGRPC("tcp")) })
}

// everywhere runs a program on each transport and on several numbers of ranks.
func everywhere(t *testing.T, program func(ctx context.Context, c *Comm) error) {
	eachTransport(t, func(t *testing.T, connect connector) {
		for _, size := range []int{1, 2, 3, 4, 5, 7, 11} {
			if err := connect(t, size).run(t.Context(), Compression(size%3), program); err != nil {
				t.Fatalf("%d ranks: %v", size, err)
			}
		}
	})
}
