package qr

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/random"
)

var probes = random.New(0, "qr probe")

// probe measures the error while the leaves are in the cache. With a random
// row y it sums yᵀA and yᵀQ, and with a few random columns X it sums (QX)ᵀ(QX).
type probe struct {
	sums             []float64
	ofA, ofQ, gram   kernel.Matrix // views of sums
	x                kernel.Matrix
	weights, product []float64
}

func newProbe(cols, width int) probe {
	cols, padded := kernel.Padded(cols), kernel.Padded(width)
	p := probe{sums: make([]float64, cols+padded+kernel.Line*kernel.Line), x: kernel.NewMatrix(padded, kernel.Line)}
	p.ofA, p.ofQ = kernel.Shape(p.sums, 1, cols), kernel.Shape(p.sums[cols:], 1, padded)
	p.gram = kernel.Shape(p.sums[cols+padded:], kernel.Line, kernel.Line)
	for i := range width * kernel.Line {
		p.x.Data[i] = probes.Centred(-1 - i)
	}
	return p
}

func (p *probe) y(row, count int) kernel.Matrix {
	y := kernel.Reuse(&p.weights, 1, count)
	for i := range y.Data {
		y.Data[i] = probes.Centred(row + i)
	}
	return y
}

// seeA sums the squares of each column instead if there is to be no Q.
func (p *probe) seeA(a kernel.Matrix, row int, withQ bool) {
	if withQ {
		kernel.MulAdd(p.ofA, 1, p.y(row, a.Rows), a)
		return
	}
	squares := kernel.Reuse(&p.product, 1, a.Cols)
	squares.Zero()
	kernel.HadamardAdd(kernel.Repeated(squares.Data, a.Rows), a, a)
	floats.Add(p.ofA.Data, squares.Data)
}

func (p *probe) seeQ(q kernel.Matrix, row int) {
	kernel.MulAdd(p.ofQ, 1, p.y(row, q.Rows), q)
	qx := kernel.Reuse(&p.product, q.Rows, kernel.Line)
	kernel.Mul(qx, q, p.x)
	kernel.MulAdd(p.gram, 1, qx.T(), qx)
}

func (f *Factorization) measure(ctx context.Context) (float64, error) {
	p, g := f.chains[0].probe, f.a.Range()
	for _, c := range f.chains[1:] {
		floats.Add(p.sums, c.probe.sums)
	}
	if err := collectives.Reduce(ctx, g.Comm, 0, p.sums, collectives.Sum); err != nil {
		return 0, err
	}
	worst := []float64{0}
	err := g.Decide(ctx, worst, func() error {
		size, gap := math.Max(floats.Norm(f.R.Data, 2), math.SmallestNonzeroFloat64), p.ofA.ColRange(0, f.cols)
		if !f.keepsQ {
			squares := make([]float64, f.cols)
			kernel.HadamardAdd(kernel.Repeated(squares, f.R.Rows), f.R, f.R)
			for j, square := range squares {
				worst[0] = max(worst[0], math.Abs(math.Sqrt(gap.Data[j])-math.Sqrt(square))/size)
			}
			return nil
		}
		kernel.MulAdd(gap, -1, p.ofQ.ColRange(0, f.width()), f.R)
		kernel.MulAdd(p.gram, -1, p.x.T(), p.x)
		worst[0] = max(floats.Norm(gap.Data, 2)/size, floats.Norm(p.gram.Data, math.Inf(1))/float64(f.width()))
		return nil
	})
	return worst[0], err
}
