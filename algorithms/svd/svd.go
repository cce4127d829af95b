// Package svd computes truncated and thin singular value decompositions.
package svd

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/algorithms/lanczos"
	"github.com/manyfold-go/manyfold/algorithms/qr"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/partition"
)

// Method names a way to the SVD. One that cannot serve a problem hands it to the next, and the report names the one that finished.
type Method string

const (
	Auto       Method = "auto"
	Randomized Method = "randomized" // block Krylov on AᵀA, one read of A a step
	Lanczos    Method = "lanczos"    // block Golub-Kahan bidiagonalization, two reads a step
	TSQR       Method = "tsqr"       // QR, then the SVD of R
)

// Check refuses an unknown name.
func (m Method) Check() error {
	if all := []Method{Auto, Randomized, Lanczos, TSQR}; !slices.Contains(all, m) {
		return fault.Inputf("the method must be one of %s, not %q", all, m)
	}
	return nil
}

// Options choose the decomposition. K = 0 asks for all values, and Method is Auto unless set.
type Options struct {
	algorithms.Settings
	K          int
	Method     Method
	ValuesOnly bool // the result need not have vectors
	// Emit, if set, may be given the rows of the left vectors of the matrix as loaded, and the
	// result then lacks them. That lets them be larger than memory.
	Emit qr.Emit

	oneBasis bool // there is no room for the long basis that bidiagonalization needs
}

// Result is A ≈ U·diag(Values)·Vᵀ, largest value first. The error is the largest of the
// residuals ‖A·v − σ·u‖ and ‖Aᵀ·u − σ·v‖, as Settings.Relative scales them.
type Result struct {
	U, V              partition.Tall
	Values, Residuals []float64
	algorithms.Report
}

// Compute decomposes a matrix. It is fastest on one loaded with partition.AsTall, and answers for the source as stored.
// The sign rule of partition.Tall.Signs applies to the right vectors of the matrix as loaded.
func Compute(ctx context.Context, a *partition.Matrix, o Options) (result Result, err error) {
	rows, cols := a.Dims()
	o.K, o.Method = cmp.Or(o.K, min(rows, cols)), cmp.Or(o.Method, Auto)
	if err := cmp.Or(o.Check(), o.Method.Check(), algorithms.CheckRank(o.K, min(rows, cols))); err != nil {
		return result, err
	}
	long, k := float64(a.Range().Owned()), float64(o.K)
	crowded, err := a.Range().Any(ctx, !a.Range().Threads.Fits(1.3*long*(k+16)))
	if err == nil {
		o.oneBasis, err = a.Range().Any(ctx, !a.Range().Threads.Fits(long*(6*k+300)))
	}
	// A Krylov method needs about 4·K+50 products of 4·entries operations; TSQR needs about 7·rows·cols².
	cheaper := 7*float64(rows)*float64(cols)*float64(cols) < 4*float64(a.Entries)*(4*k+50)
	mayStream := !a.Sparse && (o.Emit != nil || o.ValuesOnly)
	direct := o.Method == TSQR || o.Method == Auto && cheaper || crowded && mayStream
	if o.oneBasis = o.oneBasis && mayStream; !direct && err == nil {
		if result, err = Truncated(ctx, a, o); err == nil && !o.ValuesOnly {
			err = result.fixSigns(ctx)
		}
	}
	if direct && err == nil || errors.Is(err, lanczos.ErrTooSmall) {
		result, err = viaQR(ctx, a, o)
	}
	if a.Transposed {
		result.U, result.V = result.V, result.U
	}
	return result, cmp.Or(err, a.Restore(result.Values), a.Restore(result.Residuals))
}

// Truncated finds the leading values of any operator by a Krylov method. It leaves
// the signs as they fall, and returns lanczos.ErrTooSmall where K is most of a side.
func Truncated(ctx context.Context, a partition.Operator, o Options) (Result, error) {
	if o.Method != Lanczos && !lanczos.IsSingular(o.Saved()) {
		if result, err := randomized(ctx, a, o); !errors.Is(err, errOutOfReach) {
			return result, err
		}
	}
	if o.oneBasis {
		return Result{}, lanczos.ErrTooSmall
	}
	return bidiagonalize(ctx, a, o)
}

// fixSigns applies the sign rule of partition.Tall.Signs to V, and flips U with it.
func (r Result) fixSigns(ctx context.Context) error {
	signs, err := r.V.Signs(ctx)
	r.U.ScaleColumns(signs)
	r.V.ScaleColumns(signs)
	return err
}

func bidiagonalize(ctx context.Context, a partition.Operator, o Options) (result Result, err error) {
	report, err := lanczos.Singular(ctx, a, lanczos.Goal{
		Settings: o.Settings, K: o.K, Which: lanczos.Largest,
		Measure: func(ctx context.Context, v, u partition.Tall, values []float64, _ float64) (float64, error) {
			result = Result{U: u, V: v, Values: values}
			return result.measure(ctx, a, o.Settings)
		},
	})
	result.Report = report
	result.Method = string(Lanczos)
	return result, err
}

// measure finds both residuals of each triplet, a few columns at a time to bound the memory.
func (r *Result) measure(ctx context.Context, a partition.Operator, s algorithms.Settings) (float64, error) {
	const columns = 32
	k := len(r.Values)
	av, atu := r.U.New(min(k, columns)), r.V.New(min(k, columns))
	r.Residuals = make([]float64, k)
	for lo := 0; lo < k; lo += columns {
		hi := min(lo+columns, k)
		u, v, av, atu := r.U.Columns(lo, hi), r.V.Columns(lo, hi), av.Columns(0, hi-lo), atu.Columns(0, hi-lo)
		if err := cmp.Or(a.Product(ctx, v.Block, av.Block, partition.Block{}), a.Product(ctx, partition.Block{}, u.Block, atu.Block)); err != nil {
			return 0, err
		}
		for _, sides := range [][2]partition.Tall{{av, u}, {atu, v}} {
			norms, err := sides[0].DistanceFrom(ctx, sides[1], r.Values[lo:hi])
			if err != nil {
				return 0, err
			}
			for j, norm := range norms {
				r.Residuals[lo+j] = max(r.Residuals[lo+j], norm)
			}
		}
	}
	return r.worst(s), nil
}

func (r *Result) worst(s algorithms.Settings) (worst float64) {
	for j, value := range r.Values {
		worst = max(worst, s.Relative(r.Residuals[j], value, r.Values[0]))
	}
	return worst
}
