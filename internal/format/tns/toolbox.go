package tns

import (
	"bytes"
	"context"
	"strconv"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/format/text"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

// IsToolbox reports whether a text begins as Tensor Toolbox's export_data writes a tensor.
func IsToolbox(t *text.Text) bool {
	line, _ := t.Lines().Next(comments)
	kind := string(bytes.TrimSpace(line))
	return kind == "tensor" || kind == "sptensor"
}

// OpenToolbox reads the header: the kind, the order, the shape and, if sparse, the number of entries.
func OpenToolbox(t *text.Text, base text.IndexBase) (*Tensor, error) {
	lines := t.Lines()
	kind, _ := lines.Next(comments)
	x := &Tensor{text: t, base: base, cellsOnly: string(bytes.TrimSpace(kind)) == "tensor"}
	var err error
	numbers := func(what string, count, least, most int) []int {
		line, _ := lines.Next(comments)
		fields, out := bytes.Fields(line), make([]int, count)
		valid := len(fields) == count
		for i := 0; valid && i < count; i++ {
			n, bad := strconv.Atoi(string(fields[i]))
			if valid = bad == nil && n >= least && n <= most; valid {
				out[i] = n
			}
		}
		if !valid && err == nil {
			err = t.Errorf(lines.Number, "expected %s, within the limits of %d to %d; found %.60q", what, least, most, line)
		}
		return out
	}
	x.order = numbers("the number of modes", 1, 2, kernel.MaxOrder)[0]
	x.declared = numbers("the size of each mode", x.order, 1, sparse.MaxSide)
	if !x.cellsOnly {
		x.count = numbers("the number of entries", 1, 0, 1<<56)[0]
	}
	x.body = lines.Offset
	return x, err
}

func (x *Tensor) readCells(ctx context.Context, s format.Share) (format.Part, error) {
	values, before, total, err := x.text.ReadValues(ctx, s, x.body, comments)
	if err != nil {
		return format.Part{}, err
	}
	cells := 1.0
	for _, side := range x.declared {
		cells = min(cells*float64(side), 1<<62)
	}
	if err := x.text.CheckCount(int(cells), total); err != nil {
		return format.Part{}, err
	}
	entries := sparse.COO{Shape: x.declared, Values: values}
	for mode, side := range x.declared {
		index, stride := kernel.Alloc[uint32](len(values)), dense.Cells(x.declared[:mode])
		for e := range index {
			index[e] = uint32((before + e) / stride % side)
		}
		entries.Index = append(entries.Index, index)
	}
	return format.Part{Shape: x.declared, Entries: entries, Full: true}, nil
}
