package main

// hadamard is c ← a∘b or c ← c + a∘b, row by row.
func (x x86) hadamard() {
	arg := x.begin("hadamard")
	x.load(arg, "a", "AX", "b", "BX", "c", "CX", "rows", "DX", "bytes", "DI", "aRow", "R8", "bRow", "R9", "cRow", "R10")
	x.branch(arg("add"), 0, "set")
	for _, kind := range []string{"add", "set"} {
		x.label(kind)
		x.op("XORQ", "SI", "SI")
		x.label(kind + "_vector")
		x.op("VMOVUPD", "(AX)(SI*1)", x.v(0))
		if kind == "add" {
			x.op("VMOVUPD", "(CX)(SI*1)", x.v(1))
			x.op("VFMADD231PD", "(BX)(SI*1)", x.v(0), x.v(1))
		} else {
			x.op("VMULPD", "(BX)(SI*1)", x.v(0), x.v(1))
		}
		x.op("VMOVUPD", x.v(1), "(CX)(SI*1)")
		x.advance(x.bytes, kind+"_vector")
		x.op("ADDQ", "R8", "AX")
		x.op("ADDQ", "R9", "BX")
		x.op("ADDQ", "R10", "CX")
		x.repeat("DX", kind)
		x.op("JMP", "done")
	}
	x.end()
}

// copyRows copies a matrix. Its rows are often too short to be worth a call of memmove each.
func (x x86) copyRows() {
	arg := x.begin("copy")
	x.load(arg, "from", "AX", "to", "BX", "rows", "DX", "last", "DI", "fromRow", "R8", "toRow", "R9")
	x.label("row")
	x.op("XORQ", "SI", "SI")
	x.label("vector")
	x.op("VMOVUPD", "(AX)(SI*1)", x.v(0))
	x.op("PREFETCHT0", "2048(AX)(SI*1)")
	x.op("VMOVUPD", x.v(0), "(BX)(SI*1)")
	x.advance(x.bytes, "vector")
	x.op("VMOVUPD", "(AX)(DI*1)", x.v(0))
	x.op("VMOVUPD", x.v(0), "(BX)(DI*1)")
	x.op("ADDQ", "R8", "AX")
	x.op("ADDQ", "R9", "BX")
	x.repeat("DX", "row")
	x.end()
}

// rotate is (x, y) ← (c·x + s·y, c·y − s·x).
func (x x86) rotate() {
	arg := x.begin("rotate")
	x.load(arg, "x", "AX", "y", "BX", "bytes", "DI")
	x.op("VBROADCASTSD", arg("c"), x.v(4))
	x.op("VBROADCASTSD", arg("s"), x.v(5))
	x.op("XORQ", "SI", "SI")
	x.label("vector")
	x.op("VMOVUPD", "(AX)(SI*1)", x.v(0))
	x.op("VMOVUPD", "(BX)(SI*1)", x.v(1))
	x.op("VMULPD", x.v(4), x.v(0), x.v(2))
	x.op("VMULPD", x.v(4), x.v(1), x.v(3))
	x.op("VFMADD231PD", x.v(5), x.v(1), x.v(2))
	x.op("VFNMADD231PD", x.v(5), x.v(0), x.v(3))
	x.op("VMOVUPD", x.v(2), "(AX)(SI*1)")
	x.op("VMOVUPD", x.v(3), "(BX)(SI*1)")
	x.advance(x.bytes, "vector")
	x.end()
}

// widen converts float32 to float64.
func (x x86) widen() {
	arg := x.begin("widen")
	x.load(arg, "from", "AX", "to", "BX", "count", "DI")
	x.op("XORQ", "SI", "SI")
	x.label("vector")
	x.op("VCVTPS2PD", "(AX)(SI*4)", x.v(0))
	x.op("VMOVUPD", x.v(0), "(BX)(SI*8)")
	x.advance(x.bytes/8, "vector")
	x.end()
}

// highWord keeps, per 32-bit lane, the largest word seen with its top bit cleared.
func (x x86) highWord() {
	arg := x.begin("highWord")
	x.load(arg, "words", "AX", "bytes", "DI")
	x.op("VPBROADCASTD", arg("mask"), x.v(2))
	x.zero(0)
	x.op("XORQ", "SI", "SI")
	x.label("vector")
	x.op("VANDPD", "(AX)(SI*1)", x.v(2), x.v(1))
	x.op("VPMAXUD", x.v(1), x.v(0), x.v(0))
	x.advance(x.bytes, "vector")
	x.op("LEAQ", arg("largest"), "AX")
	x.op("VMOVUPD", x.v(0), "(AX)")
	x.end()
}

// advance steps SI and goes back to label while it is below DI.
func (x x86) advance(step int, label string) {
	x.op("ADDQ", imm(step), "SI")
	x.op("CMPQ", "SI", "DI")
	x.op("JLT", label)
}
