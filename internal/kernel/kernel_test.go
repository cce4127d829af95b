package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

// againstTwin runs compute under every instruction set and compares the outputs with plain Go's.
func againstTwin(t *testing.T, name string, compute func(rng *rand.Rand) []float64) {
	t.Helper()
	defer func(set instructionSet) { active = set }(active)
	active = plainGo
	want := compute(rand.New(rand.NewPCG(1, 2)))
	for _, active = range supported() {
		for i, got := range compute(rand.New(rand.NewPCG(1, 2))) {
			if !(math.Abs(got-want[i]) <= 1e-11) && !(math.IsNaN(got) && math.IsNaN(want[i])) {
				t.Fatalf("%s on %s: element %d is %g, want %g", name, active.name, i, got, want[i])
			}
		}
	}
}

// random returns a matrix whose padding is NaN, so that a stray read or write shows.
func random(rng *rand.Rand, rows, cols, padding int) (view Matrix, all []float64) {
	whole := NewMatrix(rows, cols+padding)
	for i := range whole.Data {
		whole.Data[i] = math.NaN()
		if i%whole.Cols < cols {
			whole.Data[i] = rng.NormFloat64()
		}
	}
	return whole.ColRange(0, cols), whole.Data
}

func TestProductMatchesItsDefinition(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	defer func(set instructionSet) { active = set }(active)
	for _, active = range supported() {
		for _, m := range []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 15, 101} {
			for _, n := range []int{0, 1, 2, 4, 7, 8, 12, 16, 24, 27, 32, 72} {
				for _, k := range []int{0, 1, 9, 530} {
					checkProduct(t, rng, m, n, k)
				}
			}
		}
	}
}

func checkProduct(t *testing.T, rng *rand.Rand, m, n, k int) {
	a, _ := random(rng, m, k, 3)
	if rng.IntN(2) == 0 {
		a, _ = random(rng, k, m, rng.IntN(2)*300)
		a = a.T()
	}
	b, _ := random(rng, k, n, 1)
	c, all := random(rng, m, n, 2)
	before, p := c.Clone(), Product{Alpha: -0.5, Add: rng.IntN(2) == 0, Next: a}
	p.Run(c, a, b)
	for i := range m {
		for j := range n {
			want := float64(flag(p.Add)) * before.At(i, j)
			for l := range k {
				want += p.Alpha * a.At(i, l) * b.At(l, j)
			}
			if !(math.Abs(c.At(i, j)-want) < 1e-11) {
				t.Fatalf("%s %d×%d×%d: (%d, %d) is %g, want %g", active.name, m, k, n, i, j, c.At(i, j), want)
			}
		}
		if !math.IsNaN(all[i*(n+2)+n]) {
			t.Fatalf("%s %d×%d×%d wrote past row %d", active.name, m, k, n, i)
		}
	}
}

func TestMulUpperEqualsTheFullProduct(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	a, _ := random(rng, 19, 35, 1)
	u, _ := random(rng, 35, 50, 1)
	for i := range u.Rows {
		clear(u.Row(i)[:i])
	}
	c := NewMatrix(19, 50)
	MulUpper(c, 2, a, u)
	MulAdd(c, -2, a, u)
	if gap := Magnitude(c.Data); gap > 1e-12 {
		t.Fatalf("differs by %g", gap)
	}
}

func TestReflectMatchesTwin(t *testing.T) {
	for _, rows := range []int{0, 1, 7, 8, 9, 100} {
		for column := range Line {
			againstTwin(t, fmt.Sprint("reflect ", rows, column), func(rng *rand.Rand) []float64 {
				panel, all := random(rng, rows, Line, 3)
				update, _ := random(rng, 1, Line, 0)
				dots := Reflect(panel, column, (column+1)%Line, (*[Line]float64)(update.Data))
				return append(all, dots[:]...)
			})
		}
	}
}

func randomSparse(rng *rand.Rand, rows, cols, perRow int) SparseRows {
	a := SparseRows{Starts: []int{5}}
	for range rows {
		for range rng.IntN(2 * perRow) {
			a.Index, a.Values = append(a.Index, rng.Uint32N(uint32(cols))), append(a.Values, rng.NormFloat64())
		}
		a.Starts = append(a.Starts, 5+len(a.Index))
	}
	return a
}

