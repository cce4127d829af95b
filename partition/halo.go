package partition

import (
	"context"
	"slices"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

// halo moves just the rows of a strip that another rank's entries refer to.
type halo struct {
	space     Space
	ghostCuts []int    // the ghost rows of each owner
	lent      []uint32 // our rows that each rank refers to, one rank after another
	lentCuts  []int

	ghostRows, lentRows []float64
	ghostParts, parts   [][]float64
}

func newHalo(ctx context.Context, s Space, cuts []int, ghosts []uint32) (*halo, error) {
	size := s.Comm.Size()
	h := &halo{space: s, ghostCuts: make([]int, size+1), ghostParts: make([][]float64, size), parts: make([][]float64, size)}
	for rank, cut := range cuts {
		h.ghostCuts[rank], _ = slices.BinarySearch(ghosts, uint32(cut))
	}
	var err error
	if h.lentCuts, err = arrivingCuts(ctx, s.Comm, h.ghostCuts); err != nil {
		return nil, err
	}
	h.lent = make([]uint32, h.lentCuts[size])
	err = exchange(ctx, s.Comm, ghosts, h.ghostCuts, h.lent, h.lentCuts)
	sparse.Shift(s.Threads.Team, h.lent, -s.Lo)
	return h, err
}

type line = [kernel.Line]float64

// fetch returns the ghost rows of the strip whose own rows are x, and calls meanwhile, if set, as they travel.
func (h *halo) fetch(ctx context.Context, x Block, meanwhile func()) (Block, error) {
	packed := kernel.Reuse(&h.lentRows, len(h.lent), kernel.Line)
	for rank, part := range lines(h.parts, packed, h.lentCuts) {
		rows := h.lent[h.lentCuts[rank]:h.lentCuts[rank+1]]
		if len(rows) == x.Rows {
			h.parts[rank] = x.Data[:len(part)]
			continue
		}
		h.space.Threads.EachPanel(len(rows), kernel.Line, func(_, lo, hi int) {
			for i, row := range rows[lo:hi] {
				*(*line)(part[(lo+i)*kernel.Line:]) = *(*line)(x.Data[int(row)*kernel.Line:])
			}
		})
	}
	ghosts := kernel.Reuse(&h.ghostRows, h.ghostCuts[len(h.ghostCuts)-1], kernel.Line)
	return ghosts, collectives.AllToAllDuring(ctx, h.space.Comm, h.parts, lines(h.ghostParts, ghosts, h.ghostCuts), meanwhile)
}

// add sends ghost rows to their owners, and adds those that arrive to z in order of rank.
func (h *halo) add(ctx context.Context, z, ghosts Block) error {
	arrived := kernel.Reuse(&h.lentRows, len(h.lent), kernel.Line)
	err := collectives.AllToAll(ctx, h.space.Comm, lines(h.ghostParts, ghosts, h.ghostCuts), lines(h.parts, arrived, h.lentCuts))
	for rank, part := range h.parts {
		rows := h.lent[h.lentCuts[rank]:h.lentCuts[rank+1]]
		h.space.Threads.EachPanel(len(rows), kernel.Line, func(_, lo, hi int) {
			for i, row := range rows[lo:hi] {
				sum, term := (*line)(z.Data[int(row)*kernel.Line:]), (*line)(part[(lo+i)*kernel.Line:])
				for c := range sum {
					sum[c] += term[c]
				}
			}
		})
	}
	return err
}

func lines(parts [][]float64, strip Block, cuts []int) [][]float64 {
	for rank := range parts {
		parts[rank] = strip.Data[cuts[rank]*kernel.Line : cuts[rank+1]*kernel.Line]
	}
	return parts
}
