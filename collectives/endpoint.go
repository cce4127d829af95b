package collectives

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/manyfold-go/manyfold/internal/kernel"
)

// endpoint cuts one rank's messages into frames. Its communicators share it.
type endpoint struct {
	transport   Transport
	compression Compression
	links       []link
	stats       Stats
	failure     atomic.Pointer[error]

	packer, unpacker codec
	folding, packed  []byte // the receiver's scratch
	spare            []byte // all-reduce's copy of what it is sending
}

type link struct {
	bulkBytes int
	slow      bool
}

// call names the function that a message belongs to, so that ranks that have drifted apart get an error.
type call uint8

const (
	callSend call = iota
	callBarrier
	callBroadcast
	callReduce
	callAllReduce
	callAllGather
	callReduceScatter
	callAllToAll
)

// message is data to send to, or receive from, a rank of a communicator.
type message struct {
	peer int
	data []byte
}

// fold combines a received frame into its place in the message.
type fold func(into, frame []byte)

func newEndpoint(t Transport, compression Compression) *endpoint {
	return &endpoint{transport: t, compression: compression, links: make([]link, t.Size())}
}

// fail records the first error, aborts the transport, and returns the error on record.
func (e *endpoint) fail(err error) error {
	if err != nil {
		cause := err
		if e.failure.CompareAndSwap(nil, &cause) {
			e.transport.Abort(cause)
		}
	}
	if first := e.failure.Load(); first != nil {
		return *first
	}
	return nil
}

// exchange sends and receives side by side, so that a ring of large messages cannot deadlock.
func (c *Comm) exchange(ctx context.Context, kind call, sends, recvs []message, combine fold) error {
	return c.exchangeDuring(ctx, kind, sends, recvs, combine, nil)
}

// exchangeDuring runs work, if there is any, while the messages travel.
func (c *Comm) exchangeDuring(ctx context.Context, kind call, sends, recvs []message, combine fold, work func()) error {
	e, start := c.end, time.Now()
	if err := e.fail(context.Cause(ctx)); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = e.fail(context.Cause(ctx)) })()
	defer func() { e.stats.Time += time.Since(start) }()

	eager := len(sends) < 2 || sends[0].peer != sends[1].peer
	for _, m := range sends {
		eager = eager && len(m.data) <= EagerFrame
	}
	var sent chan struct{}
	if eager || len(recvs) == 0 && work == nil {
		c.sendAll(ctx, kind, sends)
	} else {
		sent = make(chan struct{})
		queue, sent := slices.Clone(sends), sent
		go func() {
			defer close(sent)
			c.sendAll(ctx, kind, queue)
		}()
	}
	if work != nil {
		paused := time.Now()
		work()
		start = start.Add(time.Since(paused))
	}
	for _, m := range recvs {
		if e.fail(nil) != nil {
			break
		}
		_ = e.fail(e.receive(c.members[m.peer], c.header(kind, m), m.data, combine))
	}
	if sent != nil {
		<-sent
	}
	return e.fail(nil)
}

func (c *Comm) sendAll(ctx context.Context, kind call, sends []message) {
	for _, m := range sends {
		if c.end.fail(c.end.send(ctx, c.members[m.peer], c.header(kind, m), m.data)) != nil {
			return
		}
	}
}

// A header is the message's length, the communicator, the call and the frame's encoding.
const headerCall, headerEncoding = 12, 13

func (c *Comm) header(kind call, m message) (h Header) {
	binary.LittleEndian.PutUint64(h[:], uint64(len(m.data)))
	binary.LittleEndian.PutUint32(h[8:], c.id)
	h[headerCall] = byte(kind)
	return h
}

func (e *endpoint) send(ctx context.Context, to int, header Header, data []byte) error {
	e.stats.Messages++
	e.stats.Bytes += len(data)
	compress := e.compresses(ctx, to, len(data))
	for at := 0; at == 0 || at < len(data); at += MaxFrame {
		frame, how := data[at:min(at+MaxFrame, len(data))], raw
		if compress {
			frame, how = e.packer.pack(frame)
		}
		header[headerEncoding] = byte(how)
		e.stats.WireBytes += len(header) + len(frame)
		if err := e.transport.Send(to, header, frame); err != nil {
			return err
		}
	}
	return nil
}

func (e *endpoint) receive(from int, want Header, data []byte, combine fold) error {
	for at := 0; at == 0 || at < len(data); at += MaxFrame {
		place := data[at:min(at+MaxFrame, len(data))]
		frame := place
		if combine != nil {
			frame = grown(&e.folding, len(place))
		}
		got, n, err := e.transport.Recv(from, frame)
		if err != nil {
			return err
		}
		how := encoding(got[headerEncoding])
		if got[headerEncoding] = 0; got != want || n > len(frame) || how == raw && n < len(frame) {
			return fmt.Errorf("collectives: rank %d sent %d bytes for call %d where %d bytes for call %d of this communicator were due; the ranks are not making the same calls",
				from, binary.LittleEndian.Uint64(got[:]), got[headerCall], len(data), want[headerCall])
		}
		if how != raw {
			e.packed = append(e.packed[:0], frame[:n]...)
			if err := e.unpacker.unpack(frame, e.packed, how); err != nil {
				return fmt.Errorf("collectives: corrupt frame from rank %d: %w", from, err)
			}
		}
		if combine != nil {
			combine(place, frame)
		}
	}
	return nil
}

func grown(buffer *[]byte, n int) []byte {
	if len(*buffer) < n {
		*buffer = kernel.Alloc[byte](n)
	}
	return (*buffer)[:n]
}
