package kernel

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// eachSet times work under every assembly instruction set.
func eachSet(b *testing.B, name string, flops int, work func()) {
	defer func(set instructionSet) { active = set }(active)
	sets := supported()
	for _, active = range sets[:max(1, len(sets)-1)] {
		b.Run(name+"/"+active.name, func(b *testing.B) {
			for b.Loop() {
				work()
			}
			b.ReportMetric(float64(flops)*float64(b.N)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
		})
	}
}

// BenchmarkPeak keeps a register tile busy from the first-level cache: the bound for every other kernel.
func BenchmarkPeak(b *testing.B) {
	a, x, y := NewMatrix(48, 1), NewMatrix(1, 24), NewMatrix(48, 24)
	a.Cols, a.ColStride, x.Rows, x.RowStride = 4096, 0, 4096, 0
	eachSet(b, "tile", 2*48*4096*24, func() { Mul(y, a, x) })
}

// BenchmarkPanels streams a matrix from memory in row panels, as the algorithms do.
func BenchmarkPanels(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	const rows, cols, panel = 24000, 2000, 24
	a, _ := random(rng, rows, cols, 0)
	for _, width := range []int{8, 16, 32, 64} {
		x, _ := random(rng, cols, width, 0)
		y, z := NewMatrix(panel, width), NewMatrix(cols, width)
		sweep := func(each func(this, next Matrix)) func() {
			return func() {
				for i := 0; i < rows; i += panel {
					each(a.RowRange(i, i+panel), a.RowRange(i+panel, min(i+2*panel, rows)))
				}
			}
		}
		flops := 2 * rows * cols * width
		eachSet(b, fmt.Sprint("AX/", width), flops, sweep(func(this, next Matrix) {
			Product{Alpha: 1, Next: next}.Run(y, this, x)
		}))
		eachSet(b, fmt.Sprint("AtY/", width), flops, sweep(func(this, next Matrix) {
			Product{Alpha: 1, Add: true, Next: next}.Run(z, this.T(), y)
		}))
		eachSet(b, fmt.Sprint("AtAX/", width), 2*flops, sweep(func(this, next Matrix) {
			Product{Alpha: 1, Next: next.RowRange(0, next.Rows/2)}.Run(y, this, x)
			Product{Alpha: 1, Add: true, Next: next.RowRange(next.Rows/2, next.Rows)}.Run(z, this.T(), y)
		}))
	}
}

func BenchmarkReflect(b *testing.B) {
	panel := NewMatrix(512, 72).ColRange(0, Line)
	eachSet(b, "512", 4*512*Line, func() { Reflect(panel, 0, 1, &[Line]float64{}) })
}

func BenchmarkSparse(b *testing.B) {
	for _, n := range []int{10_000, 100_000, 300_000} {
		a := randomSparse(rand.New(rand.NewPCG(1, 1)), n, n, 26)
		x, y := NewMatrix(n, Line), NewMatrix(n, Line)
		clear(x.Data)
		flops := 2 * Line * len(a.Values)
		eachSet(b, fmt.Sprint("gather/", n), flops, func() { a.Gather(y, Update{Alpha: 1}, x, Matrix{}) })
		eachSet(b, fmt.Sprint("scatter/", n), flops, func() { a.Scatter(x, y) })
	}
}

func BenchmarkMTTKRP(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	const count, side, rank = 20_000, 1024, 32
	values := make([]float64, count)
	modes := []Indexed{randomIndexed(rng, count, side, rank), randomIndexed(rng, count, side, rank), randomIndexed(rng, count, side, rank)}
	eachSet(b, "32", 3*count*rank, func() { MTTKRP(modes[0], 0, values, modes[1:]) })
}
