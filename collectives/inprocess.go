package collectives

import (
	"context"
	"errors"
	"math"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Run calls program once for each of size ranks, as goroutines of this process, and returns the first error.
func Run(ctx context.Context, size int, program func(ctx context.Context, c *Comm) error) error {
	if size < 1 {
		return errors.New("collectives: there must be at least one rank")
	}
	group, ctx := errgroup.WithContext(ctx)
	transports := InProcess(size)
	for _, t := range transports {
		group.Go(func() error {
			err := program(ctx, New(t, Never))
			if err == nil {
				t.Abort(errors.New("it has finished"))
			}
			return err
		})
	}
	return group.Wait()
}

// InProcess returns connected transports for ranks that share this process.
func InProcess(size int) []Transport {
	ranks := make([]*localRank, size)
	transports := make([]Transport, size)
	for i := range ranks {
		ranks[i] = &localRank{rank: i, all: ranks, inboxes: map[int]chan localFrame{}}
		ranks[i].alive, ranks[i].abort = context.WithCancelCause(context.Background())
		transports[i] = ranks[i]
	}
	return transports
}

type localRank struct {
	rank  int
	all   []*localRank
	alive context.Context
	abort context.CancelCauseFunc

	mu      sync.Mutex
	inboxes map[int]chan localFrame
}

type localFrame struct {
	header  Header
	payload *[]byte
}

var localPayloads = sync.Pool{New: func() any { return new([]byte) }}

func (r *localRank) Rank() int                              { return r.rank }
func (r *localRank) Size() int                              { return len(r.all) }
func (r *localRank) Abort(cause error)                      { r.abort(cause) }
func (r *localRank) Bandwidth(context.Context, int) float64 { return math.Inf(1) }

func (r *localRank) inbox(from int) chan localFrame {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.inboxes[from] == nil {
		r.inboxes[from] = make(chan localFrame, 4)
	}
	return r.inboxes[from]
}

func (r *localRank) Send(to int, header Header, payload []byte) error {
	peer, copied := r.all[to], localPayloads.Get().(*[]byte)
	*copied = append((*copied)[:0], payload...)
	select {
	case peer.inbox(r.rank) <- localFrame{header, copied}:
		return nil
	case <-r.alive.Done():
		return context.Cause(r.alive)
	case <-peer.alive.Done():
		return &LostError{to, context.Cause(peer.alive)}
	}
}

func (r *localRank) Recv(from int, payload []byte) (Header, int, error) {
	peer, inbox := r.all[from], r.inbox(from)
	var frame localFrame
	select {
	case frame = <-inbox:
	case <-r.alive.Done():
		return Header{}, 0, context.Cause(r.alive)
	case <-peer.alive.Done():
		if len(inbox) == 0 {
			return Header{}, 0, &LostError{from, context.Cause(peer.alive)}
		}
		frame = <-inbox
	}
	defer localPayloads.Put(frame.payload)
	copy(payload, *frame.payload)
	return frame.header, len(*frame.payload), nil
}
