package partition

import (
	"context"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/kernel"
)

// Update gives the coefficients of y ← Alpha·A·x + Beta·y + Gamma·x.
type Update = kernel.Update

// Operator is a linear map that iterative methods apply to blocks of vectors, however it is stored.
type Operator interface {
	// Domain and Range are the spaces of x and of A·x.
	Domain() Space
	Range() Space
	// Profile describes the cost of a product. It is the same on every rank.
	Profile() Profile
	// Product reads the operator once. If x is given it sets y ← A·x, and if z is
	// given it then sets z ← Aᵀ·y. With both, y may be left out. The zero Block is "not given".
	Product(ctx context.Context, x, y, z Block) error
}

// Symmetric is a symmetric linear map on one space.
type Symmetric interface {
	Space() Space
	Profile() Profile
	// Apply updates y. Both blocks are contiguous and Profile().Width wide.
	Apply(ctx context.Context, y Block, u Update, x Block) error
}

// Profile describes the cost of an operator.
type Profile struct {
	Width int     // of the block of vectors that makes the best use of a read
	Cost  float64 // of one product, in passes over the block that it is applied to
}

// Matrix is a matrix divided among the ranks in blocks of rows. It is an Operator.
type Matrix struct {
	Data
	// Transposed is set where LoadMatrix was asked for a tall matrix and the source was wide.
	Transposed bool
	// RowCuts[r] is the first row of rank r, and ends with the number of rows.
	RowCuts []int
	Reads   int // of this rank's block, so far

	rows, cols Space
	colCuts    []int
	local      localRows
}

// localRows is one rank's rows, with the communication that their products need.
type localRows interface {
	// product is Operator.Product with y ← A·x generalized to an update.
	product(ctx context.Context, x, y, z Block, u Update) error
	copyRows(to Block, row int, buffer *[]float64)
}

// Dims returns the numbers of rows and columns of the whole matrix.
func (a *Matrix) Dims() (rows, cols int) { return a.rows.N, a.cols.N }

func (a *Matrix) Domain() Space { return a.cols }
func (a *Matrix) Range() Space  { return a.rows }

func (a *Matrix) Profile() Profile {
	perColumn := float64(a.Entries) / float64(a.cols.N)
	if a.Sparse {
		return Profile{Width: kernel.Line, Cost: perColumn + 2*float64(a.rows.N)/float64(a.cols.N) + 1}
	}
	return Profile{Width: 2 * kernel.Line, Cost: perColumn/12 + 2}
}

func (a *Matrix) Product(ctx context.Context, x, y, z Block) error {
	a.Reads++
	return a.local.product(ctx, x, y, z, Update{Alpha: 1})
}

// CopyRows fills to with this rank's rows, from the given local one on. Threads that call it need a buffer each.
func (a *Matrix) CopyRows(to Block, row int, buffer *[]float64) { a.local.copyRows(to, row, buffer) }

// AsMatrix views x as a matrix to factor.
func (x Tall) AsMatrix(ctx context.Context) (*Matrix, error) {
	a := &Matrix{Data: Data{Entries: x.N * x.Cols}}
	if err := a.place(ctx, x.Group, x.Lo, x.N, x.Cols); err != nil {
		return nil, err
	}
	a.setDense(dense.Of(x.Block))
	return a, nil
}

// place fixes the layout from each rank's first row.
func (a *Matrix) place(ctx context.Context, g Group, firstRow, rows, cols int) (err error) {
	a.RowCuts, err = g.cutsFrom(ctx, firstRow, rows)
	if a.colCuts = g.Cuts(cols); rows == cols {
		a.colCuts = a.RowCuts
	}
	a.rows, a.cols = g.space(a.RowCuts), g.space(a.colCuts)
	return err
}
