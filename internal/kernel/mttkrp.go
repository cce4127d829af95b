package kernel

import "unsafe"

// MaxOrder is the largest number of modes that a tensor may have.
const MaxOrder = 32

type mttkrpArgs struct {
	values, first, last             *float64
	out                             uintptr // of row 0, which may lie before the output's memory
	outIndex, firstIndex, lastIndex *uint32
	count, rowBytes, vectors        int
	others                          int
	other                           [MaxOrder]struct {
		index *uint32
		rows  *float64
	}
}

// Indexed pairs the coordinates of a tensor's entries in one mode with the matrix whose rows they select.
type Indexed struct {
	Index []uint32
	Rows  Matrix
}

// MTTKRP adds, for each entry e, values[e] times the elementwise product of
// the inputs' selected rows to row out.Index[e]-firstRow of out.Rows. There
// are at least two inputs, and all matrices have one stride and a width of
// whole cache lines. The kernel trusts that every index is in range.
func MTTKRP(out Indexed, firstRow int, values []float64, inputs []Indexed) {
	count, width := len(values), out.Rows.Cols
	if count == 0 {
		return
	}
	for _, in := range inputs {
		if in.Rows.Cols != width || in.Rows.RowStride != out.Rows.RowStride || width%Line != 0 || len(in.Index) < count {
			panic("kernel: mismatched factors")
		}
	}
	if !active.allKernels {
		mttkrpPlain(out, firstRow, values, inputs)
		return
	}
	const mostVectors = 14
	first, last := inputs[0], inputs[len(inputs)-1]
	args := mttkrpArgs{
		values: &values[0], outIndex: &out.Index[:count][0], firstIndex: &first.Index[0], lastIndex: &last.Index[0],
		count: count, rowBytes: 8 * out.Rows.RowStride, others: len(inputs) - 2,
	}
	for j := 0; j < width; j += mostVectors * active.lanes {
		args.vectors = min(mostVectors, (width-j)/active.lanes)
		args.first, args.last = &first.Rows.Data[j], &last.Rows.Data[j]
		for i, in := range inputs[1 : len(inputs)-1] {
			args.other[i].index, args.other[i].rows = &in.Index[0], &in.Rows.Data[j]
		}
		args.out = uintptr(unsafe.Pointer(&out.Rows.Data[j])) - uintptr(firstRow*args.rowBytes)
		mttkrpAsm(&args)
	}
}

func mttkrpPlain(out Indexed, firstRow int, values []float64, inputs []Indexed) {
	stride := out.Rows.RowStride
	for e, value := range values {
		for j := 0; j < out.Rows.Cols; j += Line {
			product := [Line]float64{value, value, value, value, value, value, value, value}
			for i := range inputs {
				in := &inputs[i]
				for c, v := range (*[Line]float64)(in.Rows.Data[int(in.Index[e])*stride+j:]) {
					product[c] *= v
				}
			}
			sum := (*[Line]float64)(out.Rows.Data[(int(out.Index[e])-firstRow)*stride+j:])
			for c := range sum {
				sum[c] += product[c]
			}
		}
	}
}
