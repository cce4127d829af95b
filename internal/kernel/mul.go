package kernel

import "unsafe"

type tileArgs struct {
	a, b, c                *float64
	aRow, aCol, bRow, cRow int // in bytes
	rows, depth, vectors   int
	alpha                  float64
	add                    int
	ahead                  uintptr // never dereferenced, so it may point anywhere
	aheadStep, aheadRow    int
}

// Product describes c ← Alpha·a·b, or c ← c + Alpha·a·b.
type Product struct {
	Alpha float64
	Add   bool
	// Next is the operand that will take a's place in a later call. It is fetched into the cache meanwhile.
	Next Matrix
}

// Mul computes c ← a·b. Only a may have any strides.
func Mul(c, a, b Matrix) { Product{Alpha: 1}.Run(c, a, b) }

// MulAdd computes c ← c + alpha·a·b. Only a may have any strides.
func MulAdd(c Matrix, alpha float64, a, b Matrix) { Product{Alpha: alpha, Add: true}.Run(c, a, b) }

// MulUpper computes c ← alpha·a·u and skips most of the zeros of the upper trapezoidal u.
func MulUpper(c Matrix, alpha float64, a, u Matrix) {
	const strip = 2 * Line
	for j0 := 0; j0 < c.Cols; j0 += strip {
		j1 := min(j0+strip, c.Cols)
		depth := min(j1, u.Rows)
		Product{Alpha: alpha}.Run(c.ColRange(j0, j1), a.ColRange(0, depth), u.View(0, depth, j0, j1))
	}
}

const (
	depthBlock = 512      // a strip of b this deep stays in the second-level cache
	blockCells = 32 << 10 // so does a block of a this large, while every strip passes over it
)

// Run computes the product. Only a may have any strides.
func (p Product) Run(c, a, b Matrix) {
	switch {
	case c.Rows != a.Rows || c.Cols != b.Cols || a.Cols != b.Rows:
		panic("kernel: product of mismatched shapes")
	case c.Empty():
		return
	case c.Cols > 1 && (b.ColStride != 1 || c.ColStride != 1):
		panic("kernel: product with a transposed right factor or result")
	case a.Cols == 0:
		if !p.Add {
			c.Zero()
		}
		return
	case active.lanes == 0:
		p.plain(c, a, b)
		return
	}
	whole := c.Cols &^ (active.lanes - 1)
	if whole > 0 {
		p.blocked(c, a, b, whole/active.lanes)
	}
	if whole < c.Cols {
		p.narrow(c.ColRange(whole, c.Cols), a, b.ColRange(whole, b.Cols))
	}
}

// blocked covers the first vectors of c's columns with register tiles.
func (p Product) blocked(c, a, b Matrix, vectors int) {
	strips := (vectors + active.tileVectors - 1) / active.tileVectors
	rowBlock, deep := a.Rows, a.Cols
	if strips > 1 || a.Rows > 48 {
		deep = min(deep, depthBlock)
	}
	if strips > 1 {
		rowBlock = max(blockCells/deep/24, 1) * 24
	}
	args := tileArgs{aRow: 8 * a.RowStride, aCol: 8 * a.ColStride, bRow: 8 * b.RowStride, cRow: 8 * c.RowStride, alpha: p.Alpha}
	ahead := p.prefetcher(a, strips)
	_, _, _ = a.first(), b.first(), c.first()
	for k := 0; k < a.Cols; k += deep {
		args.depth, args.add = min(deep, a.Cols-k), flag(p.Add || k > 0)
		for i := 0; i < a.Rows; i += rowBlock {
			args.rows, args.a = min(rowBlock, a.Rows-i), &a.Data[i*a.RowStride+k*a.ColStride]
			for strip, done := 0, 0; strip < strips; strip++ {
				args.vectors = (vectors - done + strips - strip - 1) / (strips - strip)
				j := done * active.lanes
				args.b, args.c = &b.Data[k*b.RowStride+j], &c.Data[i*c.RowStride+j]
				ahead.aim(&args, i, k, strip)
				tileAsm(&args)
				done += args.vectors
			}
		}
	}
}

// prefetcher spreads the cache lines of the next operand over the steps of a product.
type prefetcher struct {
	at       uintptr
	perCell  int // bytes to fetch for each element of a, in each strip
	row, col int // strides in bytes, if the operand has gaps
}

func (p Product) prefetcher(a Matrix, strips int) prefetcher {
	next := p.Next
	if next.Empty() {
		return prefetcher{at: uintptr(unsafe.Pointer(a.first()))}
	}
	at := uintptr(unsafe.Pointer(unsafe.SliceData(next.Data)))
	if next.extent() > 2*next.Rows*next.Cols {
		return prefetcher{at: at, row: 8 * next.RowStride, col: 8 * next.ColStride}
	}
	cells := a.Rows * a.Cols * strips
	return prefetcher{at: at, perCell: min(8, (8*next.extent()+cells-1)/cells)}
}

func (f *prefetcher) aim(args *tileArgs, i, k, strip int) {
	if f.row == 8 {
		// Column-major with gaps: each step fetches the line that the same step will read next time.
		args.ahead, args.aheadStep, args.aheadRow = f.at, 0, 0
		if strip == 0 {
			args.ahead, args.aheadStep, args.aheadRow = f.at+uintptr(i*f.row+k*f.col), f.col, f.row
		}
		return
	}
	tileRows := 8
	if active.lanes*args.vectors >= 32 || active.lanes < 8 && args.vectors > 1 {
		tileRows = 6
	}
	args.ahead, args.aheadStep, args.aheadRow = f.at, f.perCell*tileRows, f.perCell*args.depth
	f.at += uintptr(args.aheadRow * args.rows)
}

// narrow handles fewer columns than a vector holds, through padded copies.
func (p Product) narrow(c, a, b Matrix) {
	const side = 96
	var bCells, cCells [side * Line]float64
	for k := 0; k < a.Cols; k += side {
		depth := min(side, a.Cols-k)
		padded := Shape(bCells[:], depth, active.lanes)
		padded.ColRange(0, b.Cols).CopyFrom(b.RowRange(k, k+depth))
		for i := 0; i < a.Rows; i += side {
			rows := min(side, a.Rows-i)
			out, sums := c.RowRange(i, i+rows), Shape(cCells[:], rows, active.lanes)
			add := p.Add || k > 0
			if add {
				sums.ColRange(0, c.Cols).CopyFrom(out)
			}
			Product{Alpha: p.Alpha, Add: add}.blocked(sums, a.View(i, i+rows, k, k+depth), padded, 1)
			out.CopyFrom(sums.ColRange(0, c.Cols))
		}
	}
}

func (p Product) plain(c, a, b Matrix) {
	if !p.Add {
		c.Zero()
	}
	for i := range c.Rows {
		out := c.Row(i)
		for k := range a.Cols {
			scale := p.Alpha * a.At(i, k)
			for j, v := range b.Row(k)[:len(out)] {
				out[j] += scale * v
			}
		}
	}
}
