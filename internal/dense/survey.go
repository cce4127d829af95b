package dense

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/manyfold-go/manyfold/internal/kernel"
)

// Findings are what one read of a matrix shows.
type Findings struct {
	Largest  float64 // about the largest absolute value, or +Inf if one is not finite
	Row, Col int     // the first such one in memory
	Missing  int     // NaN cells, if they were allowed
}

// Survey reads a matrix once.
func (t *Threads) Survey(s Stored, allowNaN bool) Findings {
	if s.ColumnMajor {
		f := t.Survey(s.T(), allowNaN)
		f.Row, f.Col = f.Col, f.Row
		return f
	}
	cells, run := s.Rows*s.Cols, s.Cols
	if s.Stride == s.Cols {
		run = cells
	}
	each, firstBad := make([]Findings, t.Size()), slices.Repeat([]int{cells}, t.Size())
	t.Chunks(cells, 1<<18, func(thread, at, end int) {
		f := each[thread]
		for at < end && firstBad[thread] == cells {
			n, from := min(end-at, run-at%run, 1<<14), at/run*s.Stride+at%run
			if bad := f.add(s.Array.Values(from, from+n, &t.Scratch[thread].Tile), allowNaN); bad >= 0 {
				firstBad[thread] = at + bad
			}
			at += n
		}
		each[thread] = f
	})
	bad := slices.Min(firstBad)
	all := Findings{Row: bad / max(1, s.Cols), Col: bad % max(1, s.Cols)}
	for _, f := range each {
		all.Largest, all.Missing = max(all.Largest, f.Largest), all.Missing+f.Missing
	}
	return all
}

// add returns the index of the first value that is not allowed, or -1.
func (f *Findings) add(values []float64, allowNaN bool) (bad int) {
	if largest := kernel.Magnitude(values); !math.IsInf(largest, 1) {
		f.Largest = max(f.Largest, largest)
		return -1
	}
	for i, v := range values {
		switch {
		case v-v == 0:
			f.Largest = max(f.Largest, math.Abs(v))
		case math.IsNaN(v) && allowNaN:
			f.Missing++
		default:
			f.Largest = math.Inf(1)
			return i
		}
	}
	return -1
}

// SumOfSquares returns the squared Euclidean norm of a.
func (t *Threads) SumOfSquares(a Array) float64 {
	const width, run = 4 * kernel.Line, 8192
	sums, parts := kernel.NewMatrix(1, width), t.Parts(a.Len())
	t.Sum(sums, parts, func(thread int, total kernel.Matrix) {
		for at, end := a.Len()*thread/parts, a.Len()*(thread+1)/parts; at < end; at += run {
			values := a.Values(at, min(at+run, end), &t.Scratch[thread].Tile)
			var part [width]float64 // summing in two levels keeps the rounding error small
			whole := kernel.Shape(values, len(values)/width, width)
			kernel.HadamardAdd(kernel.Repeated(part[:], whole.Rows), whole, whole)
			for _, v := range values[len(whole.Data):] {
				part[0] += v * v
			}
			kernel.Combine(total.Data, 1, part[:], 1)
		}
	})
	return floats.Sum(sums.Data)
}
