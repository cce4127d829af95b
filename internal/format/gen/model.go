package gen

import (
	"math"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/kernel"
)

// model is a dense sum of Gaussian rank-one terms, plus noise. Term r has the weight (r+1)^-decay,
// and noise is relative to the root mean square of the sum.
type model struct{ spec }

func openModel(s spec) (format.Source, error) {
	_, err := s.cells(1 << 56)
	return model{s}, err
}

func (m model) Shape() []int      { return m.shape }
func (m model) Kind() dense.Kind  { return dense.Float64 }
func (m model) ColumnMajor() bool { return false }

func (m model) Box(t *dense.Threads, lo, hi []int) (dense.Box, error) {
	whole := dense.NewBox(m.shape, false, dense.Array{})
	shape, _, _ := whole.Span(lo, hi)
	last, rank := len(shape)-1, int(m.settings["rank"])
	if err := t.Need(m.text, float64(dense.Cells(shape)+rank*shape[last])); err != nil {
		return dense.Box{}, err
	}
	cells := kernel.NewMatrix(dense.Cells(shape[:last]), shape[last])
	box := dense.NewBox(shape, false, dense.Float64s(cells.Data))
	if cells.Empty() {
		return box, nil
	}
	// The last factor is padded so that every cell takes the same path through the kernel, wherever the box begins.
	fastest, energy := kernel.NewMatrix(rank, kernel.Padded(cells.Cols)), 0.0
	terms, noise := m.stream("factors"), m.stream("noise")
	for r := range rank {
		weight, factor := math.Pow(float64(r+1), -m.settings["decay"]), terms.Sub(last)
		for j := range cells.Cols {
			fastest.Set(r, j, weight*factor.Normal((lo[last]+j)*rank+r))
		}
		energy += weight * weight
	}
	spread := m.settings["noise"] * math.Sqrt(energy)
	t.EachPanel(cells.Rows, cells.Cols+rank, func(thread, from, to int) {
		slower, firstCells := kernel.Reuse(&t.Scratch[thread].Panel, to-from, rank), make([]int, to-from)
		for i := range firstCells {
			row, rest := slower.Row(i), from+i
			for r := range row {
				row[r] = 1
			}
			for mode := last - 1; mode >= 0; mode-- {
				index, factor := lo[mode]+rest%shape[mode], terms.Sub(mode)
				for r := range row {
					row[r] *= factor.Normal(index*rank + r)
				}
				firstCells[i], rest = firstCells[i]+index*whole.Strides[mode], rest/shape[mode]
			}
		}
		signal := kernel.Reuse(&t.Scratch[thread].Tile, to-from, fastest.Cols)
		kernel.Mul(signal, slower, fastest)
		for i, first := range firstCells {
			row, clean := cells.Row(from+i), signal.Row(i)
			for j := range row {
				row[j] = clean[j] + spread*noise.Centred(first+lo[last]+j)
			}
		}
	})
	return box, nil
}
