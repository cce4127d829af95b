package dense

import (
	"slices"

	"github.com/manyfold-go/manyfold/internal/team"
)

// Box is a block of a dense tensor. Its last mode varies fastest in memory or, if ColumnMajor, its first.
type Box struct {
	Shape, Strides []int
	ColumnMajor    bool
	Array          Array
}

// NewBox describes an array without gaps.
func NewBox(shape []int, columnMajor bool, array Array) Box {
	b := Box{Shape: shape, Strides: make([]int, len(shape)), ColumnMajor: columnMajor, Array: array}
	stride := 1
	for _, mode := range slices.Backward(b.Order()) {
		b.Strides[mode] = stride
		stride *= shape[mode]
	}
	return b
}

// Order lists the modes from the slowest in memory to the fastest.
func (b Box) Order() []int {
	order := make([]int, len(b.Shape))
	for i := range order {
		order[i] = i
	}
	if b.ColumnMajor {
		slices.Reverse(order)
	}
	return order
}

// Cells returns the product of a shape.
func Cells(shape []int) int {
	cells := 1
	for _, n := range shape {
		cells *= n
	}
	return cells
}

// Reversed returns a list with one item for each mode in the opposite order.
func Reversed[T int | []uint32](modes []T) []T {
	modes = slices.Clone(modes)
	slices.Reverse(modes)
	return modes
}

// Span returns the shape of the part from corner lo up to corner hi, and the range of elements that it lies in.
func (b Box) Span(lo, hi []int) (shape []int, first, end int) {
	shape, end = make([]int, len(lo)), 1
	for mode, stride := range b.Strides {
		shape[mode] = hi[mode] - lo[mode]
		first, end = first+lo[mode]*stride, end+(hi[mode]-1)*stride
	}
	if Cells(shape) == 0 {
		return shape, 0, 0
	}
	return shape, first, end
}

// View returns the part from corner lo up to corner hi.
func (b Box) View(lo, hi []int) Box {
	shape, first, end := b.Span(lo, hi)
	b.Shape, b.Array = shape, b.Array.Slice(first, end)
	return b
}

// Coordinates returns the place of the cell with the given number in memory order.
func (b Box) Coordinates(cell int) []int {
	place := make([]int, len(b.Shape))
	for _, mode := range slices.Backward(b.Order()) {
		place[mode], cell = cell%b.Shape[mode], cell/b.Shape[mode]
	}
	return place
}

// Runs returns the number and length of the box's gapless runs, and a function that finds the start of each.
func (b Box) Runs() (count, length int, start func(run int) int) {
	order := b.Order()
	for length = 1; len(order) > 0 && b.Strides[order[len(order)-1]] == length; order = order[:len(order)-1] {
		length *= b.Shape[order[len(order)-1]]
	}
	return Cells(b.Shape) / max(1, length), length, func(run int) (at int) {
		for _, mode := range slices.Backward(order) {
			at, run = at+run%b.Shape[mode]*b.Strides[mode], run/b.Shape[mode]
		}
		return at
	}
}

// Compact returns the box without gaps, in its stored type. It copies only if there are gaps.
func (b Box) Compact(t *team.Team) Box {
	count, length, start := b.Runs()
	if count <= 1 {
		return NewBox(b.Shape, b.ColumnMajor, b.Array)
	}
	out := NewBox(b.Shape, b.ColumnMajor, b.Array.Like(count*length))
	t.Chunks(count, PanelRows(length), func(_, lo, hi int) {
		for run := lo; run < hi; run++ {
			from := start(run)
			b.Array.Slice(from, from+length).CopyBytes(out.Array.Slice(run*length, (run+1)*length).Bytes)
		}
	})
	return out
}

// Box views a matrix as a box of two modes.
func (s Stored) Box() Box {
	b := Box{Shape: []int{s.Rows, s.Cols}, Strides: []int{s.Stride, 1}, ColumnMajor: s.ColumnMajor, Array: s.View(0, s.Rows, 0, s.Cols).Array}
	if s.ColumnMajor {
		b.Strides = Reversed(b.Strides)
	}
	return b
}

// Matrix views a box of two modes.
func (b Box) Matrix() Stored {
	return Stored{Rows: b.Shape[0], Cols: b.Shape[1], Stride: b.Strides[b.Order()[0]], ColumnMajor: b.ColumnMajor, Array: b.Array}
}
