package main

// reflect applies one Householder reflector to a panel eight columns wide and,
// in the same pass, sums the inner products that the next reflector needs.
func (x x86) reflect() {
	arg := x.begin("reflect")
	n := x.perLine()
	const keep, update, nextUpdate, pivot, next, row = 0, 2, 4, 5, 6, 7
	sums := 8 / n // independent sums hide the latency of the additions
	sum := func(set, i int) int { return 8 + set*n + i }

	x.load(arg, "panel", "AX", "stride", "BX", "rows", "CX", "column", "SI", "next", "DI")
	x.op("LEAQ", arg("update"), "DX")
	x.op("LEAQ", arg("keep"), "R8")
	x.op("VBROADCASTSD", "(DX)(DI*8)", x.v(nextUpdate))
	for i := range n {
		x.op("VMOVUPD", x.at(i, "(DX)"), x.v(update+i))
		x.op("VMOVUPD", x.at(i, "(R8)"), x.v(keep+i))
	}
	for i := range sums * n {
		x.zero(sum(0, i))
	}
	x.label("rows")
	for set := range sums {
		x.op("VBROADCASTSD", "(AX)(SI*8)", x.v(pivot))
		x.op("VBROADCASTSD", "(AX)(DI*8)", x.v(next))
		x.op("VFMADD231PD", x.v(pivot), x.v(nextUpdate), x.v(next))
		for i := range n {
			x.op("VANDPD", x.at(i, "(AX)"), x.v(keep+i), x.v(row))
			x.op("VFMADD231PD", x.v(pivot), x.v(update+i), x.v(row))
			x.op("VMOVUPD", x.v(row), x.at(i, "(AX)"))
			x.op("VFMADD231PD", x.v(next), x.v(row), x.v(sum(set, i)))
		}
		x.op("ADDQ", "BX", "AX")
		x.op("DECQ", "CX")
		x.op("JZ", "total")
	}
	x.op("JMP", "rows")

	x.label("total")
	x.op("LEAQ", arg("dots"), "DX")
	for i := range n {
		for half := sums / 2; half > 0; half /= 2 {
			for set := range half {
				x.op("VADDPD", x.v(sum(set+half, i)), x.v(sum(set, i)), x.v(sum(set, i)))
			}
		}
		x.op("VMOVUPD", x.v(sum(0, i)), x.at(i, "(DX)"))
	}
	x.end()
}
