package collectives

import (
	"context"
	"math/bits"

	"github.com/manyfold-go/manyfold/internal/kernel"
)

// largeAllReduce is the size in bytes from which moving less data beats sending fewer messages.
const largeAllReduce = 128 << 10

// AllReduce combines all ranks' data, in place. Every rank ends with identical bits.
func AllReduce[T Number](ctx context.Context, c *Comm, data []T, op Op) error {
	if err := c.begin(ctx); err != nil || c.Size() == 1 {
		return err
	}
	if bytes := kernel.Bytes(data); len(bytes) < largeAllReduce {
		return c.recursiveDoubling(ctx, bytes, folder[T](op))
	}
	cuts := EvenCuts(len(data), c.Size())
	if err := reduceScatter(ctx, c, data, cuts, op); err != nil {
		return err
	}
	return allGather(ctx, c, data, cuts)
}

// recursiveDoubling swaps whole vectors log₂P times. Ranks past the last power
// of two hand their data to a partner first and get the result from it last.
// Partners combine the same two vectors, and the operations commute, so all bits agree.
func (c *Comm) recursiveDoubling(ctx context.Context, data []byte, combine fold) (err error) {
	core := 1 << (bits.Len(uint(c.Size())) - 1)
	if c.rank >= core {
		if err := c.send(ctx, callAllReduce, c.rank-core, data); err != nil {
			return err
		}
		return c.recv(ctx, callAllReduce, c.rank-core, data, nil)
	}
	extra := c.rank + core
	if extra < c.Size() {
		err = c.recv(ctx, callAllReduce, extra, data, combine)
	}
	for step := 1; step < core && err == nil; step *= 2 {
		c.end.spare = append(c.end.spare[:0], data...)
		err = c.exchange(ctx, callAllReduce, []message{{c.rank ^ step, c.end.spare}}, []message{{c.rank ^ step, data}}, combine)
	}
	if extra < c.Size() && err == nil {
		err = c.send(ctx, callAllReduce, extra, data)
	}
	return err
}
