package sparse

import (
	"math/bits"
	"sort"
	"sync/atomic"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/team"
)

// Block is one worker's rows of a matrix, divided by who owns each column's
// entry of a vector. Products then read the worker's own rows of a vector in
// place, and need only the ghost rows from the other workers.
type Block struct {
	own, ghost CSR
	firstOwn   int
	Ghosts     []uint32 // the other workers' columns in use, ascending
	runs       []int    // row boundaries of cache-sized pieces of about equal work
}

const runWork = 12_000

// NewBlock divides a for one of the workers, of which each owns the columns from its cut to the next.
func NewBlock(t *team.Team, a CSR, cuts []int, worker int) *Block {
	lo, hi := cuts[worker], cuts[worker+1]
	b := &Block{own: a, firstOwn: lo, runs: []int{0}}
	work := func(row int) int { return a.Starts[row] + 8*row }
	for row := 0; row < a.Rows(); {
		limit := work(row) + runWork
		row += 1 + sort.Search(a.Rows()-row-1, func(i int) bool { return work(row+1+i) >= limit })
		b.runs = append(b.runs, row)
	}
	if hi-lo < a.Cols {
		b.divide(t, a, cuts, uint32(lo), uint32(hi-lo))
	}
	return b
}

func (b *Block) divide(t *team.Team, a CSR, cuts []int, first, count uint32) {
	ownBefore, used := make([]int, len(b.runs)), make([]uint64, a.Cols/64+1)
	t.Chunks(len(b.runs)-1, 1, func(_, run, _ int) {
		own := 0
		for _, column := range a.Index[a.Starts[b.runs[run]]:a.Starts[b.runs[run+1]]] {
			if word, bit := &used[column/64], uint64(1)<<(column%64); atomic.LoadUint64(word)&bit == 0 {
				atomic.OrUint64(word, bit)
			}
			own += below(column-first, count)
		}
		ownBefore[run+1] = own
	})
	for run := 1; run < len(b.runs); run++ {
		ownBefore[run] += ownBefore[run-1]
	}
	for worker, cut := range cuts[1:] {
		fillIfNearlyFull(used, cuts[worker], cut)
	}
	ghostsBefore := make([]uint32, len(used))
	for w := range used {
		ghostsBefore[w] = uint32(len(b.Ghosts))
		for rest := used[w]; rest != 0; rest &= rest - 1 {
			if bit := bits.TrailingZeros64(rest); uint32(64*w+bit)-first >= count {
				b.Ghosts = append(b.Ghosts, uint32(64*w+bit))
			} else {
				used[w] &^= 1 << bit
			}
		}
	}

	// Both parts share arrays, own entries first, so that placing an entry takes no branch.
	owned, index, values := ownBefore[len(b.runs)-1], kernel.Alloc[uint32](len(a.Index)), a.Values.Like(len(a.Index))
	b.own = CSR{Cols: int(count), Starts: kernel.Alloc[int](len(a.Starts)), Index: index[:owned], Values: values.Slice(0, owned)}
	b.ghost = CSR{Cols: len(b.Ghosts), Starts: kernel.Alloc[int](len(a.Starts)), Index: index[owned:], Values: values.Slice(owned, len(index))}
	targets := make([][]int, t.Size())
	t.Chunks(len(b.runs)-1, 1, func(thread, run, _ int) {
		from := a.Starts[b.runs[run]]
		own, to := ownBefore[run], targets[thread][:0]
		for row := b.runs[run]; row < b.runs[run+1]; row++ {
			for e := a.Starts[row]; e < a.Starts[row+1]; e++ {
				column := a.Index[e]
				mine, ghostPlace := below(column-first, count), owned+e-own
				ghost := ghostsBefore[column/64] + uint32(bits.OnesCount64(used[column/64]&(1<<(column%64)-1)))
				place := ghostPlace + mine*(own-ghostPlace)
				index[place] = ghost + uint32(mine)*(column-first-ghost)
				to, own = append(to, place), own+mine
			}
			b.own.Starts[row+1], b.ghost.Starts[row+1] = own, a.Starts[row+1]-own
		}
		scatterArray(values, a.Values.Slice(from, from+len(to)), to)
		targets[thread] = to
	})
}

