package sparse

import (
	"slices"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/team"
)

// CSR is a matrix in compressed sparse rows: row i is entries [Starts[i], Starts[i+1]).
// A row's entries may be in any order, and repeated columns add up.
type CSR struct {
	Cols   int
	Starts []int
	Index  []uint32
	Values dense.Array
}

// Rows returns the number of rows.
func (a CSR) Rows() int { return len(a.Starts) - 1 }

// Slice returns rows [lo, hi), which share a's entries.
func (a CSR) Slice(lo, hi int) CSR {
	first, end := a.Starts[lo], a.Starts[hi]
	return CSR{Cols: a.Cols, Starts: FromZero(a.Starts[lo : hi+1]), Index: a.Index[first:end], Values: a.Values.Slice(first, end)}
}

// FromZero returns row starts that begin with 0.
func FromZero(starts []int) []int {
	if starts[0] == 0 {
		return starts
	}
	moved := make([]int, len(starts))
	for i, start := range starts {
		moved[i] = start - starts[0]
	}
	return moved
}

// RowOf returns the row that holds an entry.
func (a CSR) RowOf(entry int) int {
	row, _ := slices.BinarySearch(a.Starts, entry+1)
	return row - 1
}

// CSR compresses a matrix's entries, and may reuse their memory.
func (c COO) CSR(t *team.Team) CSR {
	c, grid := c.tile(t, c.bands())
	shift := grid.shifts[0]
	a := CSR{Cols: c.Shape[1], Starts: kernel.Alloc[int](c.Shape[0] + 1), Index: c.Index[1], Values: dense.Float64s(c.Values)}
	t.Chunks(grid.slabs[0], 1, func(_, slab, _ int) {
		e, end := grid.starts[slab], grid.starts[slab+1]
		for row := slab << shift; row < min((slab+1)<<shift, c.Shape[0]); row++ {
			for e < end && int(c.Index[0][e]) == row {
				e++
			}
			a.Starts[row+1] = e
		}
	})
	kernel.Discard(c.Index[0])
	return a
}

// COO lists the entries, as rows from firstRow on of a matrix with the given shape.
func (a CSR) COO(t *team.Team, shape []int, firstRow int) COO {
	c := NewCOO(shape, len(a.Index))
	t.Chunks(a.Rows(), 1024, func(_, lo, hi int) {
		copy(c.Index[1][a.Starts[lo]:], a.Index[a.Starts[lo]:a.Starts[hi]])
		a.Values.Read(c.Values[a.Starts[lo]:a.Starts[hi]], a.Starts[lo])
		for row := lo; row < hi; row++ {
			for e := a.Starts[row]; e < a.Starts[row+1]; e++ {
				c.Index[0][e] = uint32(firstRow + row)
			}
		}
	})
	return c
}

// AddRows adds the rows from the given one on to the dense m. column maps a stored index to a column of m.
func (a CSR) AddRows(m kernel.Matrix, row int, column func(index uint32) int, buffer *[]float64) {
	for i := range m.Rows {
		out, lo, hi := m.Row(i), a.Starts[row+i], a.Starts[row+i+1]
		for e, value := range a.Values.Values(lo, hi, buffer) {
			out[column(a.Index[lo+e])] += value
		}
	}
}

func (a CSR) run(lo, hi int, buffer *[]float64) kernel.SparseRows {
	return kernel.SparseRows{Starts: a.Starts[lo : hi+1], Index: a.Index[a.Starts[lo]:], Values: a.Values.Values(a.Starts[lo], a.Starts[hi], buffer)}
}
