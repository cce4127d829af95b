package grpcnet

import (
	"context"
	"math"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	"github.com/manyfold-go/manyfold/collectives"
)

const probeFrames, probeRounds = 2, 4

// Bandwidth times a few frames to a peer on TCP. The peer's server answers, so
// the figure does not depend on when its rank gets round to receiving.
func (t *Transport) Bandwidth(ctx context.Context, to int) float64 {
	l, err := t.ready(to)
	if err != nil {
		return math.Inf(1) // the send that follows reports it
	}
	if remote, ok := peer.FromContext(l.out.Context()); !ok || remote.Addr.Network() != "tcp" {
		return math.Inf(1)
	}
	payload, best := make([]byte, collectives.MaxFrame), 0.0
	for round := range probeRounds {
		start := time.Now()
		if probe(ctx, l.conn, payload) != nil {
			return math.Inf(1)
		}
		if round > 0 { // the first round uses up any burst that a shaped link allows
			best = max(best, probeFrames*collectives.MaxFrame/time.Since(start).Seconds())
		}
	}
	return best
}

func probe(ctx context.Context, conn *grpc.ClientConn, payload []byte) error {
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, "/"+serviceName+"/Probe", frameCall...)
	for i := 0; i < probeFrames && err == nil; i++ {
		err = stream.SendMsg(&frame{payload: payload})
	}
	if err != nil {
		return err
	}
	return stream.RecvMsg(&frame{})
}

func serveProbe(stream grpc.ServerStream) error {
	for range probeFrames {
		if err := stream.RecvMsg(&frame{}); err != nil {
			return err
		}
	}
	return stream.SendMsg(&frame{})
}
