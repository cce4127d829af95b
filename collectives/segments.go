package collectives

import (
	"context"
	"math/bits"
	"slices"

	"github.com/manyfold-go/manyfold/internal/kernel"
)

// EvenCuts divides n items into nearly equal segments: part p is [cuts[p], cuts[p+1]).
func EvenCuts(n, parts int) (cuts []int) {
	cuts = make([]int, parts+1)
	for p := range cuts {
		cuts[p] = n/parts*p + n%parts*p/parts
	}
	return cuts
}

// AllGather gives every rank all of data, of which rank r brings data[cuts[r]:cuts[r+1]].
func AllGather[T Number](ctx context.Context, c *Comm, data []T, cuts []int) error {
	if err := c.beginSegmented(ctx, len(data), cuts); err != nil {
		return err
	}
	return allGather(ctx, c, data, cuts)
}

// ReduceScatter combines all ranks' data and leaves rank r its segment data[cuts[r]:cuts[r+1]].
// It overwrites the rest of data with partial results.
func ReduceScatter[T Number](ctx context.Context, c *Comm, data []T, cuts []int, op Op) error {
	if err := c.beginSegmented(ctx, len(data), cuts); err != nil {
		return err
	}
	return reduceScatter(ctx, c, data, cuts, op)
}

// Collect returns every rank's slice, by rank. Their lengths may differ.
func Collect[T Number](ctx context.Context, c *Comm, mine []T) ([][]T, error) {
	cuts := make([]int, c.Size()+1)
	cuts[c.rank+1] = len(mine)
	if err := AllGather(ctx, c, cuts[1:], EvenCuts(c.Size(), c.Size())); err != nil {
		return nil, err
	}
	for r := range c.Size() {
		cuts[r+1] += cuts[r]
	}
	all, parts := make([]T, cuts[c.Size()]), make([][]T, c.Size())
	for r := range parts {
		parts[r] = all[cuts[r]:cuts[r+1]:cuts[r+1]]
	}
	copy(parts[c.rank], mine)
	return parts, allGather(ctx, c, all, cuts)
}

func (c *Comm) beginSegmented(ctx context.Context, n int, cuts []int) error {
	if len(cuts) != c.Size()+1 || cuts[0] != 0 || cuts[c.Size()] != n || !slices.IsSorted(cuts) {
		return c.misuse("cuts %v do not divide %d elements among %d ranks", cuts, n, c.Size())
	}
	return c.begin(ctx)
}

// allGather is Bruck's algorithm. Each round doubles the run of segments that a
// rank holds, so any P takes ⌈log₂P⌉ rounds and no segment is received twice.
func allGather[T Number](ctx context.Context, c *Comm, data []T, cuts []int) (err error) {
	for held := 1; held < c.Size() && err == nil; held *= 2 {
		count := min(held, c.Size()-held)
		err = c.exchange(ctx, callAllGather,
			run(c.around(-held), data, cuts, c.rank, count), run(c.around(held), data, cuts, c.around(held), count), nil)
	}
	return err
}

// reduceScatter is allGather run backwards. Frames are combined as they arrive.
func reduceScatter[T Number](ctx context.Context, c *Comm, data []T, cuts []int, op Op) (err error) {
	for held := 1 << bits.Len(uint(c.Size()-1)) / 2; held > 0 && err == nil; held /= 2 {
		count := min(held, c.Size()-held)
		err = c.exchange(ctx, callReduceScatter,
			run(c.around(held), data, cuts, c.around(held), count), run(c.around(-held), data, cuts, c.rank, count), folder[T](op))
	}
	return err
}

// run returns count segments from the first one as messages: two where they wrap round, none if they are empty.
func run[T Number](peer int, data []T, cuts []int, first, count int) (messages []message) {
	size := len(cuts) - 1
	for _, part := range [2][]T{data[cuts[first]:cuts[min(first+count, size)]], data[:cuts[max(first+count-size, 0)]]} {
		if len(part) > 0 {
			messages = append(messages, message{peer, kernel.Bytes(part)})
		}
	}
	return messages
}
