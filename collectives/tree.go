package collectives

import (
	"context"

	"github.com/manyfold-go/manyfold/internal/kernel"
)

// Barrier returns once every rank has called it, after ⌈log₂P⌉ rounds of dissemination.
func Barrier(ctx context.Context, c *Comm) error {
	err := c.begin(ctx)
	for step := 1; step < c.Size() && err == nil; step *= 2 {
		err = c.exchange(ctx, callBarrier, []message{{peer: c.around(step)}}, []message{{peer: c.around(-step)}}, nil)
	}
	return err
}

// Broadcast copies root's data to every rank, down a binomial tree.
func Broadcast[T Number](ctx context.Context, c *Comm, root int, data []T) error {
	up, down, err := c.tree(ctx, root)
	if err == nil && c.rank != root {
		err = c.recv(ctx, callBroadcast, c.around(-up), kernel.Bytes(data), nil)
	}
	for step := up / 2; step > 0 && err == nil; step /= 2 {
		if step < down {
			err = c.send(ctx, callBroadcast, c.around(step), kernel.Bytes(data))
		}
	}
	return err
}

// Reduce combines all ranks' data into root's, up a binomial tree. It overwrites the data of the other ranks too.
func Reduce[T Number](ctx context.Context, c *Comm, root int, data []T, op Op) error {
	up, down, err := c.tree(ctx, root)
	for step := 1; step < min(up, down) && err == nil; step *= 2 {
		err = c.recv(ctx, callReduce, c.around(step), kernel.Bytes(data), folder[T](op))
	}
	if err == nil && c.rank != root {
		err = c.send(ctx, callReduce, c.around(-up), kernel.Bytes(data))
	}
	return err
}

// tree begins a rooted collective. The parent is up places back round the ring;
// the children are ahead by the powers of two below both up and down.
func (c *Comm) tree(ctx context.Context, root int) (up, down int, err error) {
	if err := c.checkRank(root); err != nil {
		return 0, 0, err
	}
	place := c.around(-root)
	up = 1
	for up < c.Size() && place&up == 0 {
		up *= 2
	}
	return up, c.Size() - place, c.begin(ctx)
}
