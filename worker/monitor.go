package worker

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc"
	health "google.golang.org/grpc/health/grpc_health_v1"
)

// ServeMetrics serves Prometheus metrics at /metrics and profiles at /debug/pprof/ until the worker stops. An empty address serves nothing.
func (w *Worker) ServeMetrics(address string) error {
	if address == "" {
		return nil
	}
	routes := http.NewServeMux()
	routes.Handle("/metrics", promhttp.HandlerFor(w.metrics(), promhttp.HandlerOpts{}))
	routes.HandleFunc("/debug/pprof/", pprof.Index)
	routes.HandleFunc("/debug/pprof/profile", pprof.Profile)
	routes.HandleFunc("/debug/pprof/trace", pprof.Trace)
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	return w.serveAside("metrics", address, server.Serve, func() { _ = server.Close() })
}

func (w *Worker) metrics() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, read func(totals) float64) {
		options := prometheus.CounterOpts{Namespace: "manyfold", Name: name + "_total", Help: help}
		registry.MustRegister(prometheus.NewCounterFunc(options, func() float64 { return read(w.tally.read()) }))
	}
	gauge := func(name, help string, read func() int) {
		options := prometheus.GaugeOpts{Namespace: "manyfold", Name: name, Help: help}
		registry.MustRegister(prometheus.NewGaugeFunc(options, func() float64 { return float64(read()) }))
	}
	counter("jobs_finished", "Attempts at jobs that this worker finished.", func(t totals) float64 { return float64(t.finished) })
	counter("jobs_failed", "Attempts at jobs that failed or were called off.", func(t totals) float64 { return float64(t.failed) })
	counter("job_seconds", "Time spent on jobs.", func(t totals) float64 { return t.working.Seconds() })
	counter("sent_messages", "Messages sent to other workers.", func(t totals) float64 { return float64(t.messages) })
	counter("sent_bytes", "Bytes sent to other workers, before compression.", func(t totals) float64 { return float64(t.bytes) })
	counter("sent_wire_bytes", "Bytes sent to other workers, after compression.", func(t totals) float64 { return float64(t.wireBytes) })
	gauge("busy", "1 while a job holds this worker.", func() int { return len(w.slot.taken) })
	gauge("members", "Workers that this one knows of.", func() int { return max(1, len(w.members.await(context.Background(), 0))) })
	return registry
}

// ServeHealth answers gRPC health checks until the worker stops. It has a port of
// its own because Kubernetes probes cannot use TLS. An empty address serves nothing.
func (w *Worker) ServeHealth(address string) error {
	if address == "" {
		return nil
	}
	server := grpc.NewServer(grpc.MaxRecvMsgSize(1<<10), grpc.MaxConcurrentStreams(8), grpc.ConnectionTimeout(10*time.Second))
	health.RegisterHealthServer(server, healthService{worker: w})
	return w.serveAside("health checks", address, server.Serve, server.Stop)
}

type healthService struct {
	health.UnimplementedHealthServer
	worker *Worker
}

// Check says that a draining worker is not ready, though to the service "liveness" it is alive.
func (h healthService) Check(_ context.Context, request *health.HealthCheckRequest) (*health.HealthCheckResponse, error) {
	if h.worker.draining.Load() && request.GetService() != "liveness" {
		return &health.HealthCheckResponse{Status: health.HealthCheckResponse_NOT_SERVING}, nil
	}
	return &health.HealthCheckResponse{Status: health.HealthCheckResponse_SERVING}, nil
}

func (w *Worker) serveAside(what, address string, serve func(net.Listener) error, stop func()) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("cannot serve %s: %w", what, err)
	}
	w.log.Info("serving "+what, "at", listener.Addr().String())
	context.AfterFunc(w.alive, stop)
	go func() { _ = serve(listener) }() // it returns only when stopped
	return nil
}
