package gen

import (
	"context"
	"math"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

// events is a sparse tensor of counts. Each event comes from one of rank
// sources, and in every mode a source favours a few indices of its own.
type events struct{ spec }

func openEvents(s spec) (format.Source, error) { return events{s}, nil }

func (g events) Order() int { return len(g.shape) }

func (g events) Read(_ context.Context, s format.Share) (format.Part, error) {
	lo, hi := s.Range(int(g.settings["entries"]))
	if err := s.Threads.Need(g.text, sparse.Footprint(len(g.shape), hi-lo)); err != nil {
		return format.Part{}, err
	}
	entries, sources := sparse.NewCOO(g.shape, hi-lo), g.stream("sources")
	for mode, side := range g.shape {
		homes, steps := g.stream("homes").Sub(mode), g.stream("steps").Sub(mode)
		s.Threads.Chunks(hi-lo, 1<<14, func(_, from, to int) {
			for e := from; e < to; e++ {
				u := steps.Uniform(lo + e)
				u *= u * u
				home := homes.Below(sources.Below(lo+e, int(g.settings["rank"])), side)
				entries.Index[mode][e], entries.Values[e] = uint32((home+int(u*u*float64(side)))%side), 1
			}
		})
	}
	return format.Part{Shape: g.shape, Entries: entries}, nil
}

// graph is the adjacency matrix of an undirected graph whose communities are runs of nodes.
// An edge's second end is anywhere with probability mixing, and otherwise in the first end's community.
type graph struct{ spec }

func openGraph(s spec) (format.Source, error) {
	s.settings["communities"] = math.Min(s.settings["communities"], float64(s.shape[0]))
	return graph{s}, nil
}

func (g graph) Read(_ context.Context, s format.Share) (format.Part, error) {
	n, communities, mixing := g.shape[0], g.settings["communities"], g.settings["mixing"]
	lo, hi := s.Range(int(float64(n) * g.settings["degree"] / 2))
	if err := s.Threads.Need(g.text, sparse.Footprint(2, hi-lo)); err != nil {
		return format.Part{}, err
	}
	edges := sparse.NewCOO([]int{n, n}, hi-lo)
	tails, heads, strays := g.stream("tails"), g.stream("heads"), g.stream("strays")
	width := int(math.Ceil(float64(n) / communities))
	s.Threads.Chunks(hi-lo, 1<<14, func(_, from, to int) {
		for e := from; e < to; e++ {
			tail, first, count := tails.Below(lo+e, n), 0, n
			if strays.Uniform(lo+e) >= mixing {
				first = tail / width * width
				count = min(width, n-first)
			}
			edges.Index[0][e], edges.Index[1][e], edges.Values[e] = uint32(tail), uint32(first+heads.Below(lo+e, count)), 1
		}
	})
	edges, err := edges.Mirrored(s.Threads, 1)
	return format.Part{Shape: edges.Shape, Entries: edges}, err
}

// mesh is the finite-difference Laplacian of a box with Dirichlet boundaries.
type mesh struct {
	spec
	n int
}

func openMesh(s spec) (format.Source, error) {
	n, err := s.cells(sparse.MaxSide)
	return mesh{s, n}, err
}

func (g mesh) Read(_ context.Context, s format.Share) (format.Part, error) {
	lo, hi := s.Range(g.n)
	most, strides := (2*len(g.shape)+1)*(hi-lo), dense.NewBox(g.shape, false, dense.Array{}).Strides
	if err := s.Threads.Need(g.text, sparse.Footprint(2, most)); err != nil {
		return format.Part{}, err
	}
	a, values := sparse.CSR{Cols: g.n, Starts: make([]int, 1, hi-lo+1), Index: make([]uint32, 0, most)}, make([]float64, 0, most)
	add := func(col int, value float64) { a.Index, values = append(a.Index, uint32(col)), append(values, value) }
	for row := lo; row < hi; row++ {
		add(row, float64(2*len(g.shape)))
		for mode, stride := range strides {
			at := row / stride % g.shape[mode]
			if at > 0 {
				add(row-stride, -1)
			}
			if at < g.shape[mode]-1 {
				add(row+stride, -1)
			}
		}
		a.Starts = append(a.Starts, len(values))
	}
	a.Values = dense.Float64s(values)
	return format.Part{Shape: []int{g.n, g.n}, Rows: &a, FirstRow: lo}, nil
}
