package householder

import (
	"fmt"
	"testing"

	"github.com/manyfold-go/manyfold/internal/random"
)

// BenchmarkLeaf counts 2·rows·cols² operations for either half, as LAPACK does.
func BenchmarkLeaf(b *testing.B) {
	const rows = 512
	for _, cols := range []int{20, 64, 200, 1000} {
		a, leaf, q := NewMatrix(rows, cols), NewMatrix(rows, cols), NewMatrix(rows, cols)
		for i := range rows * cols {
			a.Set(i/cols, i%cols, random.New(0, "").Centred(i))
		}
		r, c, step, work := NewTriangle(cols, cols), NewMatrix(a.Cols, cols), new(Step), new(Work)
		factor := func(rOnly bool) {
			leaf.CopyFrom(a)
			step.Factor(&r, leaf, Options{Cols: cols, ROnly: rOnly}, work)
		}
		run := func(name string, half func()) {
			b.Run(fmt.Sprint(name, "/", cols), func(b *testing.B) {
				for b.Loop() {
					half()
				}
				b.ReportMetric(float64(2*rows*cols*cols)*float64(b.N)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
			})
		}
		run("r-only", func() { factor(true) })
		run("factor", func() { factor(false) })
		run("expand", func() { step.Expand(c, q, work) })
	}
}
