package partition

import (
	"context"
	"math"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/fault"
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

// survey refuses values that are not finite and chooses the scale. place returns the coordinates of a cell of block.
func survey(ctx context.Context, g Group, name string, block dense.Stored, place func(row, col int) []int) (Scale, error) {
	largest, row, col := g.Threads.Survey(block)
	var err error
	if math.IsInf(largest, 1) {
		what := "infinite"
		if math.IsNaN(block.View(row, row+1, col, col+1).Array.At(0)) {
			what = "NaN"
		}
		err = fault.Inputf("%s: the cell at %v (counting from 0) is %s; only finite numbers can be factored", name, place(row, col), what)
	}
	if err := g.Agree(ctx, err); err != nil {
		return 0, err
	}
	overall := []float64{largest}
	err = collectives.AllReduce(ctx, g.Comm, overall, collectives.Max)
	if _, exponent := math.Frexp(overall[0]); exponent < -safeExponent || exponent > safeExponent {
		return Scale(min(1000, -exponent)), err
	}
	return 0, err
}

func asRow(values dense.Array) dense.Stored {
	return dense.Stored{Rows: 1, Cols: values.Len(), Stride: values.Len(), Array: values}
}
