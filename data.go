package manyfold

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/sparse"
	"github.com/manyfold-go/manyfold/partition"
)

// Sparse is a matrix in compressed sparse rows. It is a mat.Matrix.
type Sparse struct{ rows sparse.CSR }

// NewSparse returns the matrix in which values[e] stands at (i[e], j[e]). Repeated places add up.
func NewSparse(rows, cols int, i, j []int, values []float64) (*Sparse, error) {
	source, err := partition.FromEntries([]int{rows, cols}, [][]int{i, j}, values)
	if err != nil {
		return nil, err
	}
	g, err := partition.NewGroup(context.Background(), collectives.Self(), 0)
	if err != nil {
		return nil, err
	}
	part, err := source.(format.Reader).Read(context.Background(), g.Share)
	if err != nil {
		return nil, err
	}
	return &Sparse{part.Entries.CSR(g.Threads.Team)}, nil
}

// Dims returns the numbers of rows and columns.
func (s *Sparse) Dims() (rows, cols int) { return s.rows.Rows(), s.rows.Cols }

// At returns element (i, j). Like gonum's matrices, it panics outside the matrix.
func (s *Sparse) At(i, j int) float64 {
	if rows, cols := s.Dims(); i < 0 || i >= rows || j < 0 || j >= cols {
		panic(mat.ErrIndexOutOfRange)
	}
	first := s.rows.Starts[i]
	if at, found := slices.BinarySearch(s.rows.Index[first:s.rows.Starts[i+1]], uint32(j)); found {
		return s.rows.Values.At(first + at)
	}
	return 0
}

// T returns the transpose, without copying.
func (s *Sparse) T() mat.Matrix { return mat.Transpose{Matrix: s} }

// DoNonZero calls visit for each stored entry, row by row.
func (s *Sparse) DoNonZero(visit func(i, j int, value float64)) {
	values := s.rows.Values.Values(0, len(s.rows.Index), nil)
	for i := range s.rows.Rows() {
		for e := s.rows.Starts[i]; e < s.rows.Starts[i+1]; e++ {
			visit(i, int(s.rows.Index[e]), values[e])
		}
	}
}

// sparseSource lends each rank its rows.
type sparseSource struct{ sparse.CSR }

func (sparseSource) Name() string { return "the input" }

func (s sparseSource) Read(_ context.Context, share format.Share) (format.Part, error) {
	lo, hi := share.BalancedRows(s.Rows(), func(row int) int { return s.Starts[row] })
	return format.Part{Shape: []int{s.Rows(), s.Cols}, Rows: new(s.Slice(lo, hi)), FirstRow: lo}, nil
}

// sourceOf uses dense and sparse matrices and their transposes in place. Others that can list their nonzeros stay sparse.
func sourceOf(a mat.Matrix) (partition.Source, error) {
	if a == nil {
		return nil, fault.Inputf("manyfold: the matrix is nil")
	}
	stored, transposed := a, false
	if t, ok := a.(mat.Transpose); ok {
		stored, transposed = t.Matrix, true
	}
	rows, cols := stored.Dims()
	var source partition.Source
	var err error
	switch stored := stored.(type) {
	case *Sparse:
		if !transposed {
			return sparseSource{stored.rows}, nil
		}
		source, err = entriesOf(stored, rows, cols, true)
	case mat.RawMatrixer:
		raw := stored.RawMatrix()
		block := partition.Block{Rows: raw.Rows, Cols: raw.Cols, RowStride: raw.Stride, ColStride: 1, Data: raw.Data}
		if transposed {
			block = block.T()
		}
		source = partition.FromBlock(block)
	case mat.NonZeroDoer:
		source, err = entriesOf(stored, rows, cols, transposed)
	default:
		if rows == 0 || cols == 0 {
			return partition.FromBlock(partition.Block{}), nil
		}
		return sourceOf(mat.DenseCopyOf(a))
	}
	return source, err
}

func entriesOf(a mat.NonZeroDoer, rows, cols int, transposed bool) (partition.Source, error) {
	shape, index := []int{rows, cols}, make([][]int, 2)
	var values []float64
	a.DoNonZero(func(i, j int, value float64) {
		index[0], index[1], values = append(index[0], i), append(index[1], j), append(values, value)
	})
	if transposed {
		slices.Reverse(shape)
		slices.Reverse(index)
	}
	return partition.FromEntries(shape, index, values)
}

// Tensor is a dense or sparse tensor. It shares the memory that it was made from.
type Tensor struct{ source partition.Source }

// NewDenseTensor wraps cells in which the last mode varies fastest.
func NewDenseTensor(shape []int, cells []float64) (Tensor, error) {
	source, err := partition.FromCells(shape, cells)
	return Tensor{source}, err
}

// NewSparseTensor wraps entries: entry e has the coordinate index[mode][e], from 0, in each mode. Repeated coordinates add up.
func NewSparseTensor(shape []int, index [][]int, values []float64) (Tensor, error) {
	source, err := partition.FromEntries(shape, index, values)
	return Tensor{source}, err
}
