package kernel

// Matrix is a view of a dense matrix: element (i, j) is Data[i*RowStride+j*ColStride].
// Either dimension may be zero. Unless a function says otherwise, ColStride must be 1.
type Matrix struct {
	Rows, Cols           int
	RowStride, ColStride int
	Data                 []float64
}

// NewMatrix returns a zero matrix in contiguous row-major order.
func NewMatrix(rows, cols int) Matrix { return Shape(Alloc[float64](rows*cols), rows, cols) }

// Shape views the start of data as a contiguous row-major matrix.
func Shape(data []float64, rows, cols int) Matrix {
	return Matrix{Rows: rows, Cols: cols, RowStride: cols, ColStride: 1, Data: data[:rows*cols]}
}

// Reuse is Shape on a buffer that grows as needed. The contents are whatever the buffer held.
func Reuse(buffer *[]float64, rows, cols int) Matrix {
	if len(*buffer) < rows*cols {
		*buffer = Alloc[float64](rows * cols)
	}
	return Shape(*buffer, rows, cols)
}

// Identity returns the rows×cols matrix with ones on its diagonal.
func Identity(rows, cols int) Matrix {
	m := NewMatrix(rows, cols)
	for i := range min(rows, cols) {
		m.Set(i, i, 1)
	}
	return m
}

// Repeated views one row as a matrix of that many equal rows.
func Repeated(row []float64, rows int) Matrix {
	return Matrix{Rows: rows, Cols: len(row), ColStride: 1, Data: row}
}

// At returns element (i, j), for any strides.
func (m Matrix) At(i, j int) float64 { return m.Data[i*m.RowStride+j*m.ColStride] }

// Set stores element (i, j), for any strides.
func (m Matrix) Set(i, j int, v float64) { m.Data[i*m.RowStride+j*m.ColStride] = v }

// Row returns row i, which shares m's memory.
func (m Matrix) Row(i int) []float64 {
	if m.Cols == 0 {
		return nil
	}
	return m.Data[i*m.RowStride:][:m.Cols]
}

// T returns the transposed view.
func (m Matrix) T() Matrix {
	return Matrix{Rows: m.Cols, Cols: m.Rows, RowStride: m.ColStride, ColStride: m.RowStride, Data: m.Data}
}

// View returns rows [r0, r1) and columns [c0, c1), for any strides.
func (m Matrix) View(r0, r1, c0, c1 int) Matrix {
	if r0 < 0 || r0 > r1 || r1 > m.Rows || c0 < 0 || c0 > c1 || c1 > m.Cols {
		panic("kernel: view out of range")
	}
	m.Rows, m.Cols = r1-r0, c1-c0
	if m.Empty() {
		m.Data = nil
	} else {
		m.Data = m.Data[r0*m.RowStride+c0*m.ColStride:][:m.extent()]
	}
	return m
}

// RowRange returns rows [r0, r1).
func (m Matrix) RowRange(r0, r1 int) Matrix { return m.View(r0, r1, 0, m.Cols) }

// ColRange returns columns [c0, c1).
func (m Matrix) ColRange(c0, c1 int) Matrix { return m.View(0, m.Rows, c0, c1) }

// Empty reports whether m has no elements.
func (m Matrix) Empty() bool { return m.Rows == 0 || m.Cols == 0 }

// Contiguous reports whether Data holds exactly m's elements, row by row.
func (m Matrix) Contiguous() bool {
	return (m.ColStride == 1 || m.Cols <= 1) && (m.RowStride == m.Cols || m.Rows <= 1)
}

// Zero clears every element.
func (m Matrix) Zero() {
	if m.Contiguous() {
		clear(m.Data[:m.Rows*m.Cols])
		return
	}
	for i := range m.Rows {
		clear(m.Row(i))
	}
}

type copyArgs struct {
	from, to             *float64
	fromRow, toRow, rows int
	last                 int // the offset of a row's last vector, which may overlap the one before
}

// CopyFrom copies src, which has m's shape and any strides, and does not overlap m.
func (m Matrix) CopyFrom(src Matrix) {
	switch {
	case m.Rows != src.Rows || m.Cols != src.Cols:
		panic("kernel: copy between different shapes")
	case m.Empty():
	case m.Contiguous() && src.Contiguous():
		copy(m.Data[:m.Rows*m.Cols], src.Data)
	case src.ColStride == 1 && vectorPart(m.Cols) > 0:
		copyAsm(&copyArgs{from: src.first(), to: m.first(), fromRow: 8 * src.RowStride, toRow: 8 * m.RowStride, rows: m.Rows, last: 8 * (m.Cols - active.lanes)})
	case src.ColStride == 1:
		for i := range m.Rows {
			copy(m.Row(i), src.Row(i))
		}
	default:
		m.copyStrided(src)
	}
}

// copyStrided goes a cache line of columns at a time, so that a transposed source is read in a few streams.
func (m Matrix) copyStrided(src Matrix) {
	for j0 := 0; j0 < m.Cols; j0 += Line {
		width := min(Line, m.Cols-j0)
		for i := range m.Rows {
			row, from := m.Data[i*m.RowStride+j0:][:width], i*src.RowStride+j0*src.ColStride
			for j := range row {
				row[j] = src.Data[from+j*src.ColStride]
			}
		}
	}
}

// Clone returns a contiguous copy of m, which may have any strides.
func (m Matrix) Clone() Matrix {
	out := NewMatrix(m.Rows, m.Cols)
	out.CopyFrom(m)
	return out
}

func (m Matrix) extent() int { return (m.Rows-1)*m.RowStride + (m.Cols-1)*m.ColStride + 1 }

// first returns the address that assembly starts from, after checking that the whole view is in bounds.
func (m Matrix) first() *float64 { return &m.Data[:m.extent():len(m.Data)][0] }
