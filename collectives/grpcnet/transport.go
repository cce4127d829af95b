package grpcnet

import (
	"context"
	"errors"
	"io"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/manyfold-go/manyfold/collectives"
)

// dialBackLimit covers a peer that fails between accepting our stream and opening its own.
const dialBackLimit = 20 * time.Second

var errFinished = errors.New("it has finished")

// Transport is a collectives.Transport over gRPC.
type Transport struct {
	hub     *Hub
	session string
	rank    int
	dial    Dialer
	links   []link
	alive   context.Context
	abort   context.CancelCauseFunc

	incoming frame // reused, since gRPC would move a fresh one to the heap
}

// link is the pair of streams between this rank and one peer.
type link struct {
	dialOnce sync.Once
	conn     *grpc.ClientConn
	in       grpc.ClientStream
	dialErr  error

	claimed  atomic.Bool
	attached chan struct{} // closed once out is set
	out      grpc.ServerStream

	readyOnce sync.Once
	readyErr  error
}

func (t *Transport) Rank() int { return t.rank }
func (t *Transport) Size() int { return len(t.links) }

// Abort fails this rank's calls and streams.
func (t *Transport) Abort(cause error) { t.abort(cause) }

// Close leaves the session. Frames already sent still arrive, as long as the server keeps running.
func (t *Transport) Close() {
	t.abort(errFinished)
	t.hub.sessions.CompareAndDelete(t.session, t)
	for i := range t.links {
		l := &t.links[i]
		l.dialOnce.Do(func() { l.dialErr = errFinished })
		if l.conn != nil {
			_ = l.conn.Close() // fails only if already closed
		}
	}
}

// Send waits for gRPC's writer, since a rank that went on to compute on every core could starve it.
func (t *Transport) Send(to int, header collectives.Header, payload []byte) error {
	l, err := t.ready(to)
	if err != nil {
		return t.blame(to, err)
	}
	f := &frame{header: header, payload: payload}
	if !mem.IsBelowBufferPoolingThreshold(len(payload)) {
		f.loan = make(loan, 1)
	}
	if err = l.out.SendMsg(f); err == nil && f.loan != nil {
		select {
		case <-f.loan:
		case <-l.out.Context().Done():
			if len(f.loan) == 0 {
				err = errFinished
			}
		}
	}
	if len(payload) < collectives.MaxFrame {
		runtime.Gosched() // the writer yields once before it flushes a short buffer
		runtime.Gosched()
	}
	return t.blame(to, err)
}

func (t *Transport) Recv(from int, payload []byte) (collectives.Header, int, error) {
	l, err := t.ready(from)
	if err == nil {
		t.incoming = frame{payload: payload}
		err = l.in.RecvMsg(&t.incoming)
	}
	return t.incoming.header, t.incoming.length, t.blame(from, err)
}

func (t *Transport) blame(peer int, err error) error {
	switch {
	case err == nil:
		return nil
	case t.alive.Err() != nil:
		return context.Cause(t.alive)
	case errors.Is(err, io.EOF):
		return &collectives.LostError{Peer: peer, Cause: errFinished}
	default:
		return &collectives.LostError{Peer: peer, Cause: errors.New(status.Convert(err).Message())}
	}
}

// ready returns the link once both of its streams are open.
func (t *Transport) ready(peer int) (*link, error) {
	l := &t.links[peer]
	l.readyOnce.Do(func() { l.readyErr = t.handshake(peer, l) })
	return l, l.readyErr
}

func (t *Transport) handshake(peer int, l *link) error {
	if err := t.subscribe(peer, l); err != nil {
		return err
	}
	if accepted, _ := l.in.Header(); accepted == nil {
		return l.in.RecvMsg(&frame{}) // holds the reason
	}
	select {
	case <-l.attached:
		return nil
	case <-t.alive.Done():
		return context.Cause(t.alive)
	case <-time.After(dialBackLimit):
		return errors.New("it did not connect back")
	}
}

// subscribe opens the stream that we read from.
func (t *Transport) subscribe(peer int, l *link) error {
	l.dialOnce.Do(func() {
		if l.conn, l.dialErr = t.dial(peer); l.dialErr != nil {
			return
		}
		ctx := metadata.AppendToOutgoingContext(t.alive, sessionKey, t.session, rankKey, strconv.Itoa(t.rank))
		l.in, l.dialErr = l.conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, "/"+serviceName+"/Frames", frameCall...)
	})
	return l.dialErr
}

// serve holds open the stream that the peer reads from. Send writes to it from the caller's goroutine.
func (t *Transport) serve(peer int, stream grpc.ServerStream) error {
	l := &t.links[peer]
	if l.claimed.Swap(true) {
		return status.Errorf(codes.AlreadyExists, "rank %d is already connected", peer)
	}
	if err := t.subscribe(peer, l); err != nil {
		return status.Errorf(codes.Unavailable, "it cannot connect back to rank %d: %s", peer, status.Convert(err).Message())
	}
	if err := stream.SendHeader(metadata.Pairs(rankKey, strconv.Itoa(t.rank))); err != nil {
		return err
	}
	l.out = stream
	close(l.attached)
	select {
	case <-stream.Context().Done():
		return nil
	case <-t.alive.Done():
		return status.Error(codes.Aborted, context.Cause(t.alive).Error())
	}
}
