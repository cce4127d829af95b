// Package grpcnet carries collectives over gRPC streams.
//
// Each process registers a Hub with its gRPC server and opens a Transport on it
// for each session. Two ranks connect when they first need each other. Each
// then reads from a stream that the other serves, so a peer's failure arrives
// in order, after the frames that it had sent.
package grpcnet

import (
	"context"
	"fmt"
	"strconv"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

const (
	serviceName = "manyfold.Mesh"
	sessionKey  = "mesh-session"
	rankKey     = "mesh-rank"
)

// Hub hands incoming streams to the open transports of this process.
type Hub struct {
	sessions sync.Map // of *Transport, by name
}

// Dialer returns a connection to the server of a rank's hub. The transport closes it.
type Dialer func(rank int) (*grpc.ClientConn, error)

// NewHub registers a hub with a server that has not started yet.
func NewHub(server grpc.ServiceRegistrar) *Hub {
	h := &Hub{}
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: serviceName,
		Streams: []grpc.StreamDesc{
			{StreamName: "Frames", ServerStreams: true, Handler: func(_ any, s grpc.ServerStream) error { return h.serveFrames(s) }},
			{StreamName: "Probe", ClientStreams: true, Handler: func(_ any, s grpc.ServerStream) error { return serveProbe(s) }},
		},
	}, nil)
	return h
}

// Open makes this process the given rank of a session. Every rank must have
// opened the session before any of them communicates.
func (h *Hub) Open(session string, rank, size int, dial Dialer) (*Transport, error) {
	if rank < 0 || rank >= size {
		return nil, fmt.Errorf("grpcnet: there is no rank %d among %d", rank, size)
	}
	t := &Transport{hub: h, session: session, rank: rank, dial: dial, links: make([]link, size)}
	t.alive, t.abort = context.WithCancelCause(context.Background())
	for i := range t.links {
		t.links[i].attached = make(chan struct{})
	}
	if _, taken := h.sessions.LoadOrStore(session, t); taken {
		return nil, fmt.Errorf("grpcnet: session %q is already open", session)
	}
	return t, nil
}

func (h *Hub) serveFrames(stream grpc.ServerStream) error {
	field := func(key string) string {
		return append(metadata.ValueFromIncomingContext(stream.Context(), key), "")[0]
	}
	open, ok := h.sessions.Load(field(sessionKey))
	if !ok {
		return status.Error(codes.NotFound, "it is not in this session")
	}
	t := open.(*Transport)
	peer, err := strconv.Atoi(field(rankKey))
	if err != nil || peer < 0 || peer >= t.Size() {
		return status.Errorf(codes.InvalidArgument, "bad rank %q", field(rankKey))
	}
	return t.serve(peer, stream)
}
