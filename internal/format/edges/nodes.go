package edges

import (
	"context"
	"encoding/binary"
	"hash/maphash"
	"math"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

// numbering gives nodes provisional numbers as threads parse, and final ones when all ranks have finished.
type numbering interface {
	number(name []byte) uint32
	failed() bool
	// renumber is a collective. It returns the number of nodes and, on rank 0 if wanted, their names.
	renumber(ctx context.Context, s format.Share, edges sparse.COO, wantNames bool) (count int, names []string, err error)
}

// byNumber is the fast way for nodes that are whole numbers without leading zeros.
type byNumber struct{ unfit atomic.Bool }

func (n *byNumber) failed() bool { return n.unfit.Load() }

func (n *byNumber) number(name []byte) uint32 {
	value, fit := 0, len(name) <= 10 && (name[0] != '0' || len(name) == 1)
	for _, c := range name {
		value, fit = value*10+int(c-'0'), fit && c-'0' < 10
	}
	if !fit || value >= math.MaxUint32 {
		n.unfit.Store(true)
	}
	return uint32(value)
}

func (n *byNumber) renumber(ctx context.Context, s format.Share, edges sparse.COO, wantNames bool) (count int, names []string, err error) {
	limits := []int{int(max(sparse.Largest(edges.Index[0]), sparse.Largest(edges.Index[1]))) + 1, edges.Len()}
	if n.failed() {
		limits[0] = math.MaxInt
	}
	if err := collectives.AllReduce(ctx, s.Comm, limits, collectives.Max); err != nil {
		return 0, nil, err
	}
	if limits[0] > 8*limits[1]*s.Comm.Size()+1<<20 { // a table of all numbers would outgrow the edges
		return 0, nil, errNotNumbered
	}
	present, final := appearing(edges, limits[0]), make([]uint32, limits[0])
	err = collectives.AllReduce(ctx, s.Comm, present, collectives.Max)
	for node, appears := range present {
		if final[node], count = uint32(count), count+int(appears); appears > 0 && wantNames && s.Comm.Rank() == 0 {
			names = append(names, strconv.Itoa(node))
		}
	}
	translate(s, edges, final)
	return count, names, err
}

// appearing returns 1 for each number below limit that some edge has.
func appearing(edges sparse.COO, limit int) []uint8 {
	present := make([]uint8, limit)
	for _, index := range edges.Index {
		for _, node := range index {
			present[node] = 1
		}
	}
	return present
}

func translate(s format.Share, edges sparse.COO, final []uint32) {
	s.Threads.Chunks(edges.Len(), 1<<16, func(_, lo, hi int) {
		for _, index := range edges.Index {
			for e, node := range index[lo:hi] {
				index[lo+e] = final[node]
			}
		}
	})
}

// byName takes any names. Every rank ends up with the list of all nodes, though not of all edges.
type byName struct {
	count  atomic.Uint32
	shards [64]struct {
		sync.Mutex
		numbers map[string]uint32
	}
}

var shardSeed = maphash.MakeSeed()

func (n *byName) failed() bool { return false }

func (n *byName) number(name []byte) uint32 {
	shard := &n.shards[maphash.Bytes(shardSeed, name)%uint64(len(n.shards))]
	shard.Lock()
	defer shard.Unlock()
	number, known := shard.numbers[string(name)]
	if !known {
		if shard.numbers == nil {
			shard.numbers = map[string]uint32{}
		}
		number = n.count.Add(1) - 1
		shard.numbers[string(name)] = number
	}
	return number
}

func (n *byName) renumber(ctx context.Context, s format.Share, edges sparse.COO, wantNames bool) (count int, names []string, err error) {
	// A scan that began inside a quoted field, and was done again, may have left names that no edge has.
	used := appearing(edges, int(n.count.Load()))
	var packed []byte
	for i := range n.shards {
		for name, number := range n.shards[i].numbers {
			if used[number] > 0 {
				packed = append(binary.AppendUvarint(packed, uint64(len(name))), name...)
			}
		}
	}
	lists, err := collectives.Collect(ctx, s.Comm, packed)
	if err != nil {
		return 0, nil, err
	}
	for _, list := range lists {
		for all, at := string(list), 0; at < len(list); {
			length, size := binary.Uvarint(list[at:])
			names, at = append(names, all[at+size:at+size+int(length)]), at+size+int(length)
		}
	}
	slices.SortFunc(names, format.Natural)
	names = slices.Compact(names)
	final := make([]uint32, n.count.Load())
	for place, name := range names {
		if number, ours := n.shards[maphash.String(shardSeed, name)%uint64(len(n.shards))].numbers[name]; ours {
			final[number] = uint32(place)
		}
	}
	translate(s, edges, final)
	if count = len(names); !wantNames || s.Comm.Rank() > 0 {
		names = nil
	}
	return count, names, nil
}
