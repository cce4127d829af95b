package cp

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/random"
	"github.com/manyfold-go/manyfold/internal/small"
	"github.com/manyfold-go/manyfold/partition"
)

// model is the state of a fit. Its matrices are padded with zero columns to the factors' width.
type model struct {
	*partition.Tensor
	rank    int
	factors *partition.Factors // with unit columns
	grams   []kernel.Matrix
	weights []float64
	loss    float64 // ‖X − M‖²/‖X‖²
	sweeps  int

	earlier       []partition.Tall // the factors as the sweep before left them
	step, maxStep float64
}

func newModel(ctx context.Context, x *partition.Tensor, o Options) (*model, error) {
	width := float64(kernel.Padded(o.Rank))
	if err := x.Threads.Need("the factors", x.WorkingRows()*width+float64(len(x.Shape)+8)*width*width); err != nil {
		return nil, err
	}
	m := &model{Tensor: x, rank: o.Rank, factors: x.NewFactors(o.Rank), grams: make([]kernel.Matrix, len(x.Shape)), loss: 1, step: firstStep, maxStep: 1}
	for mode := range x.Shape {
		factor := m.factors.Owned(mode)
		factor.Columns(0, o.Rank).Randomize(random.New(o.Seed, "cp").Sub(mode))
		m.earlier = append(m.earlier, factor.New(factor.Cols))
	}
	if saved := o.Saved(); saved != nil {
		if err := m.scalars().Load(saved); err != nil {
			return nil, err
		}
		if err := o.Restore(ctx, m.state().Tall); err != nil {
			return nil, err
		}
		m.sweeps = saved.Iteration
	}
	return m, m.publishOthers(ctx)
}

// update solves for one mode with the others fixed: a reduce-scatter, an all-reduce and an all-gather.
func (m *model) update(ctx context.Context, mode int) error {
	product, err := m.factors.MTTKRP(ctx, mode)
	if err != nil {
		return err
	}
	others := m.gramWithout(mode)
	inverse, err := small.PseudoInverse(others.View(0, m.rank, 0, m.rank))
	if err != nil {
		return err
	}
	factor, padded := m.factors.Owned(mode), kernel.NewMatrix(others.Rows, others.Cols)
	padded.View(0, m.rank, 0, m.rank).CopyFrom(inverse)
	m.Threads.Mul(factor.Block, dense.Of(product.Block), padded)

	inner, err := m.publish(ctx, mode, floats.Sum(factor.LocalColumnDots(product)))
	modelSquare := 0.0
	for r, weight := range m.weights {
		for s, gram := range m.grams[mode].Row(r) {
			modelSquare += weight * m.weights[s] * gram * others.At(r, s)
		}
	}
	if m.loss = 0; m.Norm > 0 {
		m.loss = max(0, 1+(modelSquare-2*inner)/(m.Norm*m.Norm))
	}
	return err
}

func (m *model) gramWithout(mode int) kernel.Matrix {
	others := slices.Delete(slices.Clone(m.grams), mode, mode+1)
	product := others[0].Clone()
	for _, gram := range others[1:] {
		floats.Mul(product.Data, gram.Data)
	}
	return product
}

// publish moves a changed factor's column norms into the weights, records its Gram
// matrix and shares its rows. One more local term is summed in the same all-reduce.
func (m *model) publish(ctx context.Context, mode int, term float64) (sum float64, err error) {
	factor := m.factors.Owned(mode)
	width := factor.Cols
	sums := make([]float64, width*width+1)
	gram := kernel.Shape(sums, width, width)
	m.Threads.MulT(gram, dense.Of(factor.Block), factor.Block)
	sums[width*width] = term
	if err := m.Sum(ctx, sums); err != nil {
		return 0, err
	}
	scales := make([]float64, width)
	m.weights, m.grams[mode] = make([]float64, width), gram
	for r := range m.rank {
		if square := gram.At(r, r); square > 0x1p-900 {
			m.weights[r], scales[r] = math.Sqrt(square), 1/math.Sqrt(square)
		}
	}
	for r, scale := range scales {
		floats.Mul(gram.Row(r), scales)
		floats.Scale(scale, gram.Row(r))
	}
	factor.ScaleColumns(scales)
	return sums[width*width], m.factors.Share(ctx, mode)
}

// publishOthers publishes every mode but the first, which the next update replaces.
func (m *model) publishOthers(ctx context.Context) (err error) {
	for mode := 1; mode < len(m.Shape) && err == nil; mode++ {
		_, err = m.publish(ctx, mode, 0)
	}
	return err
}

func (m *model) scalars() algorithms.Scalars {
	return algorithms.Scalars{Floats: map[string]*float64{"loss": &m.loss, "step": &m.step, "max_step": &m.maxStep}}
}

func (m *model) state() algorithms.State {
	state := algorithms.State{Iteration: m.sweeps, Numbers: m.scalars().Numbers(), Tall: map[string]partition.Tall{}}
	for mode := 1; mode < len(m.Shape); mode++ {
		state.Tall[fmt.Sprint("factor_", mode)] = m.factors.Owned(mode).Columns(0, m.rank)
		state.Tall[fmt.Sprint("earlier_", mode)] = m.earlier[mode].Columns(0, m.rank)
	}
	return state
}

// result sorts the components and fixes their signs: every mode but the first follows the sign rule, and the first makes up for them.
func (m *model) result(ctx context.Context, report algorithms.Report) (Result, error) {
	result := Result{Weights: make([]float64, m.rank), Factors: make([]partition.Tall, len(m.Shape)), Fit: 1 - math.Sqrt(m.loss), Report: report}
	order, flips := small.Descending(m.weights[:m.rank]), slices.Repeat([]float64{1}, len(m.weights))
	for mode, side := range slices.Backward(m.Shape) {
		factor, signs := m.factors.Owned(mode), flips
		if mode > 0 {
			var err error
			if signs, err = factor.Signs(ctx); err != nil {
				return result, err
			}
			floats.Mul(flips, signs)
		}
		arrange := kernel.NewMatrix(factor.Cols, m.rank)
		for place, r := range order {
			arrange.Set(r, place, signs[r])
			result.Weights[place] = m.weights[r]
		}
		result.Factors[mode] = factor.Times(arrange)
		for place, r := range order {
			for i := 0; m.grams[mode].At(r, r) == 0 && i < factor.Rows; i++ { // a vanished component keeps unit columns
				result.Factors[mode].Set(i, place, 1/math.Sqrt(float64(side)))
			}
		}
	}
	return result, m.Restore(result.Weights)
}
