package text

import (
	"context"
	"slices"
	"sync"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

// IndexBase says what a file's indices count from.
type IndexBase string

const (
	FromOneUnlessZero IndexBase = ""
	FromZero          IndexBase = "0"
	FromOne           IndexBase = "1"
)

// Least returns the smallest index that a file may hold.
func (b IndexBase) Least() int {
	if b == FromOne {
		return 1
	}
	return 0
}

// Rebase is a collective that makes all ranks' indices count from 0, and returns the smallest shape that holds them.
func (b IndexBase) Rebase(ctx context.Context, s format.Share, modes [][]uint32) (shape []int, err error) {
	found := make([]int, len(modes)+1) // each mode's largest index plus one, then whether any index is 0
	for mode, index := range modes {
		var mu sync.Mutex
		s.Threads.Chunks(len(index), 1<<16, func(_, lo, hi int) {
			largest, zero := int(sparse.Largest(index[lo:hi])), b == FromOneUnlessZero && slices.Contains(index[lo:hi], 0)
			mu.Lock()
			defer mu.Unlock()
			if found[mode] = max(found[mode], largest+1); zero {
				found[len(modes)] = 1
			}
		})
	}
	if err := collectives.AllReduce(ctx, s.Comm, found, collectives.Max); err != nil {
		return nil, err
	}
	shape = found[:len(modes)]
	if b != FromZero && found[len(modes)] == 0 {
		for mode, index := range modes {
			shape[mode] = max(0, shape[mode]-1)
			sparse.Shift(s.Threads.Team, index, -1)
		}
	}
	return shape, nil
}
