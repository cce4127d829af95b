package npz

import (
	"cmp"
	"slices"

	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/format/npy"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

func (m *scipy) csr(s format.Share) (format.Part, error) {
	a, first, err := m.compressed(s, m.shape[0], m.shape[1], 1)
	return format.Part{Rows: &a, FirstRow: first}, err
}

func (m *scipy) csc(s format.Share) (format.Part, error) {
	a, first, err := m.compressed(s, m.shape[1], m.shape[0], 1)
	if err != nil {
		return format.Part{}, err
	}
	return format.Part{Entries: a.COO(s.Threads.Team, []int{m.shape[1], m.shape[0]}, first).T()}, nil
}

// compressed reads this rank's rows of indptr, indices and data, which has that many values for each index.
func (m *scipy) compressed(s format.Share, rows, cols, values int) (a sparse.CSR, firstRow int, err error) {
	pointers, err := m.array("indptr")
	if err != nil {
		return a, 0, err
	}
	index, err := m.array("indices")
	if err != nil {
		return a, 0, err
	}
	if pointers.Len() != rows+1 || index.Len()*values != m.data.Len() {
		return a, 0, m.file.Errorf("the lengths of indptr (%d), indices (%d) and data (%d) do not fit the shape %v", pointers.Len(), index.Len(), m.data.Len(), m.shape)
	}
	if err := s.Threads.Need(pointers.Name(), 2*float64(rows)); err != nil {
		return a, 0, err
	}
	starts, err := integersOf(s.Threads.Team, pointers, 0, index.Len())
	if err != nil {
		return a, 0, err
	}
	if err := s.Threads.Try(len(starts), 1<<16, func(_, lo, hi int) error {
		if starts[0] != 0 || !slices.IsSorted(starts[max(0, lo-1):hi]) {
			return m.file.Errorf("indptr does not rise from 0")
		}
		return nil
	}); err != nil {
		return a, 0, err
	}
	lo, hi := s.BalancedRows(rows, func(row int) int { return starts[row] })
	first, end := starts[lo], starts[hi]
	a = sparse.CSR{Cols: cols, Starts: sparse.FromZero(starts[lo : hi+1])}
	if a.Index, err = m.indices(s.Threads, index, first, end, cols); err == nil {
		a.Values, err = m.data.Load(s.Threads, first*values, end*values)
	}
	return a, lo, err
}

func (m *scipy) bsr(s format.Share) (format.Part, error) {
	blocks := m.data.Shape()
	if len(blocks) != 3 || blocks[1]*blocks[2] == 0 || m.shape[0]%blocks[1] != 0 || m.shape[1]%blocks[2] != 0 || m.data.ColumnMajor() {
		return format.Part{}, m.file.Errorf("blocks %v do not tile the shape %v row by row; save the matrix as CSR", blocks, m.shape)
	}
	height, width := blocks[1], blocks[2]
	a, first, err := m.compressed(s, m.shape[0]/height, m.shape[1]/width, height*width)
	if err != nil {
		return format.Part{}, err
	}
	if err := s.Threads.Need(m.Name(), sparse.Footprint(2, a.Values.Len())); err != nil {
		return format.Part{}, err
	}
	entries := sparse.NewCOO(m.shape, a.Values.Len())
	a.Values.Read(entries.Values, 0)
	for row := range a.Rows() {
		for e := a.Starts[row] * height * width; e < a.Starts[row+1]*height*width; e++ {
			entries.Index[0][e] = uint32((first+row)*height + e/width%height)
			entries.Index[1][e] = a.Index[e/width/height]*uint32(width) + uint32(e%width)
		}
	}
	return format.Part{Entries: entries}, nil
}

func (m *scipy) coo(s format.Share) (format.Part, error) {
	count := m.data.Len()
	lo, hi := s.Range(count)
	values, err := m.data.Load(s.Threads, lo, hi)
	if err != nil {
		return format.Part{}, err
	}
	entries := sparse.COO{Shape: m.shape, Values: kernel.Alloc[float64](hi - lo)}
	values.Read(entries.Values, 0)
	for mode, side := range m.shape {
		array, offset, err := m.coordinates(mode, count)
		if err != nil {
			return format.Part{}, err
		}
		index, err := m.indices(s.Threads, array, offset+lo, offset+hi, side)
		if err != nil {
			return format.Part{}, err
		}
		entries.Index = append(entries.Index, index)
	}
	return format.Part{Entries: entries}, nil
}

// coordinates finds one mode's indices: in row and col for a matrix, and otherwise in a row of coords.
func (m *scipy) coordinates(mode, count int) (array *npy.Array, offset int, err error) {
	name, want := "coords", count*len(m.shape)
	if m.members[name] == nil && len(m.shape) == 2 {
		name, want = []string{"row", "col"}[mode], count
	} else {
		offset = mode * count
	}
	if array, err = m.array(name); err == nil && (array.Len() != want || array.ColumnMajor()) {
		err = m.file.Errorf("%s does not hold the %d indices that the data needs, in C order", name, want)
	}
	return array, offset, err
}

func (m *scipy) dia(s format.Share) (format.Part, error) {
	offsets, err := m.integers("offsets", m.data.Len()+m.shape[0]+m.shape[1], -sparse.MaxSide, sparse.MaxSide)
	if err != nil {
		return format.Part{}, err
	}
	shape := m.data.Shape()
	if len(shape) != 2 || shape[0] != len(offsets) {
		return format.Part{}, m.file.Errorf("there are %d offsets for data of shape %v", len(offsets), shape)
	}
	lo, hi := s.Range(min(shape[1], m.shape[1]))
	box, err := m.data.Box(s.Threads, []int{0, lo}, []int{len(offsets), hi})
	if err := cmp.Or(err, s.Threads.Need(m.Name(), 3*float64(len(offsets)*(hi-lo)))); err != nil {
		return format.Part{}, err
	}
	diagonals := box.Matrix().Matrix(new([]float64))
	entries, count := sparse.NewCOO(m.shape, len(offsets)*(hi-lo)), 0
	for d, offset := range offsets {
		for col := max(lo, offset); col < min(hi, m.shape[0]+offset); col++ {
			entries.Index[0][count], entries.Index[1][count], entries.Values[count] = uint32(col-offset), uint32(col), diagonals.At(d, col-lo)
			count++
		}
	}
	return format.Part{Entries: entries.Slice(0, count)}, nil
}
