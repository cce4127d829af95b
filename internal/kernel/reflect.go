package kernel

import "math"

type reflectArgs struct {
	panel                      *float64
	stride, rows, column, next int
	update, dots               [Line]float64
	keep                       [Line]uint64
}

// Reflect is the pass over an eight-column panel that Householder QR makes for
// one column. With x the given column, every column c gains x·update[c], and x
// itself is replaced by x·update[column]. It returns the inner products of the
// updated column next, which is not the given one, with all eight.
func Reflect(panel Matrix, column, next int, update *[Line]float64) (dots [Line]float64) {
	if panel.Cols != Line || column == next {
		panic("kernel: bad panel")
	}
	if panel.Rows == 0 {
		return dots
	}
	if active.allKernels {
		args := reflectArgs{panel: panel.first(), stride: 8 * panel.RowStride, rows: panel.Rows, column: column, next: next, update: *update}
		for c := range args.keep {
			args.keep[c] = math.MaxUint64
		}
		args.keep[column], _ = 0, args.keep[next]
		reflectAsm(&args)
		return args.dots
	}
	for i := range panel.Rows {
		row := (*[Line]float64)(panel.Row(i))
		x := row[column]
		row[column] = 0
		for c := range row {
			row[c] += x * update[c]
		}
		for c := range row {
			dots[c] += row[next] * row[c]
		}
	}
	return dots
}
