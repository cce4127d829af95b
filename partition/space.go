package partition

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/random"
)

// Space is the vectors of length N, of which this rank owns rows [Lo, Hi).
type Space struct {
	Group
	N, Lo, Hi int
}

// Tall is a matrix whose columns are vectors of a space. Block holds this rank's rows.
type Tall struct {
	Space
	Block
}

func (g Group) space(cuts []int) Space {
	return Space{Group: g, N: cuts[len(cuts)-1], Lo: cuts[g.Comm.Rank()], Hi: cuts[g.Comm.Rank()+1]}
}

// Owned returns the number of rows that this rank owns.
func (s Space) Owned() int { return s.Hi - s.Lo }

// New returns that many zero vectors.
func (s Space) New(cols int) Tall { return Tall{s, kernel.NewMatrix(s.Owned(), cols)} }

// Columns returns a view of columns [lo, hi).
func (x Tall) Columns(lo, hi int) Tall { return Tall{x.Space, x.ColRange(lo, hi)} }

// Randomize fills x with numbers of mean 0 and variance 1 that depend on the stream and the global row alone.
func (x Tall) Randomize(stream random.Stream) {
	x.Threads.EachPanel(x.Rows, x.Cols, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			row := x.Row(i)
			for j := range row {
				row[j] = stream.Centred((x.Lo+i)*len(row) + j)
			}
		}
	})
}

// Dot returns xᵀ·y on every rank.
func (x Tall) Dot(ctx context.Context, y Tall) (Block, error) {
	product := kernel.NewMatrix(x.Cols, y.Cols)
	x.Threads.MulT(product, dense.Of(x.Block), y.Block)
	return product, x.Sum(ctx, product.Data)
}

// Transform replaces x by x·m, for a square m.
func (x Tall) Transform(m Block) {
	x.Threads.Stream(dense.Of(x.Block), dense.Pass{X: m, Visit: func(row int, product Block) {
		x.RowRange(row, row+product.Rows).CopyFrom(product)
	}})
}

// Times returns x·m.
func (x Tall) Times(m Block) Tall {
	product := x.New(m.Cols)
	x.Threads.Mul(product.Block, dense.Of(x.Block), m)
	return product
}

// ScaleColumns multiplies each column by its factor.
func (x Tall) ScaleColumns(factors []float64) {
	x.Threads.EachPanel(x.Rows, x.Cols, func(_, lo, hi int) {
		kernel.Hadamard(x.RowRange(lo, hi), x.RowRange(lo, hi), kernel.Repeated(factors, hi-lo))
	})
}

// DistanceFrom returns the norm of each column of x − y·diag(factors). It overwrites x with that difference.
func (x Tall) DistanceFrom(ctx context.Context, y Tall, factors []float64) ([]float64, error) {
	negated := floats.ScaleTo(make([]float64, len(factors)), -1, factors)
	norms := x.sumPanels(func(_ *dense.Scratch, sum Block, lo, hi int) {
		gap := x.RowRange(lo, hi)
		kernel.HadamardAdd(gap, y.RowRange(lo, hi), kernel.Repeated(negated, hi-lo))
		kernel.HadamardAdd(kernel.Repeated(sum.Data, hi-lo), gap, gap)
	})
	err := x.Sum(ctx, norms)
	for j, square := range norms {
		norms[j] = math.Sqrt(square)
	}
	return norms, err
}

// ColumnDots returns the inner product of each column of x with that column of y.
func (x Tall) ColumnDots(ctx context.Context, y Tall) ([]float64, error) {
	dots := x.LocalColumnDots(y)
	return dots, x.Sum(ctx, dots)
}

// LocalColumnDots is ColumnDots over this rank's rows, for callers that send it along with other sums.
func (x Tall) LocalColumnDots(y Tall) []float64 {
	return x.sumPanels(func(_ *dense.Scratch, sum Block, lo, hi int) {
		kernel.HadamardAdd(kernel.Repeated(sum.Data, hi-lo), x.RowRange(lo, hi), y.RowRange(lo, hi))
	})
}

// sumPanels adds up one row for each panel of x. Summing in two levels keeps the rounding error small.
func (x Tall) sumPanels(add func(scratch *dense.Scratch, sum Block, lo, hi int)) []float64 {
	const panel = 512
	total, parts := kernel.NewMatrix(1, x.Cols), x.Threads.Parts(x.Rows*x.Cols)
	x.Threads.Sum(total, parts, func(thread int, mine Block) {
		scratch := &x.Threads.Scratch[thread]
		sum := kernel.Reuse(&scratch.Panel, 1, x.Cols)
		for lo, end := x.Rows*thread/parts, x.Rows*(thread+1)/parts; lo < end; lo += panel {
			sum.Zero()
			add(scratch, sum, lo, min(lo+panel, end))
			kernel.Combine(mine.Data, 1, sum.Data, 1)
		}
	})
	return total.Data
}

var signWeights = random.New(0, "signs")

// Signs returns the ±1 for each column that makes its weighted sum positive. The
// weights are fixed numbers between 0 and 1 without any pattern, so a vector of one
// sign comes out positive and no symmetry of the data can produce a tie.
func (x Tall) Signs(ctx context.Context) ([]float64, error) {
	signs := x.sumPanels(func(scratch *dense.Scratch, sum Block, lo, hi int) {
		weights := kernel.Reuse(&scratch.Tile, 1, hi-lo)
		for i := range weights.Data {
			weights.Data[i] = signWeights.Uniform(x.Lo + lo + i)
		}
		kernel.Mul(sum, weights, x.RowRange(lo, hi))
	})
	err := x.Sum(ctx, signs)
	for j, sum := range signs {
		if signs[j] = 1; sum < 0 {
			signs[j] = -1
		}
	}
	return signs, err
}

// Gather returns all of x on rank 0, and nothing on the other ranks.
func (x Tall) Gather(ctx context.Context) (Block, error) {
	if x.Comm.Size() == 1 {
		return x.Block, nil
	}
	return x.throughLeader(ctx, Block{}, true)
}

// Scatter fills x from a whole matrix that rank 0 holds.
func (x Tall) Scatter(ctx context.Context, whole Block) error {
	_, err := x.throughLeader(ctx, whole, false)
	return err
}

func (x Tall) throughLeader(ctx context.Context, whole Block, gather bool) (Block, error) {
	ranges, err := collectives.Collect(ctx, x.Comm, []int{x.Lo, x.Hi})
	if err != nil {
		return whole, err
	}
	mine, leaders, theirs := x.Clone(), make([][]float64, len(ranges)), make([][]float64, len(ranges))
	theirs[0] = mine.Data
	if x.Leads() {
		if gather {
			whole = kernel.NewMatrix(x.N, x.Cols)
		} else if !whole.Contiguous() {
			whole = whole.Clone()
		}
		for rank, r := range ranges {
			leaders[rank] = whole.Data[r[0]*x.Cols : r[1]*x.Cols]
		}
	}
	if gather {
		return whole, collectives.AllToAll(ctx, x.Comm, theirs, leaders)
	}
	err = collectives.AllToAll(ctx, x.Comm, leaders, theirs)
	x.CopyFrom(mine)
	return whole, err
}
