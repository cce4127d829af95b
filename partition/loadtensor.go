package partition

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

// LoadTensor reads each rank's block. Sparse blocks are balanced by their
// entries, and laid out for factors with about the given number of columns.
func LoadTensor(ctx context.Context, g Group, source Source, columns int) (*Tensor, error) {
	x := &Tensor{Group: g}
	source, err := x.unwrap(source)
	if err != nil {
		return nil, err
	}
	if grid, ok := source.(format.Grid); ok {
		return x, x.loadGrid(ctx, grid)
	}
	part, err := source.(format.Reader).Read(ctx, g.Share)
	if err != nil {
		return nil, err
	}
	if x.About = part.About; part.Cells != nil {
		return x, x.loadRows(ctx, part)
	}
	return x, x.loadEntries(ctx, &part, columns)
}

// ChooseGrid factors the number of ranks over the modes so that slabs, and with
// them the factor rows that move, are short. The favoured mode counts double.
func ChooseGrid(shape []int, ranks, favoured int) []int {
	var primes []int
	for p := 2; ranks > 1; p++ {
		for ; ranks%p == 0; ranks /= p {
			primes = append(primes, p)
		}
	}
	grid, lengths := slices.Repeat([]int{1}, len(shape)), make([]float64, len(shape))
	for mode, side := range shape {
		if lengths[mode] = float64(side); mode == favoured {
			lengths[mode] *= 2
		}
	}
	for _, p := range slices.Backward(primes) {
		longest := slices.Index(lengths, slices.Max(lengths))
		grid[longest], lengths[longest] = grid[longest]*p, lengths[longest]/float64(p)
	}
	return grid
}

func (x *Tensor) setShape(shape []int, favoured int) error {
	switch {
	case len(shape) < 2 || len(shape) > kernel.MaxOrder:
		return fault.Inputf("%s has the shape %v, and a tensor has 2 to %d dimensions", x.Name, shape, kernel.MaxOrder)
	case slices.Min(shape) == 0:
		return fault.Inputf("%s is empty: its shape is %v", x.Name, shape)
	}
	x.Shape, x.Grid = shape, ChooseGrid(shape, x.Comm.Size(), favoured)
	return nil
}

// place returns a rank's slab in one mode.
func (x *Tensor) place(rank, mode int) int { return rank / dense.Cells(x.Grid[mode+1:]) % x.Grid[mode] }

// slabCapacity is Group.Capacity for the slabs of a mode.
func (x *Tensor) slabCapacity(mode int) []int {
	capacity := make([]int, x.Grid[mode]+1)
	for rank := range x.Comm.Size() {
		capacity[x.place(rank, mode)+1] += x.Capacity[rank+1] - x.Capacity[rank]
	}
	for slab := range x.Grid[mode] {
		capacity[slab+1] += capacity[slab]
	}
	return capacity
}

// addMode records the cuts of the next mode and joins the ranks that share our slab of it.
func (x *Tensor) addMode(ctx context.Context, cuts []int) error {
	n := len(x.modes)
	slab := x.place(x.Comm.Rank(), n)
	sharers, err := x.Comm.Split(ctx, slab, 0)
	if err != nil {
		return err
	}
	m := mode{lo: cuts[slab], hi: cuts[slab+1], sharers: sharers}
	m.cuts = collectives.EvenCuts(m.hi-m.lo, sharers.Size())
	m.owned = Space{Group: x.Group, N: x.Shape[n], Lo: m.lo + m.cuts[sharers.Rank()], Hi: m.lo + m.cuts[sharers.Rank()+1]}
	x.modes = append(x.modes, m)
	return nil
}

func (x *Tensor) loadGrid(ctx context.Context, source format.Grid) error {
	slowest := 0 // cutting it alone leaves each block in one piece, which is mapped and not copied
	if source.ColumnMajor() {
		slowest = len(source.Shape()) - 1
	}
	if err := x.setShape(source.Shape(), slowest); err != nil {
		return err
	}
	x.Kind = source.Kind()
	streams, err := x.Any(ctx, x.Threads.MustStream(dense.Cells(x.Shape)/x.Comm.Size()*x.Kind.Size()))
	if err != nil {
		return err
	}
	if streams {
		x.cutOnly(slowest)
	}
	for n, side := range x.Shape {
		if err := x.addMode(ctx, format.Share{Capacity: x.slabCapacity(n)}.Cuts(side)); err != nil {
			return err
		}
	}
	lo, hi := x.Corners()
	box, err := source.Box(x.Threads, lo, hi)
	if err != nil {
		return err
	}
	return x.finishDense(ctx, box)
}

func (x *Tensor) cutOnly(mode int) {
	x.Grid = slices.Repeat([]int{1}, len(x.Shape))
	x.Grid[mode] = x.Comm.Size()
}

// loadRows leaves a table's rows where they were read.
func (x *Tensor) loadRows(ctx context.Context, part format.Part) error {
	if err := x.setShape(part.Shape, 0); err != nil {
		return err
	}
	x.cutOnly(0)
	cuts, err := x.cutsFrom(ctx, part.FirstRow, x.Shape[0])
	if err := cmp.Or(err, x.addMode(ctx, cuts), x.addMode(ctx, []int{0, x.Shape[1]})); err != nil {
		return err
	}
	return x.finishDense(ctx, part.Cells.Box())
}

func (x *Tensor) finishDense(ctx context.Context, box dense.Box) error {
	if runs, length, _ := box.Runs(); runs > 1 {
		if err := x.Threads.Need("the block of "+x.Name, float64(runs*length*box.Array.Kind.Size()/8)); err != nil {
			return err
		}
	}
	box = box.Compact(x.Threads.Team)
	err := x.measure(ctx, &box.Array, box.Coordinates)
	x.local = dense.NewTree(x.Threads, box)
	return err
}

func (x *Tensor) loadEntries(ctx context.Context, part *format.Part, columns int) (err error) {
	if err := x.setShape(part.Shape, -1); err != nil {
		return err
	}
	entries, modes := part.TakeEntries(x.Threads), make([]slabs, len(x.Shape))
	for n, side := range x.Shape {
		if modes[n], err = balance(ctx, x.Group, entries.Index[n], side, x.slabCapacity(n)); err != nil {
			return err
		}
		if err := x.addMode(ctx, modes[n].cuts); err != nil {
			return err
		}
	}
	if entries, err = redistribute(ctx, x.Group, entries, modes); err != nil {
		return err
	}
	if part.Full {
		return x.finishDense(ctx, entries.Dense())
	}
	block := sparse.NewTensor(x.Threads, entries, columns)
	x.local, x.Sparse, x.OwnBytes = block, true, 4*len(x.Shape)*block.Len()
	values := dense.Float64s(block.Values)
	err = x.measure(ctx, &values, func(entry int) (place []int) {
		for _, index := range block.Index {
			place = append(place, int(index[entry]))
		}
		return place
	})
	if x.Scale != 0 {
		values.Read(block.Values, 0)
	}
	return err
}

// measure checks and scales this rank's values, and finds the norm. inBlock returns a value's place in the block.
func (x *Tensor) measure(ctx context.Context, values *dense.Array, inBlock func(int) []int) (err error) {
	err = x.survey(ctx, x.Group, asRow(*values), func(_, at int) []int {
		place := inBlock(at)
		for n, m := range x.modes {
			place[n] += m.lo
		}
		return place
	})
	if err != nil {
		return err
	}
	values.Exponent = int(x.Scale)
	sums := []float64{x.Threads.SumOfSquares(*values)}
	err = x.Sum(ctx, sums)
	x.Norm = math.Sqrt(sums[0])
	return err
}
