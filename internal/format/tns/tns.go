// Package tns reads tensors as text: FROSTT's .tns, and Tensor Toolbox's "tensor" and "sptensor".
package tns

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/format/text"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

const comments = "#%"

// Tensor is an open file of entries. It is a format.Reader.
type Tensor struct {
	text      *text.Text
	base      text.IndexBase
	order     int
	declared  []int // the shape, if a header gives it
	count     int
	body      int
	cellsOnly bool // the body is every cell's value, first mode fastest
}

// Open takes the order from the first line.
func Open(t *text.Text, base text.IndexBase) (*Tensor, error) {
	lines := t.Lines()
	line, ok := lines.Next(comments)
	if !ok {
		return nil, t.File.Errorf("there is no data")
	}
	if comment := bytes.IndexAny(line, comments); comment >= 0 {
		line = line[:comment]
	}
	x := &Tensor{text: t, base: base, order: len(bytes.Fields(line)) - 1}
	if x.order < 2 || x.order > kernel.MaxOrder {
		return nil, t.Errorf(lines.Number, "expected 2 to %d indices and a value, apart by spaces; found %.60q", kernel.MaxOrder, line)
	}
	return x, nil
}

func (x *Tensor) Name() string { return x.text.File.Name }

func (x *Tensor) Order() int { return x.order }

func (x *Tensor) Read(ctx context.Context, s format.Share) (format.Part, error) {
	if x.cellsOnly {
		return x.readCells(ctx, s)
	}
	layout := text.Entries{Least: x.base.Least(), Most: x.declared, Comments: comments}
	if x.declared == nil {
		layout.Most = slices.Repeat([]int{sparse.MaxSide - 1}, x.order)
	}
	entries, err := x.text.ReadEntries(ctx, s, x.body, layout)
	if err != nil {
		return format.Part{}, err
	}
	if entries.Shape, err = x.base.Rebase(ctx, s, entries.Index); err != nil || x.declared == nil {
		return format.Part{Shape: entries.Shape, Entries: entries}, err
	}
	for mode, side := range x.declared {
		if entries.Shape[mode] > side {
			return format.Part{}, x.text.File.Errorf("mode %d has the index %d, but indices count from 0 here and its size is %d", mode, side, side)
		}
	}
	entries.Shape = x.declared
	_, total, err := s.Prefix(ctx, entries.Len())
	return format.Part{Shape: entries.Shape, Entries: entries}, cmp.Or(err, x.text.CheckCount(x.count, total))
}
