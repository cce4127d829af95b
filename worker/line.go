package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/manyfold-go/manyfold/internal/job"
	"github.com/manyfold-go/manyfold/internal/wire"
)

var errHungUp = errors.New("the coordinator ended the attempt")

// line is the worker's end of a Run stream. It beats a heart of its own, so a busy rank never looks dead.
type line struct {
	ctx    context.Context // ends when either side hangs up
	cancel context.CancelCauseFunc
	stream grpc.BidiStreamingServer[wire.Order, wire.Event]
	orders chan *wire.Order

	sending sync.Mutex
	asking  sync.Mutex

	reporting    sync.Mutex
	lastProgress time.Time
	lastPhase    string
}

func newLine(stream grpc.BidiStreamingServer[wire.Order, wire.Event]) *line {
	l := &line{stream: stream, orders: make(chan *wire.Order)}
	l.ctx, l.cancel = context.WithCancelCause(stream.Context())
	go l.listen()
	go l.beat()
	return l
}

func (l *line) hangUp() { l.cancel(errHungUp) }

func (l *line) listen() {
	defer l.hangUp()
	for order, err := l.stream.Recv(); err == nil; order, err = l.stream.Recv() {
		select {
		case l.orders <- order:
		case <-l.ctx.Done():
		}
	}
}

func (l *line) beat() {
	for tick := time.Tick(wire.HeartbeatEvery); ; {
		select {
		case <-tick:
			_ = l.send(&wire.Event{Kind: &wire.Event_Heartbeat{}}) // a broken stream ends the context
		case <-l.ctx.Done():
			return
		}
	}
}

func (l *line) send(event *wire.Event) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	if err := context.Cause(l.ctx); err != nil {
		return err
	}
	return l.stream.Send(event)
}

func (l *line) next() (*wire.Order, error) {
	select {
	case order := <-l.orders:
		return order, nil
	case <-l.ctx.Done():
		return nil, context.Cause(l.ctx)
	}
}

// ask sends an event and waits for the order that answers it.
func (l *line) ask(event *wire.Event) (*wire.Order, error) {
	l.asking.Lock()
	defer l.asking.Unlock()
	if err := l.send(event); err != nil {
		return nil, err
	}
	return l.next()
}

func (l *line) ready() (*wire.Order, error) { return l.ask(&wire.Event{Kind: &wire.Event_Ready{}}) }

// progress passes on each new phase, and otherwise ten reports a second.
func (l *line) progress(p job.Progress) {
	l.reporting.Lock()
	defer l.reporting.Unlock()
	if p.Phase != l.lastPhase || len(p.Notes) > 0 || time.Since(l.lastProgress) > 100*time.Millisecond {
		l.lastPhase, l.lastProgress = p.Phase, time.Now()
		_ = l.send(&wire.Event{Kind: &wire.Event_Progress{Progress: &wire.Progress{
			Phase: p.Phase, Iteration: int64(p.Iteration), Error: p.Error, Fraction: p.Fraction, Notes: p.Notes,
		}}})
	}
}