func TestSparseProductsMatchTwin(t *testing.T) {
	for _, rows := range []int{0, 1, 50} {
		for _, u := range []Update{{1, 0, 0}, {2, -1, 0}, {2, 0, 3}, {0.5, 1, -2}} {
			againstTwin(t, fmt.Sprint("gather and scatter ", rows, u), func(rng *rand.Rand) []float64 {
				a := randomSparse(rng, rows+20, 30, 3)
				a.Starts = a.Starts[:rows+1]
				x, _ := random(rng, 30, Line, 0)
				y, _ := random(rng, rows, Line, 0)
				z, _ := random(rng, rows, Line, 0)
				a.Gather(y, u, x, z)
				a.Scatter(x, z)
				return append(y.Data, x.Data...)
			})
		}
	}
}

func randomIndexed(rng *rand.Rand, count, rows, width int) Indexed {
	m, _ := random(rng, rows, width, 0)
	index := make([]uint32, count)
	for e := range index {
		index[e] = rng.Uint32N(uint32(rows))
	}
	return Indexed{index, m}
}

func TestMTTKRPMatchesTwin(t *testing.T) {
	for width := Line; width <= 17*Line; width += Line {
		for order := 3; order <= 5; order++ {
			againstTwin(t, fmt.Sprint("mttkrp ", width, order), func(rng *rand.Rand) []float64 {
				values, _ := random(rng, 1, 40, 0)
				var modes []Indexed
				for range order {
					modes = append(modes, randomIndexed(rng, 40, 6, width))
				}
				for e := range modes[0].Index {
					modes[0].Index[e] += 1000
				}
				MTTKRP(modes[0], 1000, values.Data, modes[1:])
				return modes[0].Rows.Data
			})
		}
	}
}

func TestVectorKernelsMatchTwin(t *testing.T) {
	for _, n := range []int{0, 1, 4, 8, 13, 40} {
		againstTwin(t, fmt.Sprint("vectors of ", n), func(rng *rand.Rand) []float64 {
			a, _ := random(rng, 5, n, 1)
			b, _ := random(rng, 5, n, 2)
			c, all := random(rng, 5, n, 3)
			a.RowRange(0, 2).CopyFrom(b.RowRange(3, 5))
			Hadamard(c, a, b)
			HadamardAdd(Repeated(c.Row(0), 5), a, Repeated(b.Row(1), 5))
			Rotate(c.Row(1), c.Row(2), 0.6, 0.8)
			Combine(c.Row(3), 2, a.Row(0), -3)
			narrow := make([]float32, n)
			for i := range narrow {
				narrow[i] = rng.Float32()
			}
			Widen(c.Row(4), narrow)
			return append(all, Magnitude(a.Row(0)))
		})
	}
}

func TestMagnitudeSeesEveryElement(t *testing.T) {
	for at := range 21 {
		for v, want := range map[float64]float64{-3: 3, math.Inf(-1): math.Inf(1), math.NaN(): math.Inf(1), 5e-324: 5e-324, 0: 0} {
			x := make([]float64, 21)
			x[at] = v
			if got := Magnitude(x); got != want {
				t.Fatalf("%g at %d: got %g", v, at, got)
			}
		}
	}
}

func TestKernelsAllocateNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	a, b, c := NewMatrix(30, 20), NewMatrix(20, 27), NewMatrix(30, 27)
	sparse, x, y := randomSparse(rng, 30, 20, 3), NewMatrix(20, Line), NewMatrix(30, Line)
	modes := []Indexed{randomIndexed(rng, 9, 6, Line), randomIndexed(rng, 9, 6, Line), randomIndexed(rng, 9, 6, Line)}
	if n := testing.AllocsPerRun(10, func() {
		Mul(c, a, b)
		Reflect(y, 0, 1, &[Line]float64{})
		sparse.Gather(y, Update{Alpha: 1}, x, Matrix{})
		sparse.Scatter(x, y)
		MTTKRP(modes[0], 0, a.Data[:9], modes[1:])
		Combine(c.Data, 1, c.Data, 2)
		Magnitude(c.Data)
	}); n > 0 {
		t.Fatalf("%v allocations", n)
	}
}
