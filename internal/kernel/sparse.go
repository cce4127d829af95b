package kernel

type sparseArgs struct {
	starts             *int
	index, ahead       *uint32
	values             *float64
	byColumn, byRow, z *float64
	rows               int
	alpha, beta, gamma float64
}

// SparseRows is a run of rows of a CSR matrix. Row i holds the entries from
// Starts[i]-Starts[0] up to Starts[i+1]-Starts[0]. The kernels trust that
// Starts does not decrease and that every index is in range.
type SparseRows struct {
	Starts []int
	Index  []uint32 // may go on past these rows, which lets the kernels prefetch to the end
	Values []float64
}

// Update gives the coefficients of y ← Alpha·A·x + Beta·y + Gamma·z. A term with a zero Beta or Gamma is not read.
type Update struct{ Alpha, Beta, Gamma float64 }

const prefetchEntries = 24

func (a SparseRows) args(byRow, byColumn Matrix) (args sparseArgs, ok bool) {
	if byRow.Rows != len(a.Starts)-1 || byRow.Cols != Line || byColumn.Cols != Line || !byRow.Contiguous() || !byColumn.Contiguous() {
		panic("kernel: sparse products need contiguous blocks of eight columns")
	}
	count := a.Starts[byRow.Rows] - a.Starts[0]
	if !active.allKernels || count == 0 {
		return args, false
	}
	args = sparseArgs{
		starts: &a.Starts[0], index: &a.Index[:count][0], ahead: &a.Index[0], values: &a.Values[:count][0],
		byColumn: byColumn.first(), byRow: byRow.first(), rows: byRow.Rows,
	}
	if len(a.Index) >= count+prefetchEntries {
		args.ahead = &a.Index[prefetchEntries]
	}
	return args, true
}

// Gather applies the update to y. All three blocks are contiguous and eight columns wide.
func (a SparseRows) Gather(y Matrix, u Update, x, z Matrix) {
	if args, ok := a.args(y, x); ok {
		args.alpha = u.Alpha
		if u.Beta != 0 {
			args.beta = u.Beta
		}
		if u.Gamma != 0 {
			args.gamma, args.z = u.Gamma, &z.Data[:y.Rows*Line][0]
		}
		gatherAsm(&args)
		return
	}
	for i := range y.Rows {
		var sum [Line]float64
		for p := a.Starts[i] - a.Starts[0]; p < a.Starts[i+1]-a.Starts[0]; p++ {
			value := a.Values[p]
			for c, v := range (*[Line]float64)(x.Data[int(a.Index[p])*Line:]) {
				sum[c] += value * v
			}
		}
		out := y.Row(i)
		for c := range sum {
			sum[c] *= u.Alpha
			if u.Beta != 0 {
				sum[c] += u.Beta * out[c]
			}
			if u.Gamma != 0 {
				sum[c] += u.Gamma * z.At(i, c)
			}
		}
		copy(out, sum[:])
	}
}

// Scatter computes x ← x + Aᵀ·y. Both blocks are contiguous and eight columns wide.
func (a SparseRows) Scatter(x, y Matrix) {
	if args, ok := a.args(y, x); ok {
		scatterAsm(&args)
		return
	}
	for i := range y.Rows {
		row := (*[Line]float64)(y.Row(i))
		for p := a.Starts[i] - a.Starts[0]; p < a.Starts[i+1]-a.Starts[0]; p++ {
			value, out := a.Values[p], (*[Line]float64)(x.Data[int(a.Index[p])*Line:])
			for c := range out {
				out[c] += value * row[c]
			}
		}
	}
}