// fillIfNearlyFull sets bits [lo, hi) if most are set. An owner can send all of its rows without first packing them.
func fillIfNearlyFull(set []uint64, lo, hi int) {
	count := 0
	for _, word := range set[lo/64 : hi/64] {
		count += bits.OnesCount64(word)
	}
	for i := lo; i < hi && hi-lo > 1024 && 10*count > 9*(hi-lo); i++ {
		set[i/64] |= 1 << (i % 64)
	}
}

// below returns 1 if a < b and otherwise 0.
func below(a, b uint32) int { return int((uint64(a) - uint64(b)) >> 63) }

func scatterArray(out, in dense.Array, to []int) {
	switch in.Kind.Size() {
	case 8:
		scatter(kernel.Cast[uint64](out.Bytes), kernel.Cast[uint64](in.Bytes), to)
	case 4:
		scatter(kernel.Cast[uint32](out.Bytes), kernel.Cast[uint32](in.Bytes), to)
	case 2:
		scatter(kernel.Cast[uint16](out.Bytes), kernel.Cast[uint16](in.Bytes), to)
	default:
		scatter(out.Bytes, in.Bytes, to)
	}
}

// Entries returns the number of stored entries.
func (b *Block) Entries() int { return len(b.own.Index) + len(b.ghost.Index) }

// CopyRows sets the dense m to the rows from the given one on.
func (b *Block) CopyRows(m kernel.Matrix, row int, buffer *[]float64) {
	m.Zero()
	b.own.AddRows(m, row, func(index uint32) int { return b.firstOwn + int(index) }, buffer)
	if len(b.Ghosts) > 0 {
		b.ghost.AddRows(m, row, func(index uint32) int { return int(b.Ghosts[index]) }, buffer)
	}
}

// Pass is one read of a block A. All of its matrices are contiguous and eight columns wide.
type Pass struct {
	X      kernel.Matrix // if set, first Y ← Alpha·A·X + Beta·Y + Gamma·X over the own columns
	GhostX kernel.Matrix // if set, Y then gains Alpha·A·GhostX over the others
	Update kernel.Update
	Z      kernel.Matrix // if set, then Z ← Aᵀ·Y, own rows before ghost rows
	Y      kernel.Matrix // if not set, only a piece of it ever exists
}

// Stream runs a pass over the block.
func (b *Block) Stream(t *dense.Threads, p Pass) {
	runs := len(b.runs) - 1
	if p.Z.Cols == 0 {
		t.Chunks(runs, 2, func(thread, lo, hi int) { b.over(p, lo, hi, &t.Scratch[thread]) })
		return
	}
	// Each thread sums into a Z of its own, so more threads help only while that costs less than their entries.
	parts := max(1, min(t.Size(), runs, b.Entries()/max(1, p.Z.Rows)))
	t.Sum(p.Z, parts, func(thread int, z kernel.Matrix) {
		mine := p
		mine.Z = z
		b.over(mine, runs*thread/parts, runs*(thread+1)/parts, &t.Scratch[thread])
	})
}

func (b *Block) over(p Pass, firstRun, endRun int, scratch *dense.Scratch) {
	for run := firstRun; run < endRun; run++ {
		lo, hi := b.runs[run], b.runs[run+1]
		hasGhosts := len(b.Ghosts) > 0 && b.ghost.Starts[lo] < b.ghost.Starts[hi]
		var y, shifted kernel.Matrix
		if p.Y.Cols > 0 {
			y = p.Y.RowRange(lo, hi)
		} else {
			y = kernel.Reuse(&scratch.Panel, hi-lo, kernel.Line)
		}
		if p.X.Cols > 0 {
			if p.Update.Gamma != 0 {
				shifted = p.X.RowRange(lo, hi)
			}
			b.own.run(lo, hi, &scratch.Tile).Gather(y, p.Update, p.X, shifted)
		}
		if p.GhostX.Cols > 0 && hasGhosts {
			b.ghost.run(lo, hi, &scratch.Tile).Gather(y, kernel.Update{Alpha: p.Update.Alpha, Beta: 1}, p.GhostX, shifted)
		}
		if p.Z.Cols > 0 {
			b.own.run(lo, hi, &scratch.Tile).Scatter(p.Z.RowRange(0, b.own.Cols), y)
			if hasGhosts {
				b.ghost.run(lo, hi, &scratch.Tile).Scatter(p.Z.RowRange(b.own.Cols, p.Z.Rows), y)
			}
		}
	}
}
