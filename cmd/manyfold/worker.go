package main

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/manyfold-go/manyfold/internal/network"
	"github.com/manyfold-go/manyfold/worker"
)

const (
	clusterGroup = "clusters"
	childName    = "local-worker"
)

type workerFlags struct {
	joinFlags
	config          worker.Config
	metrics, health string
	logFormat       string
	drain           time.Duration
}

func workerCommand() *cobra.Command {
	var w workerFlags
	cmd := &cobra.Command{
		Use: "worker", GroupID: clusterGroup, Args: cobra.NoArgs,
		Short: "Run a standing worker",
		Long:  "Runs a worker until it is stopped. One that joins nobody creates the cluster key if there is none.",
		Example: `  manyfold worker --listen 0.0.0.0:7946
  manyfold worker --join first-host:7946`,
		RunE: func(cmd *cobra.Command, _ []string) error { return w.run(cmd.Context()) },
	}
	f := cmd.Flags()
	w.add(cmd)
	f.StringVar(&w.config.Listen, "listen", "", "the `HOST:PORT` for gossip and gRPC (default: 127.0.0.1:7946 or, with --join, a free port that the seed can reach)")
	f.StringVar(&w.config.Advertise, "advertise", "", "the `HOST:PORT` that others are to use (default: the address that routes to the seed)")
	f.Var(threadCount(&w.config.Threads), "threads", "threads for a job (default: its share of the cores)")
	f.Var(size{&w.config.Memory}, "memory", "memory for a job (default: its share of what the machine allows)")
	f.StringVar(&w.metrics, "metrics", "", "serve Prometheus metrics and pprof on this `HOST:PORT`, without authentication")
	f.StringVar(&w.health, "health", "", "serve gRPC health checks on this `HOST:PORT`, without TLS")
	f.DurationVar(&w.drain, "drain", 25*time.Second, "how long a running job may go on after SIGTERM")
	choose(cmd, &w.logFormat, "log-format", "the form of the log on standard error", "text", "json")
	return cmd
}

func (f *workerFlags) run(ctx context.Context) (err error) {
	f.fillFromEnvironment()
	config, loadKey := f.config, network.EnsureKey
	if config.Log = slog.New(slog.NewTextHandler(os.Stderr, nil)); f.logFormat == "json" {
		config.Log = slog.New(slog.NewJSONHandler(os.Stderr, nil))
	}
	if len(f.seeds) > 0 {
		loadKey = awaitKey
	}
	if config.Network, err = f.network(loadKey); err != nil {
		return err
	}
	config.Listen, config.Alone = f.listenAddress(), true
	w, err := worker.Start(config)
	if err != nil {
		return err
	}
	defer w.Stop()
	if err := errors.Join(w.ServeMetrics(f.metrics), w.ServeHealth(f.health)); err != nil {
		return err
	}
	config.Log.Info("listening", "name", w.Name(), "address", w.Address())
	if err := w.StayJoined(ctx, f.seeds); err != nil {
		return err
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), f.drain)
	defer cancel()
	w.Drain(draining)
	config.Log.Info("stopped")
	return nil
}

// listenAddress stays on loopback unless the user has named an address, or a seed, beyond it.
func (f *workerFlags) listenAddress() string {
	switch {
	case f.config.Listen != "":
		return network.WithPort(f.config.Listen)
	case len(f.seeds) == 0:
		return network.WithPort("127.0.0.1")
	}
	if seed, err := net.ResolveTCPAddr("tcp", network.WithPort(f.seeds[0])); err == nil && seed.IP.IsLoopback() {
		return net.JoinHostPort(seed.IP.String(), "0")
	}
	return ":0"
}

// awaitKey gives a seed that was started at the same moment time to create the key.
func awaitKey(path string) (key network.Key, err error) {
	for range 20 {
		if key, err = network.ReadKey(path); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	return key, err
}

func childCommand() *cobra.Command {
	return &cobra.Command{Use: childName, Hidden: true, RunE: func(cmd *cobra.Command, _ []string) error {
		signal.Ignore(syscall.SIGINT, syscall.SIGHUP) // these reach the coordinator too, which then ends its workers
		signal.Reset(syscall.SIGTERM)
		return worker.ServeChild(cmd.Context(), os.Stdin, os.Stdout)
	}}
}
