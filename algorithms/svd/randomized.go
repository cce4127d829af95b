package svd

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/algorithms/lanczos"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/small"
	"github.com/manyfold-go/manyfold/partition"
)

var errOutOfReach = errors.New("svd: the smallest wanted value is lost in the rounding of AᵀA")

// randomized is block Krylov iteration from a random start (Musco and Musco,
// 2015), with a block narrower than K and no fixed number of steps. A step is one
// fused read of A, Z = Aᵀ·(A·X), between one all-gather and one reduce-scatter.
func randomized(ctx context.Context, a partition.Operator, o Options) (result Result, err error) {
	if err := a.Range().Threads.Need("the left singular vectors", float64(a.Range().Owned())*float64(o.K+kernel.Line)); err != nil {
		return result, err
	}
	// Rounding in AᵀA is ε·σ₁², so a value below √(ε/T)·σ₁ cannot meet the tolerance T.
	reach := 4 * 0x1p-52 / min(max(cmp.Or(o.Tol, 1), 1e-12), algorithms.DefaultTol)
	report, err := lanczos.Symmetric(ctx, &gram{Operator: a}, lanczos.Goal{
		Settings: o.Settings, K: o.K, Which: lanczos.Largest,
		Relative: func(residual, square, normSquared float64) float64 {
			value := math.Sqrt(max(square, math.SmallestNonzeroFloat64))
			return o.Relative(residual/value, value, math.Sqrt(normSquared))
		},
		Measure: func(ctx context.Context, v, _ partition.Tall, squares []float64, _ float64) (float64, error) {
			if squares[o.K-1] <= reach*squares[0] {
				return 0, errOutOfReach
			}
			err := result.complete(ctx, a, v)
			return result.worst(o.Settings), err
		},
	})
	if result.Report = report; report.Outcome == algorithms.Stagnant {
		return result, errOutOfReach
	}
	result.Method = string(Randomized)
	return result, err
}

// complete turns right vectors into triplets with one more read. Y = A·V is kept
// this time, and made orthonormal by Cholesky QR, so that U and the residuals are
// as accurate as if AᵀA had never been used.
func (r *Result) complete(ctx context.Context, a partition.Operator, v partition.Tall) error {
	k := v.Cols
	if r.U.Cols == 0 {
		r.U = a.Range().New(k)
	}
	y, z := r.U, v.New(k)
	if err := a.Product(ctx, v.Block, y.Block, z.Block); err != nil {
		return err
	}
	gram, err := y.Dot(ctx, y)
	if err != nil {
		return err
	}
	all := kernel.NewMatrix(2*k+1, k)
	toU, toV, values := all.RowRange(0, k), all.RowRange(k, 2*k), all.Row(2*k)
	if err := v.Decide(ctx, all.Data, func() error {
		factor, inverse, ok := small.Cholesky(gram)
		if !ok {
			return nil
		}
		left, s, right, err := small.SVD(factor)
		if err == nil {
			kernel.Mul(toU, inverse, left)
			toV.CopyFrom(right)
			copy(values, s)
		}
		return err
	}); err != nil {
		return err
	}
	if values[k-1] == 0 {
		return errOutOfReach
	}
	y.Transform(toU)
	z.Transform(toU)
	v.Transform(toV)
	r.V, r.Values = v, values
	r.Residuals, err = z.DistanceFrom(ctx, v, values)
	return err
}

// gram is AᵀA.
type gram struct {
	partition.Operator
	product partition.Block
}

func (g *gram) Space() partition.Space { return g.Domain() }

func (g *gram) Profile() partition.Profile {
	profile := g.Operator.Profile()
	profile.Cost *= 2
	return profile
}

func (g *gram) Apply(ctx context.Context, y partition.Block, u partition.Update, x partition.Block) error {
	if u == (partition.Update{Alpha: 1}) {
		return g.Product(ctx, x, partition.Block{}, y)
	}
	if g.product.Cols == 0 {
		g.product = g.Domain().New(x.Cols).Block
	}
	err := g.Product(ctx, x, partition.Block{}, g.product)
	g.Domain().Threads.Update(y, u, g.product, x)
	return err
}
