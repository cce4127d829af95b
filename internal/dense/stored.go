package dense

import "github.com/manyfold-go/manyfold/internal/kernel"

// Stored is a matrix over an Array, in row-major or column-major order.
type Stored struct {
	Rows, Cols  int
	Stride      int // between rows or, if ColumnMajor, between columns
	ColumnMajor bool
	Array       Array
}

// Of wraps a row-major or transposed matrix without copying it.
func Of(m kernel.Matrix) Stored {
	if m.ColStride != 1 {
		return Stored{Rows: m.Rows, Cols: m.Cols, Stride: m.ColStride, ColumnMajor: true, Array: Float64s(m.Data)}
	}
	return Stored{Rows: m.Rows, Cols: m.Cols, Stride: m.RowStride, Array: Float64s(m.Data)}
}

// T returns the transposed view.
func (s Stored) T() Stored {
	s.Rows, s.Cols, s.ColumnMajor = s.Cols, s.Rows, !s.ColumnMajor
	return s
}

// View returns rows [r0, r1) and columns [c0, c1).
func (s Stored) View(r0, r1, c0, c1 int) Stored {
	s.Rows, s.Cols = r1-r0, c1-c0
	if s.ColumnMajor {
		r0, r1, c0, c1 = c0, c1, r0, r1
	}
	if r0 == r1 || c0 == c1 {
		s.Array = s.Array.Slice(0, 0)
	} else {
		s.Array = s.Array.Slice(r0*s.Stride+c0, (r1-1)*s.Stride+c1)
	}
	return s
}

// Matrix returns the values as float64 in the same order: in place if they are native, and otherwise in the buffer.
func (s Stored) Matrix(buffer *[]float64) kernel.Matrix {
	if s.ColumnMajor {
		return s.T().Matrix(buffer).T()
	}
	if s.Array.Native() {
		return s.memory()
	}
	m := kernel.Reuse(buffer, s.Rows, s.Cols)
	if s.Stride == s.Cols || m.Empty() {
		s.Array.Read(m.Data, 0)
		return m
	}
	for i := range s.Rows {
		s.Array.Read(m.Row(i), i*s.Stride)
	}
	return m
}

// memory describes where the values lie. It holds the values themselves only if they are native.
func (s Stored) memory() kernel.Matrix {
	if s.ColumnMajor {
		return s.T().memory().T()
	}
	size := s.Array.Kind.Size()
	return kernel.Matrix{Rows: s.Rows, Cols: s.Cols * size / 8, RowStride: s.Stride * size / 8, ColStride: 1, Data: kernel.Cast[float64](s.Array.Bytes)}
}

// CopyTo converts the values into the row-major m, through the buffer if need be.
func (s Stored) CopyTo(m kernel.Matrix, buffer *[]float64) {
	for lo, height := 0, max(512, PanelRows(s.Cols)); lo < s.Rows; lo += height {
		hi := min(lo+height, s.Rows)
		m.RowRange(lo, hi).CopyFrom(s.View(lo, hi, 0, s.Cols).Matrix(buffer))
	}
}
