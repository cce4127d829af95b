package qr

import (
	"context"
	"math"

	"github.com/manyfold-go/manyfold/internal/householder"
	"github.com/manyfold-go/manyfold/internal/kernel"
)

const (
	// leafRows makes eight columns of a leaf fit in the first-level cache.
	leafRows = 512
	// Up to this width, factoring a leaf again is quicker than storing its reflectors in fresh memory.
	narrow = 256
)

// chain is one thread's rows, folded into a triangle a leaf at a time.
//
// Q is formed last leaf first. Rather than keep every leaf's reflectors, which
// take as much memory as A, a chain keeps the triangle at the start of each
// segment of leaves, and factors one segment again when its turn comes.
type chain struct {
	*Factorization
	lo, hi      int // local rows
	segmentRows int

	triangle householder.Triangle
	weights  kernel.Matrix // on the way down: this chain's Q is wanted times these
	starts   []householder.Triangle
	steps    []householder.Step // of one segment
	leaves   []kernel.Matrix
	merge    householder.Step // with the chain that absorbed this one

	work   householder.Work
	buffer []float64
	probe  probe
}

func (f *Factorization) newChains() ([]*chain, error) {
	rows := f.a.Range()
	chains := make([]*chain, max(1, min(rows.Threads.Size(), rows.Owned()/max(leafRows, 2*f.cols))))
	each, stride := rows.Owned()/len(chains)+1, float64(kernel.Padded(f.cols)+kernel.Line)
	fits := func(leaves int) error {
		triangles := 3 + math.Log2(float64(rows.Comm.Size()))
		if f.keepsQ {
			triangles += float64(each / (leaves * leafRows))
		}
		held := 1.2*float64(min(each, (leaves+1)*leafRows)) + triangles*float64(kernel.Padded(f.width()))
		return rows.Threads.Need("the QR factorization", float64(len(chains))*held*stride)
	}
	leaves := 1
	if f.keepsQ {
		if leaves = each/leafRows + 1; f.cols <= narrow || fits(leaves) != nil {
			// This length of segment makes its leaves and the saved triangles take equal memory, which is the least in all.
			leaves = int(math.Sqrt(float64(each)*float64(f.width())))/leafRows + 1
		}
	}
	for i := range chains {
		chains[i] = &chain{
			Factorization: f, lo: rows.Owned() * i / len(chains), hi: rows.Owned() * (i + 1) / len(chains),
			segmentRows: leaves * leafRows, steps: make([]householder.Step, leaves), leaves: make([]kernel.Matrix, leaves),
		}
	}
	return chains, fits(leaves)
}

func (c *chain) reduce(ctx context.Context) error {
	c.triangle, c.probe = householder.NewTriangle(c.a.Range().N, c.cols), newProbe(c.cols, c.width())
	if c.keepsQ {
		c.starts = c.triangle.Copies(max(0, c.hi-c.lo-1) / c.segmentRows)
	}
	for segment, lo := 0, c.lo; lo < c.hi; segment, lo = segment+1, lo+c.segmentRows {
		last := lo+c.segmentRows >= c.hi
		if c.keepsQ && !last {
			c.starts[segment].Assign(c.triangle)
		}
		if err := c.factorSegment(ctx, &c.triangle, lo, c.keepsQ && last, true); err != nil {
			return err
		}
	}
	return nil
}

func (c *chain) factorSegment(ctx context.Context, r *householder.Triangle, lo int, forQ, firstTime bool) error {
	for i := 0; i < len(c.steps) && lo < c.hi; i, lo = i+1, lo+leafRows {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		rows := leaf(&c.leaves[i], min(leafRows, c.hi-lo), c.cols)
		c.a.CopyRows(rows.ColRange(0, c.cols), lo, &c.buffer)
		if firstTime {
			c.probe.seeA(rows, c.a.Range().Lo+lo, c.keepsQ)
		}
		c.steps[i].Factor(r, rows, householder.Options{Cols: c.cols, ROnly: !forQ}, &c.work)
	}
	return nil
}

func (c *chain) expand(ctx context.Context, thread int, emit Emit) error {
	var memory kernel.Matrix
	for segment := len(c.starts); segment >= 0 && c.lo < c.hi; segment-- {
		lo := c.lo + segment*c.segmentRows
		if segment < len(c.starts) {
			if err := c.factorSegment(ctx, &c.starts[segment], lo, true, false); err != nil {
				return err
			}
		}
		for i := (min(c.segmentRows, c.hi-lo) - 1) / leafRows; i >= 0; i-- {
			q, row := leaf(&memory, c.steps[i].Rows(), c.width()), c.a.Range().Lo+lo+i*leafRows
			c.steps[i].Expand(c.weights, q, &c.work)
			c.probe.seeQ(q, row)
			if err := emit(thread, row, q.ColRange(0, c.width())); err != nil {
				return err
			}
		}
	}
	return nil
}
