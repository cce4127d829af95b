package collectives

import (
	"context"
	"fmt"

	"github.com/manyfold-go/manyfold/internal/kernel"
)

// Send passes data to another rank. It may wait until that rank receives.
func Send[T Number](ctx context.Context, c *Comm, to int, data []T) error {
	if err := c.checkPeer(to); err != nil {
		return err
	}
	return c.send(ctx, callSend, to, kernel.Bytes(data))
}

// Recv fills data with the next message from another rank, which must have the same length.
func Recv[T Number](ctx context.Context, c *Comm, from int, data []T) error {
	if err := c.checkPeer(from); err != nil {
		return err
	}
	return c.recv(ctx, callSend, from, kernel.Bytes(data), nil)
}

// SendRecv sends and receives at once, so that every rank of a ring may call it. The slices must not overlap.
func SendRecv[T Number](ctx context.Context, c *Comm, to int, send []T, from int, recv []T) error {
	for _, peer := range []int{to, from} {
		if err := c.checkPeer(peer); err != nil {
			return err
		}
	}
	return c.exchange(ctx, callSend, []message{{to, kernel.Bytes(send)}}, []message{{from, kernel.Bytes(recv)}}, nil)
}

func (c *Comm) send(ctx context.Context, kind call, to int, data []byte) error {
	return c.exchange(ctx, kind, []message{{to, data}}, nil, nil)
}

func (c *Comm) recv(ctx context.Context, kind call, from int, data []byte, combine fold) error {
	return c.exchange(ctx, kind, nil, []message{{from, data}}, combine)
}

func (c *Comm) checkPeer(rank int) error {
	if rank == c.rank {
		return c.misuse("rank %d cannot exchange messages with itself", rank)
	}
	return c.checkRank(rank)
}

func (c *Comm) checkRank(rank int) error {
	if rank < 0 || rank >= c.Size() {
		return c.misuse("there is no rank %d among %d", rank, c.Size())
	}
	return nil
}

// misuse aborts the rank, because its peers would otherwise wait for it forever.
func (c *Comm) misuse(format string, args ...any) error {
	return c.end.fail(fmt.Errorf("collectives: "+format, args...))
}
