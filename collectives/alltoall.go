package collectives

import (
	"context"

	"github.com/manyfold-go/manyfold/internal/kernel"
)

// AllToAll delivers send[r] to rank r and fills recv[r] from it. Lengths may
// differ from pair to pair, and a pair with nothing to say exchanges no message.
func AllToAll[T Number](ctx context.Context, c *Comm, send, recv [][]T) error {
	return AllToAllDuring(ctx, c, send, recv, nil)
}

// AllToAllDuring is AllToAll that calls work while the messages travel. work must not communicate or touch the slices.
func AllToAllDuring[T Number](ctx context.Context, c *Comm, send, recv [][]T, work func()) error {
	if len(send) != c.Size() || len(recv) != c.Size() || len(send[c.rank]) != len(recv[c.rank]) {
		return c.misuse("all-to-all needs a slice for each of the %d ranks, and equal ones for the caller", c.Size())
	}
	if err := c.begin(ctx); err != nil {
		return err
	}
	copy(recv[c.rank], send[c.rank])
	var sends, recvs []message
	for step := 1; step < c.Size(); step++ {
		if to := c.around(step); len(send[to]) > 0 {
			sends = append(sends, message{to, kernel.Bytes(send[to])})
		}
		if from := c.around(-step); len(recv[from]) > 0 {
			recvs = append(recvs, message{from, kernel.Bytes(recv[from])})
		}
	}
	return c.exchangeDuring(ctx, callAllToAll, sends, recvs, nil, work)
}

// Counts tells each rank how much the others have for it: given sending[r]
// items for rank r, it returns the number due from each rank. It takes ⌈log₂P⌉
// messages, so ranks that have nothing for each other never connect.
func Counts(ctx context.Context, c *Comm, sending []int) ([]int, error) {
	if len(sending) != c.Size() {
		return nil, c.misuse("%d counts for %d ranks", len(sending), c.Size())
	}
	err := c.begin(ctx)
	// Bruck's index algorithm: the count at place p travels p ranks ahead, one bit of p at a time.
	travelling, arrived := make([]int, c.Size()), make([]int, c.Size())
	for p := range travelling {
		travelling[p] = sending[c.around(p)]
	}
	for step := 1; step < c.Size() && err == nil; step *= 2 {
		err = c.exchange(ctx, callAllToAll,
			[]message{{c.around(step), kernel.Bytes(travelling)}}, []message{{c.around(-step), kernel.Bytes(arrived)}}, nil)
		for p := range travelling {
			if p&step != 0 {
				travelling[p] = arrived[p]
			}
		}
	}
	for p, count := range travelling {
		arrived[c.around(-p)] = count
	}
	return arrived, err
}
