// Package sparse holds one worker's sparse data and multiplies it on a team of threads.
package sparse

import (
	"math"
	"slices"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/team"
)

// MaxSide is the longest side of a sparse matrix or tensor, since indices take 32 bits.
const MaxSide = math.MaxUint32

// COO is a list of entries: entry e has the value Values[e] and, in each mode, the coordinate Index[mode][e].
type COO struct {
	Shape  []int
	Index  [][]uint32
	Values []float64
}

// NewCOO returns count zero entries.
func NewCOO(shape []int, count int) COO {
	c := COO{Shape: shape, Index: make([][]uint32, len(shape)), Values: kernel.Alloc[float64](count)}
	for mode := range c.Index {
		c.Index[mode] = kernel.Alloc[uint32](count)
	}
	return c
}

// Footprint returns the memory of count entries, in float64 cells.
func Footprint(order, count int) float64 { return float64(count) * (1 + float64(order)/2) }

// Len returns the number of entries.
func (c COO) Len() int { return len(c.Values) }

// Slice returns entries [lo, hi), which share c's memory.
func (c COO) Slice(lo, hi int) COO {
	part := COO{Shape: c.Shape, Index: make([][]uint32, len(c.Index)), Values: c.Values[lo:hi]}
	for mode, index := range c.Index {
		part.Index[mode] = index[lo:hi]
	}
	return part
}

// T returns the entries with the order of the modes reversed.
func (c COO) T() COO {
	return COO{Shape: dense.Reversed(c.Shape), Index: dense.Reversed(c.Index), Values: c.Values}
}

// Dense adds the entries into a row-major box.
func (c COO) Dense() dense.Box {
	cells := kernel.Alloc[float64](dense.Cells(c.Shape))
	box := dense.NewBox(c.Shape, false, dense.Float64s(cells))
	for e, value := range c.Values {
		at := 0
		for mode, index := range c.Index {
			at += int(index[e]) * box.Strides[mode]
		}
		cells[at] += value
	}
	return box
}

// Close removes the gaps from runs of entries: run i begins at starts[i] and has only counts[i] entries.
// It moves the starts accordingly, including the last, which marks the end.
func (c COO) Close(starts, counts []int) COO {
	end := 0
	for i, count := range counts {
		if from := starts[i]; from != end {
			copy(c.Values[end:], c.Values[from:from+count])
			for _, index := range c.Index {
				copy(index[end:], index[from:from+count])
			}
		}
		starts[i], end = end, end+count
	}
	starts[len(counts)] = end
	return c.Slice(0, end)
}

// Shift adds an offset to coordinates.
func Shift(t *team.Team, index []uint32, offset int) {
	if offset == 0 {
		return
	}
	t.Chunks(len(index), 1<<16, func(_, lo, hi int) {
		part := index[lo:hi]
		for e := range part {
			part[e] += uint32(offset)
		}
	})
}

// Cells divides the index space into buckets: a coordinate i in a mode adds Table[i>>Shift] to the bucket's number.
type Cells []struct {
	Shift uint
	Table []uint32
}

func (cells Cells) number(c COO, lo int, keys []uint32) {
	clear(keys)
	for mode, cell := range cells {
		if table, shift := cell.Table, cell.Shift&63; len(table) > 1 || table[0] > 0 {
			for e, i := range c.Index[mode][lo:][:len(keys)] {
				keys[e] += table[uint64(i)>>shift]
			}
		}
	}
}

// Bucket is a stable counting sort. Bucket b is entries [starts[b], starts[b+1]) of the result,
// which takes over c's memory.
func (c COO) Bucket(t *team.Team, buckets int, cells Cells) (sorted COO, starts []int) {
	const batch = 2048
	parts := t.Parts(c.Len())
	places, ordered := make([][]int, parts), make([]bool, parts)
	t.Split(parts, c.Len(), func(thread, lo, hi int) {
		var keys [batch]uint32
		counts, descents := make([]int, buckets), 0
		cells.number(c, max(0, lo-1), keys[:min(1, lo)])
		previous := keys[0]
		for ; lo < hi; lo += batch {
			cells.number(c, lo, keys[:min(batch, hi-lo)])
			for _, key := range keys[:min(batch, hi-lo)] {
				counts[key]++
				descents |= int(key) - int(previous)
				previous = key
			}
		}
		places[thread], ordered[thread] = counts, descents >= 0
	})
	starts = make([]int, buckets+1)
	for b := range buckets {
		starts[b+1] = starts[b]
		for _, place := range places {
			place[b], starts[b+1] = starts[b+1], starts[b+1]+place[b]
		}
	}
	if !slices.Contains(ordered, false) {
		return c, starts
	}
	// The values go first and alone, so that only one array is ever in memory twice.
	pass := func(place func(lo int, to []int)) {
		t.Split(parts, c.Len(), func(thread, lo, hi int) {
			var keys [batch]uint32
			var targets [batch]int
			for next := slices.Clone(places[thread]); lo < hi; lo += batch {
				to := targets[:min(batch, hi-lo)]
				cells.number(c, lo, keys[:len(to)])
				for e, key := range keys[:len(to)] {
					to[e] = next[key]
					next[key]++
				}
				place(lo, to)
			}
		})
	}
	sorted = NewCOO(c.Shape, c.Len())
	pass(func(lo int, to []int) { scatter(sorted.Values, c.Values[lo:], to) })
	kernel.Discard(c.Values)
	pass(func(lo int, to []int) {
		for mode, index := range c.Index {
			scatter(sorted.Index[mode], index[lo:], to)
		}
	})
	for _, index := range c.Index {
		kernel.Discard(index)
	}
	return sorted, starts
}

func scatter[T kernel.Number](out, in []T, to []int) {
	for e, v := range in[:len(to)] {
		out[to[e]] = v
	}
}

// Largest returns the largest coordinate, or 0 if there are none.
func Largest(index []uint32) uint32 {
	var a, b, c, d uint32
	for ; len(index) >= 4; index = index[4:] {
		a, b, c, d = max(a, index[0]), max(b, index[1]), max(c, index[2]), max(d, index[3])
	}
	for _, i := range index {
		a = max(a, i)
	}
	return max(a, b, c, d)
}
