package npy

import (
	"slices"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/file"
	"github.com/manyfold-go/manyfold/internal/team"
)

// Array is an open .npy file. It is a format.Grid.
type Array struct {
	file    *file.File
	header  Header
	element dense.Array
}

// Open reads and checks the header.
func Open(f *file.File) (*Array, error) {
	header, err := ReadHeader(f.Reader(0))
	if err != nil {
		return nil, f.Errorf("%w", err)
	}
	element, err := header.Element()
	if err != nil {
		return nil, f.Errorf("%w", err)
	}
	switch have, want := f.Size-header.Size, dense.Cells(header.Shape)*element.Kind.Size(); {
	case have < want:
		return nil, f.Errorf("the file is truncated: shape %v needs %d bytes of data and there are %d", header.Shape, want, have)
	case have > want:
		return nil, f.Errorf("%d bytes follow the array of shape %v; save one array to a file", have-want, header.Shape)
	}
	return &Array{f, header, element}, nil
}

func (a *Array) Name() string      { return a.file.Name }
func (a *Array) Shape() []int      { return a.header.Shape }
func (a *Array) ColumnMajor() bool { return a.header.Fortran }

// Kind returns the element type.
func (a *Array) Kind() dense.Kind { return a.element.Kind }

// Len returns the number of elements.
func (a *Array) Len() int { return dense.Cells(a.header.Shape) }

// Range returns elements [lo, hi) in the order stored: in place if the file is mapped, and otherwise in new memory.
func (a *Array) Range(lo, hi int) (out dense.Array, err error) {
	out, size := a.element, a.element.Kind.Size()
	out.Bytes, err = a.file.Bytes(a.header.Size+lo*size, (hi-lo)*size)
	return out, err
}

// Load is Range for data that counts against the job's memory.
func (a *Array) Load(t *dense.Threads, lo, hi int) (dense.Array, error) {
	if err := t.Need(a.Name(), float64(hi-lo)*float64(a.element.Kind.Size())/8); err != nil {
		return dense.Array{}, err
	}
	if a.file.Mapped() {
		t.Mapped += (hi - lo) * a.element.Kind.Size()
	}
	return a.Range(lo, hi)
}

// Streamed returns elements [lo, hi) as an array that reads the file each time that it is used.
func (a *Array) Streamed(lo, hi int) dense.Array {
	return a.element.Over(a.file, a.header.Size+lo*a.element.Kind.Size(), hi-lo)
}

// EachPiece is team.Try for loops that read a streamed array. It keeps to one thread where the file is cheap to read in order only.
func (a *Array) EachPiece(t *team.Team, n, size int, body func(thread, lo, hi int) error) error {
	if a.file.Sequential {
		t = team.New(1)
	}
	return t.Try(n, size, func(thread, lo, hi int) (err error) {
		defer dense.CatchReadError(&err)
		return body(thread, lo, hi)
	})
}

// Box maps a block in place or, if the file is not mapped, reads just that block. One that is too large for memory is streamed.
func (a *Array) Box(t *dense.Threads, lo, hi []int) (box dense.Box, err error) {
	box = dense.NewBox(a.header.Shape, a.header.Fortran, a.element)
	shape, first, end := box.Span(lo, hi)
	box.Shape, box.Array = shape, a.Streamed(first, end)
	count, _, _ := box.Runs()
	bytes := dense.Cells(shape) * a.element.Kind.Size()
	switch {
	case t.MustStream(bytes) && !a.file.Sequential:
	case a.file.Mapped():
		t.Mapped += bytes
		box.Array, err = a.Range(first, end)
	case count <= 1:
		box.Array, err = a.Load(t, first, end)
	default:
		defer dense.CatchReadError(&err)
		if err = t.Need(a.Name(), float64(bytes)/8); err == nil {
			box = box.Compact(team.New(1))
		}
	}
	return box, err
}

// Stack returns row-major arrays of one type as one, joined along their first mode, or nil if they are not all alike.
func Stack(name string, arrays []*Array) *Array {
	first := arrays[0]
	if len(first.Shape()) < 2 {
		return nil
	}
	header := Header{Shape: slices.Concat([]int{0}, first.Shape()[1:])}
	var bodies []*file.File
	for _, a := range arrays {
		if a.ColumnMajor() || a.header.Type != first.header.Type || len(a.Shape()) < 2 || !slices.Equal(a.Shape()[1:], header.Shape[1:]) {
			return nil
		}
		header.Shape[0] += a.Shape()[0]
		bodies = append(bodies, a.file.Section(a.Name(), a.header.Size, a.file.Size-a.header.Size))
	}
	return &Array{file.Concat(name, bodies), header, first.element}
}
