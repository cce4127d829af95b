package sparse

import (
	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/kernel"
)

// Builder collects entries whose number is not known in advance. Threads fill the rooms that it hands out side by side.
type Builder struct {
	threads *dense.Threads
	name    string
	order   int
	slabs   []*slab
}

type slab struct {
	entries COO
	starts  []int
	used    []*int
	end     int
}

// NewBuilder returns a builder for the named input's entries, which have that many indices each.
func NewBuilder(t *dense.Threads, name string, order int) *Builder {
	return &Builder{threads: t, name: name, order: order}
}

// Reserve returns room for count entries, and a place to record how many were used.
// About remaining such rooms, this one included, are still to come.
func (b *Builder) Reserve(count int, remaining float64) (room COO, used *int, err error) {
	if len(b.slabs) == 0 || b.last().end+count > b.last().entries.Len() {
		// Memory that is never touched costs nothing, while a second slab costs a copy.
		size := count + int(min(1.15*max(0, remaining-1)*float64(count), 1<<40))
		for size > 2*count && !b.threads.Fits(Footprint(b.order, size)) {
			size /= 2 // the estimate may be far too high
		}
		if !b.threads.Fits(Footprint(b.order, size)) {
			return room, nil, b.threads.Need(b.name, Footprint(b.order, count)*max(2, remaining))
		}
		b.slabs = append(b.slabs, &slab{entries: NewCOO(make([]int, b.order), size)})
	}
	s, used := b.last(), new(int)
	s.starts, s.used, s.end = append(s.starts, s.end), append(s.used, used), s.end+count
	return s.entries.Slice(s.end-count, s.end), used, nil
}

func (b *Builder) last() *slab { return b.slabs[len(b.slabs)-1] }

// Finish returns all entries in the order of their rooms.
func (b *Builder) Finish() (COO, error) {
	var parts []COO
	for _, s := range b.slabs {
		counts := make([]int, len(s.used))
		for i, used := range s.used {
			counts[i] = *used
		}
		parts = append(parts, s.entries.Close(append(s.starts, 0), counts))
	}
	b.slabs = nil
	return Concat(b.threads, make([]int, b.order), parts...)
}

// Concat joins lists of entries under a new shape, and takes over their memory.
func Concat(t *dense.Threads, shape []int, parts ...COO) (COO, error) {
	if len(parts) == 1 {
		parts[0].Shape = shape
		return parts[0], nil
	}
	count := 0
	for _, part := range parts {
		count += part.Len()
	}
	if err := t.Need("the entries", Footprint(len(shape), count)); err != nil {
		return COO{}, err
	}
	all, at := NewCOO(shape, count), 0
	for _, part := range parts {
		for mode, index := range part.Index {
			move(all.Index[mode][at:], index)
		}
		move(all.Values[at:], part.Values)
		at += part.Len()
	}
	return all, nil
}

// move is copy that gives up the source piece by piece, so that the data is never in memory twice.
func move[T kernel.Number](to, from []T) {
	for at, piece := 0, 1<<21; at < len(from); at += piece {
		source := from[at:min(at+piece, len(from))]
		copy(to[at:], source)
		kernel.Discard(source)
	}
}

// Mirrored returns a matrix's entries together with their transposes times factor, and takes over c's memory. The diagonal is not repeated.
func (c COO) Mirrored(t *dense.Threads, factor float64) (COO, error) {
	if err := t.Need("the entries", Footprint(2, 2*c.Len())); err != nil {
		return c, err
	}
	const piece = 1 << 20
	all, pieces := NewCOO(c.Shape, 2*c.Len()), (c.Len()+piece-1)/piece
	starts := make([]int, pieces+1) // of each piece's transposes
	t.Chunks(c.Len(), piece, func(_, lo, hi int) {
		count := hi - lo
		for e, row := range c.Index[0][lo:hi] {
			count -= below(row^c.Index[1][lo+e], 1)
		}
		starts[lo/piece+1] = count
	})
	for p := range pieces {
		starts[p+1] += starts[p]
	}
	t.Chunks(c.Len(), piece, func(_, lo, hi int) {
		at := c.Len() + starts[lo/piece]
		for e := lo; e < hi; e++ {
			if row, col := c.Index[0][e], c.Index[1][e]; row != col {
				all.Index[0][at], all.Index[1][at], all.Values[at] = col, row, factor*c.Values[e]
				at++
			}
		}
		move(all.Index[0][lo:], c.Index[0][lo:hi])
		move(all.Index[1][lo:], c.Index[1][lo:hi])
		move(all.Values[lo:], c.Values[lo:hi])
	})
	return all.Slice(0, c.Len()+starts[pieces]), nil
}
