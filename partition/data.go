package partition

import (
	"cmp"
	"context"
	"math"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/format"
)

// Scale is the power of two by which very large or very small data is
// multiplied as it is read, so that fourth powers of it stay in range.
type Scale int

const safeExponent = 60

// Restore turns values computed from the scaled data into those of the data itself.
func (s Scale) Restore(values []float64) error {
	for i, v := range values {
		if values[i] = math.Ldexp(v, -int(s)); math.IsInf(values[i], 0) {
			return fault.Inputf("the result is too large for float64; scale the input down")
		}
	}
	return nil
}

// Data is what matrices and tensors have in common.
type Data struct {
	Scale
	format.About
	Name                string
	Sparse              bool
	Entries, OwnEntries int // stored, on all ranks and on this one
	OwnBytes            int
	Missing             int // NaN cells, where the source was opened to keep them

	keepsGaps bool
}

// unwrap notes a source's name and whether it may have gaps.
func (d *Data) unwrap(source Source) (Source, error) {
	if gappy, ok := source.(format.WithGaps); ok {
		source, d.keepsGaps = gappy.Source, true
	}
	switch source.(type) {
	case format.Grid, format.Reader:
		d.Name = source.Name()
		return source, nil
	}
	return nil, fault.Inputf("%T is not a source", source)
}

// survey refuses values that are not finite, counts them all, and chooses the scale. place returns the coordinates of a cell of block.
func (d *Data) survey(ctx context.Context, g Group, block dense.Stored, place func(row, col int) []int) error {
	found := g.Threads.Survey(block, d.keepsGaps)
	var err error
	if math.IsInf(found.Largest, 1) {
		at, what := place(found.Row, found.Col), "infinite; only finite numbers can be factored"
		if math.IsNaN(block.View(found.Row, found.Row+1, found.Col, found.Col+1).Array.At(0)) {
			what = "NaN" + d.gapAdvice(len(at))
		}
		err = fault.Inputf("%s: the cell at %v (counting from 0) is %s", d.Name, at, what)
	}
	if err := g.Agree(ctx, err); err != nil {
		return err
	}
	largest, counts := []float64{found.Largest}, []int{block.Rows * block.Cols, found.Missing}
	d.OwnEntries, d.OwnBytes = counts[0], d.OwnBytes+counts[0]*block.Array.Kind.Size()
	err = cmp.Or(collectives.AllReduce(ctx, g.Comm, largest, collectives.Max), collectives.AllReduce(ctx, g.Comm, counts, collectives.Sum))
	if _, exponent := math.Frexp(largest[0]); exponent < -safeExponent || exponent > safeExponent {
		d.Scale = Scale(min(1000, -exponent))
	}
	d.Entries, d.Missing = counts[0], counts[1]
	return err
}

func (d *Data) gapAdvice(order int) string {
	switch {
	case d.Name == inMemory || d.Sparse:
		return "; only finite numbers can be factored"
	case order == 2:
		return "; " + format.MissingAdvice
	}
	return "; fill it in first, as --missing drop and mean apply to matrices only"
}

func asRow(values dense.Array) dense.Stored {
	return dense.Stored{Rows: 1, Cols: values.Len(), Stride: values.Len(), Array: values}
}
