package sparse

import (
	"slices"

	"github.com/manyfold-go/manyfold/internal/team"
)

// tiling cuts each mode into slabs of 2^shift indices. Tiles are numbered with the last mode fastest.
type tiling struct {
	shifts []uint
	slabs  []int
	starts []int // of each tile's entries
}

// tile orders the entries by tile and, within a tile, by coordinates. It sums repeated coordinates.
func (c COO) tile(t *team.Team, shifts []uint) (COO, tiling) {
	grid, cells, tiles := tiling{shifts: shifts, slabs: make([]int, len(shifts))}, make(Cells, len(shifts)), 1
	for mode, shift := range slices.Backward(shifts) {
		grid.slabs[mode] = slabCount(c.Shape[mode], shift)
		cells[mode].Shift, cells[mode].Table = shift, make([]uint32, grid.slabs[mode])
		for slab := range cells[mode].Table {
			cells[mode].Table[slab] = uint32(slab * tiles)
		}
		tiles *= grid.slabs[mode]
	}
	c, grid.starts = c.Bucket(t, tiles, cells)
	counts, sorters := make([]int, tiles), make([]sorter, t.Size())
	t.Chunks(tiles, max(1, tiles/(64*t.Size())), func(thread, lo, hi int) {
		for i := lo; i < hi; i++ {
			from, to := grid.starts[i], grid.starts[i+1]
			if counts[i] = to - from; !c.increasing(from, to) {
				entries := c.Slice(from, to)
				sorters[thread].sort(entries)
				counts[i] = entries.sumRepeats()
			}
		}
	})
	return c.Close(grid.starts, counts), grid
}

// Sorted orders the entries by their coordinates and sums repeated ones. It takes over c's memory.
func (c COO) Sorted(t *team.Team) COO {
	c, _ = c.tile(t, c.bands())
	return c
}

// bands returns the shifts that cut the first mode alone, into pieces that sort within the cache.
func (c COO) bands() []uint {
	shifts := slices.Repeat([]uint{32}, len(c.Shape))
	for shifts[0] = 0; slabCount(c.Shape[0], shifts[0]) > max(1, min(c.Len()>>12, 2048)); {
		shifts[0]++
	}
	return shifts
}

func slabCount(side int, shift uint) int { return max(side-1, 0)>>shift + 1 }

// increasing reports whether entries [lo, hi) are in order and distinct. It does not branch on the data.
func (c COO) increasing(lo, hi int) bool {
	const batch = 256
	for ; lo+1 < hi; lo += batch {
		var rises [batch]int64
		n := min(batch, hi-lo-1)
		for _, index := range slices.Backward(c.Index) {
			before, after := index[lo:lo+n], index[lo+1:lo+1+n]
			for e := range before {
				// A later mode's verdict, 0 or 1, counts only where this mode ties.
				rises[e] = int64(uint64(int64(before[e])-int64(after[e])-rises[e]) >> 63)
			}
		}
		if slices.Contains(rises[:n], 0) {
			return false
		}
	}
	return true
}

func (c COO) compare(e, f int) int {
	for _, index := range c.Index {
		if index[e] != index[f] {
			return int(index[e]) - int(index[f])
		}
	}
	return 0
}

// sumRepeats merges neighbours with equal coordinates and returns how many entries remain.
func (c COO) sumRepeats() int {
	if c.increasing(0, c.Len()) {
		return c.Len()
	}
	last := 0
	for e := 1; e < c.Len(); e++ {
		if c.compare(last, e) == 0 {
			c.Values[last] += c.Values[e]
			continue
		}
		last++
		c.Values[last] = c.Values[e]
		for _, index := range c.Index {
			index[last] = index[e]
		}
	}
	return last + 1
}

// sorter is one thread's scratch for a stable sort by coordinates.
type sorter struct {
	order, spare []int
	index        []uint32
	values       []float64
}

func (s *sorter) sort(c COO) {
	s.order, s.spare = slices.Grow(s.order[:0], c.Len())[:c.Len()], slices.Grow(s.spare[:0], c.Len())[:c.Len()]
	for e := range s.order {
		s.order[e] = e
	}
	if c.Len() < 200 {
		slices.SortStableFunc(s.order, c.compare)
	} else {
		moved := false
		for _, index := range slices.Backward(c.Index) {
			if moved || !slices.IsSorted(index) { // files are often in order by their last mode
				s.radixSort(index)
				moved = true
			}
		}
	}
	permute(c.Values, s.order, &s.values)
	for _, index := range c.Index {
		permute(index, s.order, &s.index)
	}
}

func (s *sorter) radixSort(keys []uint32) {
	const digit = 11
	var differing uint32
	for _, key := range keys {
		differing |= key ^ keys[0]
	}
	for shift := 0; differing>>shift > 0; shift += digit {
		var next [1 << digit]int
		for _, key := range keys {
			next[key>>shift%(1<<digit)]++
		}
		total := 0
		for d, count := range next {
			next[d], total = total, total+count
		}
		for _, e := range s.order {
			d := keys[e] >> shift % (1 << digit)
			s.spare[next[d]] = e
			next[d]++
		}
		s.order, s.spare = s.spare, s.order
	}
}

func permute[T uint32 | float64](data []T, order []int, scratch *[]T) {
	*scratch = append((*scratch)[:0], data...)
	for e, from := range order {
		data[e] = (*scratch)[from]
	}
}
