package partition

import (
	"cmp"
	"context"
	"math/bits"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

// histogramBits bounds the resolution, and so the traffic, of balancing a mode.
const histogramBits = 16

// slabs is one mode cut into parts of about equal work.
type slabs struct {
	cuts  []int
	shift uint
	part  []uint32 // of each run of 2^shift indices
}

func uncut(side int) slabs { return slabs{cuts: []int{0, side}, shift: 32, part: []uint32{0}} }

// balance cuts a mode so that part p gets the share of the work from capacity[p] to capacity[p+1].
func balance(ctx context.Context, g Group, index []uint32, side int, capacity []int) (slabs, error) {
	parts := len(capacity) - 1
	if parts == 1 {
		return uncut(side), nil
	}
	s := slabs{cuts: make([]int, parts+1), shift: uint(max(0, bits.Len(uint(side-1))-histogramBits))}
	histogram, threads := kernel.NewMatrix(1, (side-1)>>s.shift+1), g.Threads.Parts(len(index)/16)
	g.Threads.Sum(histogram, threads, func(thread int, counts Block) {
		for _, i := range index[len(index)*thread/threads : len(index)*(thread+1)/threads] {
			counts.Data[i>>s.shift]++
		}
	})
	work := histogram.Data
	if err := collectives.AllReduce(ctx, g.Comm, work, collectives.Sum); err != nil {
		return s, err
	}
	total, before := 0.0, 0.0
	for run := range work {
		work[run] += float64(int(format.RowWeight) << s.shift)
		total += work[run]
	}
	s.part = make([]uint32, len(work))
	part := 0
	for run, amount := range work {
		for (2*before+amount)*float64(capacity[parts]) > 2*total*float64(capacity[part+1]) {
			part++
			s.cuts[part] = run << s.shift
		}
		s.part[run], before = uint32(part), before+amount
	}
	for part++; part <= parts; part++ {
		s.cuts[part] = side
	}
	return s, nil
}

// redistribute sends each entry to the rank at its slabs' place in a row-major
// grid, and returns this rank's entries with coordinates relative to its block.
func redistribute(ctx context.Context, g Group, entries sparse.COO, modes []slabs) (sparse.COO, error) {
	if err := needToSort(g, entries); err != nil || g.Comm.Size() == 1 {
		return entries, err
	}
	cells, corner, shape, stride := make(sparse.Cells, len(modes)), make([]int, len(modes)), make([]int, len(modes)), g.Comm.Size()
	for mode, s := range modes {
		stride /= len(s.cuts) - 1
		cells[mode].Shift, cells[mode].Table = s.shift, make([]uint32, len(s.part))
		for run, part := range s.part {
			cells[mode].Table[run] = part * uint32(stride)
		}
		place := g.Comm.Rank() / stride % (len(s.cuts) - 1)
		corner[mode], shape[mode] = s.cuts[place], s.cuts[place+1]-s.cuts[place]
	}
	entries, leaving := entries.Bucket(g.Threads.Team, g.Comm.Size(), cells)
	arriving, err := arrivingCuts(ctx, g.Comm, leaving)
	if err := cmp.Or(err, g.Threads.Need("the entries", sparse.Footprint(len(modes), arriving[g.Comm.Size()]))); err != nil {
		return entries, err
	}
	mine := sparse.NewCOO(shape, arriving[g.Comm.Size()])
	for mode, index := range mine.Index {
		if err := exchange(ctx, g.Comm, entries.Index[mode], leaving, index, arriving); err != nil {
			return mine, err
		}
		sparse.Shift(g.Threads.Team, index, -corner[mode])
	}
	if err := exchange(ctx, g.Comm, entries.Values, leaving, mine.Values, arriving); err != nil {
		return mine, err
	}
	return mine, needToSort(g, mine)
}

func needToSort(g Group, entries sparse.COO) error {
	return g.Threads.Need("sorting the entries", max(1, float64(len(entries.Index))/2)*float64(entries.Len()))
}

// arrivingCuts returns where each rank's items will lie here, given where the items for each rank lie now.
func arrivingCuts(ctx context.Context, comm *collectives.Comm, leaving []int) ([]int, error) {
	counts := make([]int, comm.Size())
	for rank := range counts {
		counts[rank] = leaving[rank+1] - leaving[rank]
	}
	counts, err := collectives.Counts(ctx, comm, counts)
	arriving := make([]int, comm.Size()+1)
	for rank, count := range counts {
		arriving[rank+1] = arriving[rank] + count
	}
	return arriving, err
}

func exchange[T collectives.Number](ctx context.Context, comm *collectives.Comm, from []T, leaving []int, to []T, arriving []int) error {
	send, recv := make([][]T, comm.Size()), make([][]T, comm.Size())
	for rank := range send {
		send[rank], recv[rank] = from[leaving[rank]:leaving[rank+1]], to[arriving[rank]:arriving[rank+1]]
	}
	return collectives.AllToAll(ctx, comm, send, recv)
}
