package kernel

import "math"

type hadamardArgs struct {
	a, b, c          *float64
	aRow, bRow, cRow int
	rows, bytes, add int
}

// Hadamard computes c ← a∘b. With Repeated operands it scales columns or forms Khatri-Rao rows.
func Hadamard(c, a, b Matrix) { hadamard(c, a, b, false) }

// HadamardAdd computes c ← c + a∘b. With a Repeated c it sums the columns of a∘b.
func HadamardAdd(c, a, b Matrix) { hadamard(c, a, b, true) }

func hadamard(c, a, b Matrix, add bool) {
	if a.Rows != c.Rows || b.Rows != c.Rows || a.Cols != c.Cols || b.Cols != c.Cols {
		panic("kernel: elementwise product of mismatched shapes")
	}
	if c.Empty() {
		return
	}
	whole := vectorPart(c.Cols)
	if whole > 0 {
		hadamardAsm(&hadamardArgs{
			a: a.first(), b: b.first(), c: c.first(), aRow: 8 * a.RowStride, bRow: 8 * b.RowStride, cRow: 8 * c.RowStride,
			rows: c.Rows, bytes: 8 * whole, add: flag(add),
		})
	}
	for i := 0; i < c.Rows && whole < c.Cols; i++ {
		out, x, y := c.Row(i), a.Row(i), b.Row(i)
		for j := whole; j < len(out); j++ {
			if add {
				out[j] += x[j] * y[j]
			} else {
				out[j] = x[j] * y[j]
			}
		}
	}
}

// Combine computes y ← alpha·x + beta·y on slices of one length. A zero beta leaves y unread.
func Combine(y []float64, alpha float64, x []float64, beta float64) {
	const width = 2 * Line
	var alphas, betas [width]float64
	for c := range width {
		alphas[c], betas[c] = alpha, beta
	}
	part := func(from, rows, cols int) {
		out, in := Shape(y[from:], rows, cols), Shape(x[from:], rows, cols)
		if beta != 0 && beta != 1 {
			Hadamard(out, out, Repeated(betas[:cols], rows))
		}
		hadamard(out, in, Repeated(alphas[:cols], rows), beta != 0)
	}
	rest := len(y) % width
	part(0, len(y)/width, width)
	part(len(y)-rest, 1, rest)
}

type rotateArgs struct {
	x, y  *float64
	bytes int
	c, s  float64
}

// Rotate applies a Givens rotation: (x, y) ← (c·x + s·y, c·y − s·x).
func Rotate(x, y []float64, c, s float64) {
	y = y[:len(x)]
	whole := vectorPart(len(x))
	if whole > 0 {
		rotateAsm(&rotateArgs{x: &x[0], y: &y[0], bytes: 8 * whole, c: c, s: s})
	}
	for i := whole; i < len(x); i++ {
		x[i], y[i] = c*x[i]+s*y[i], c*y[i]-s*x[i]
	}
}

type widenArgs struct {
	from  *float32
	to    *float64
	count int
}

// Widen converts len(to) floats to doubles.
func Widen(to []float64, from []float32) {
	from = from[:len(to)]
	whole := vectorPart(len(to))
	if whole > 0 {
		widenAsm(&widenArgs{from: &from[0], to: &to[0], count: whole})
	}
	for i := whole; i < len(to); i++ {
		to[i] = float64(from[i])
	}
}

type highWordArgs struct {
	words   *float64
	bytes   int
	largest [2 * Line]uint32
	mask    uint32
}

// Magnitude returns the largest absolute value, rounded down to 20 bits of
// mantissa, or +Inf if any value is NaN or infinite.
func Magnitude(x []float64) float64 {
	args := highWordArgs{mask: math.MaxInt32}
	whole := vectorPart(len(x))
	if whole > 0 {
		args.words, args.bytes = &x[0], 8*whole
		highWordAsm(&args)
	}
	var high, low uint32
	for i := 0; i < len(args.largest); i += 2 {
		low, high = max(low, args.largest[i]), max(high, args.largest[i+1])
	}
	for _, v := range x[whole:] {
		bits := math.Float64bits(v)
		low, high = max(low, uint32(bits)), max(high, uint32(bits>>32)&math.MaxInt32)
	}
	const infinite = 0x7ff00000
	if high == 0 && low != 0 {
		return math.SmallestNonzeroFloat64
	}
	return math.Float64frombits(uint64(min(high, infinite)) << 32)
}
