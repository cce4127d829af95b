package collectives

import (
	"context"
	"fmt"
)

const (
	// MaxFrame is the longest payload that a transport is given.
	MaxFrame = 256 << 10
	// EagerFrame is the longest payload that a transport must accept without a
	// waiting receiver, provided that all earlier frames have been received.
	EagerFrame = MaxFrame
)

// Header precedes each frame's payload. It is opaque to transports.
type Header [16]byte

// Transport moves frames between ranks, in order for each pair. One goroutine
// may send while another receives.
type Transport interface {
	Rank() int
	Size() int
	// Send does not keep payload after it returns, and by then the frame is on its way.
	Send(to int, header Header, payload []byte) error
	// Recv fills the start of payload and returns the frame's true length, which may be greater.
	Recv(from int, payload []byte) (Header, int, error)
	// Bandwidth estimates the link to a peer in bytes per second. It may take a moment to measure.
	Bandwidth(ctx context.Context, to int) float64
	// Abort makes pending and later calls fail, here and on the peers that wait for this rank.
	Abort(cause error)
}

// LostError reports that a peer failed or could not be reached.
type LostError struct {
	Peer  int // the transport's rank
	Cause error
}

func (e *LostError) Error() string { return fmt.Sprintf("lost rank %d: %v", e.Peer, e.Cause) }
