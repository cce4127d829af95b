package partition

import (
	"context"
	"math"
	"slices"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/random"
)

// exactlySymmetric is the relative asymmetry that the rounding of a product can account for.
const exactlySymmetric = 2e-13

// AsSymmetric checks that a equals its transpose up to the rounding of its stored
// type. Where they differ at all measurably, the operator is their mean.
//
// The check compares A·X with Aᵀ·X for random X, row by row, and so moves no entries.
func (a *Matrix) AsSymmetric(ctx context.Context) (Symmetric, error) {
	if a.rows.N != a.cols.N {
		return nil, fault.Inputf("%s is %d×%d, and a symmetric matrix is square; svd factors any matrix", a.Name, a.rows.N, a.cols.N)
	}
	if err := a.rows.Threads.Need("vectors of this length", 4*kernel.Line*float64(a.rows.Owned())); err != nil {
		return nil, err
	}
	x := a.rows.New(kernel.Line)
	x.Randomize(random.New(0, "symmetry"))
	asymmetry, row, err := a.worstRow(ctx, x)
	switch {
	case err != nil:
		return nil, err
	case asymmetry <= exactlySymmetric:
		return symmetric{a}, nil
	case asymmetry <= max(16*a.Kind.Epsilon(), 1e-11):
		return &symmetricPart{symmetric{a}, a.rows.New(a.Profile().Width).Block}, nil
	}
	if x.Zero(); x.Lo <= row && row < x.Hi {
		x.Set(row-x.Lo, 0, 1)
	}
	_, col, err := a.worstRow(ctx, x)
	if err != nil {
		return nil, err
	}
	row, col = min(row, col), max(row, col)
	return nil, fault.Inputf("%s is not symmetric: the cells at %v and %v (counting from 0) differ; svd factors any matrix", a.Name, []int{row, col}, []int{col, row})
}

// worstRow returns the largest element of (A − Aᵀ)·x, relative to that of A·x, and its row.
func (a *Matrix) worstRow(ctx context.Context, x Tall) (asymmetry float64, row int, err error) {
	forward, backward := x.New(x.Cols), x.New(x.Cols)
	if err := a.Product(ctx, x.Block, forward.Block, Block{}); err != nil {
		return 0, 0, err
	}
	if err := a.Product(ctx, Block{}, x.Block, backward.Block); err != nil {
		return 0, 0, err
	}
	size := x.Threads.Survey(dense.Of(forward.Block), false).Largest
	x.Threads.Update(backward.Block, Update{Alpha: 1, Beta: -1}, forward.Block, Block{})
	gap := x.Threads.Survey(dense.Of(backward.Block), false).Largest
	worst := []float64{gap, size}
	if err := collectives.AllReduce(ctx, x.Comm, worst, collectives.Max); err != nil || worst[0] <= exactlySymmetric*worst[1] {
		return 0, 0, err
	}
	first := []int{x.N}
	if gap == worst[0] {
		first[0] = x.Lo + slices.IndexFunc(backward.Data, func(v float64) bool { return math.Abs(v) >= gap })/x.Cols
	}
	err = collectives.AllReduce(ctx, x.Comm, first, collectives.Min)
	return worst[0] / worst[1], first[0], err
}

type symmetric struct{ *Matrix }

func (s symmetric) Space() Space { return s.rows }

func (s symmetric) Apply(ctx context.Context, y Block, u Update, x Block) error {
	s.Reads++
	return s.local.product(ctx, x, y, Block{}, u)
}

// symmetricPart is (A + Aᵀ)/2.
type symmetricPart struct {
	symmetric
	transposed Block
}

func (s *symmetricPart) Apply(ctx context.Context, y Block, u Update, x Block) error {
	u.Alpha /= 2
	if err := s.symmetric.Apply(ctx, y, u, x); err != nil {
		return err
	}
	err := s.Product(ctx, Block{}, x, s.transposed)
	s.rows.Threads.Update(y, Update{Alpha: u.Alpha, Beta: 1}, s.transposed, x)
	return err
}
