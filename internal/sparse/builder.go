package sparse

// Builder collects entries whose number is not known in advance. Threads fill the rooms that it hands out side by side.
type Builder struct {
	slabs []*slab
}

type slab struct {
	entries COO
	starts  []int
	used    []*int
	end     int
}

// Reserve returns room for count entries, and a place to record how many were used.
// About remaining such rooms, this one included, are still to come.
func (b *Builder) Reserve(order, count int, remaining float64) (room COO, used *int) {
	if len(b.slabs) == 0 || b.last().end+count > b.last().entries.Len() {
		// Memory that is never touched costs nothing, while a second slab costs a copy.
		size := count + int(min(1.25*(remaining-1)*float64(count), 1<<28))
		b.slabs = append(b.slabs, &slab{entries: NewCOO(make([]int, order), size)})
	}
	s, used := b.last(), new(int)
	s.starts, s.used, s.end = append(s.starts, s.end), append(s.used, used), s.end+count
	return s.entries.Slice(s.end-count, s.end), used
}

func (b *Builder) last() *slab { return b.slabs[len(b.slabs)-1] }

// Finish returns all entries in the order of their rooms.
func (b *Builder) Finish(order int) COO {
	var parts []COO
	for _, s := range b.slabs {
		counts := make([]int, len(s.used))
		for i, used := range s.used {
			counts[i] = *used
		}
		parts = append(parts, s.entries.Close(append(s.starts, 0), counts))
	}
	return Concat(make([]int, order), parts...)
}

// Concat joins lists of entries under a new shape. A single list is not copied.
func Concat(shape []int, parts ...COO) COO {
	if len(parts) == 1 {
		parts[0].Shape = shape
		return parts[0]
	}
	count := 0
	for _, part := range parts {
		count += part.Len()
	}
	all, at := NewCOO(shape, count), 0
	for _, part := range parts {
		for mode, index := range part.Index {
			copy(all.Index[mode][at:], index)
		}
		at += copy(all.Values[at:], part.Values)
	}
	return all
}

// Mirrored returns a matrix's entries together with their transposes times factor. The diagonal is not repeated.
func (c COO) Mirrored(factor float64) COO {
	all, count := Concat(c.Shape, c.T(), c), 0
	for e, value := range c.Values {
		if row, col := c.Index[0][e], c.Index[1][e]; row != col {
			all.Index[0][count], all.Index[1][count], all.Values[count] = col, row, factor*value
			count++
		}
	}
	return all.Close([]int{0, c.Len(), 0}, []int{count, c.Len()})
}
