package source

import (
	"context"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/format"
)

// transpose reverses a source's modes, as NumPy's .T does.
func transpose(source format.Source) format.Source {
	if grid, ok := source.(format.Grid); ok {
		return transposedGrid{grid}
	}
	return transposedReader{source.(format.Reader)}
}

type transposedGrid struct{ format.Grid }

func (g transposedGrid) Shape() []int      { return dense.Reversed(g.Grid.Shape()) }
func (g transposedGrid) ColumnMajor() bool { return !g.Grid.ColumnMajor() }

func (g transposedGrid) Box(t *dense.Threads, lo, hi []int) (dense.Box, error) {
	box, err := g.Grid.Box(t, dense.Reversed(lo), dense.Reversed(hi))
	box.Shape, box.Strides, box.ColumnMajor = dense.Reversed(box.Shape), dense.Reversed(box.Strides), !box.ColumnMajor
	return box, err
}

type transposedReader struct{ format.Reader }

func (r transposedReader) Read(ctx context.Context, s format.Share) (format.Part, error) {
	part, err := r.Reader.Read(ctx, s)
	if err == nil {
		err = part.Transpose(ctx, s)
	}
	return part, err
}
