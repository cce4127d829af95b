package npy

import (
	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/file"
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

// Range returns elements [lo, hi) in the order stored.
func (a *Array) Range(lo, hi int) (out dense.Array, err error) {
	out, size := a.element, a.element.Kind.Size()
	out.Bytes, err = a.file.Bytes(a.header.Size+lo*size, (hi-lo)*size)
	return out, err
}

// Box maps a block in place or, if the file is not mapped, reads just that block.
func (a *Array) Box(_ *dense.Threads, lo, hi []int) (box dense.Box, err error) {
	box = dense.NewBox(a.header.Shape, a.header.Fortran, a.element)
	shape, first, end := box.Span(lo, hi)
	box.Shape = shape
	count, length, start := box.Runs()
	if a.file.Mapped() || count <= 1 {
		box.Array, err = a.Range(first, end)
		return box, err
	}
	packed := dense.NewBox(shape, box.ColumnMajor, a.element.Like(count*length))
	for run := 0; run < count && err == nil; run++ {
		err = a.file.Fill(packed.Array.Slice(run*length, (run+1)*length).Bytes, a.header.Size+(first+start(run))*a.element.Kind.Size())
	}
	return packed, err
}
