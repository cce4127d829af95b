package main

// sparseRows walks the rows of a CSR block. It leaves the row's dense line at
// (R9) and, for each entry, its value in vector 8 and its column's line at
// (R8)(R13*1). The line of a later entry is prefetched, because a mispredicted
// row end would otherwise drain the queue of cache misses.
func (x x86) sparseRows(arg func(string) string, open, entry, finish func()) {
	x.load(arg, "starts", "AX", "index", "BX", "values", "CX", "ahead", "DX", "byColumn", "R8", "byRow", "R9", "rows", "R10")
	x.op("MOVQ", "(AX)", "R11")
	x.op("XORQ", "SI", "SI")
	x.label("row")
	x.op("ADDQ", imm(8), "AX")
	x.op("MOVQ", "(AX)", "DI")
	x.op("SUBQ", "R11", "DI")
	x.op("PREFETCHT0", "1024(R9)")
	open()
	x.op("CMPQ", "SI", "DI")
	x.op("JGE", "finish")
	x.op("PCALIGN", imm(32))
	x.label("entry")
	x.op("MOVL", "(DX)(SI*4)", "R14")
	x.op("MOVL", "(BX)(SI*4)", "R13")
	x.op("SHLQ", imm(6), "R14")
	x.op("SHLQ", imm(6), "R13")
	x.op("PREFETCHT0", "(R8)(R14*1)")
	x.op("VBROADCASTSD", "(CX)(SI*8)", x.v(8))
	entry()
	x.op("INCQ", "SI")
	x.op("CMPQ", "SI", "DI")
	x.op("JLT", "entry")
	x.label("finish")
	finish()
	x.op("ADDQ", imm(64), "R9")
	x.repeat("R10", "row")
	x.end()
}

func (x x86) eachOfLine(emit func(i int)) func() {
	return func() {
		for i := range x.perLine() {
			emit(i)
		}
	}
}

// gather is y ← α·A·x + β·y + γ·z on blocks eight columns wide.
func (x x86) gather() {
	x.function("gather" + x.name)
	x.op("MOVQ", "args+0(FP)", "R12")
	arg := func(field string) string { return "sparseArgs_" + field + "(R12)" }
	const alpha, beta, gamma = 9, 10, 11
	x.op("VBROADCASTSD", arg("alpha"), x.v(alpha))
	x.op("VBROADCASTSD", arg("beta"), x.v(beta))
	x.op("VBROADCASTSD", arg("gamma"), x.v(gamma))
	x.load(arg, "z", "R15")
	x.sparseRows(arg,
		x.eachOfLine(x.zero),
		x.eachOfLine(func(i int) { x.op("VFMADD231PD", x.at(i, "(R8)(R13*1)"), x.v(8), x.v(i)) }),
		func() {
			x.eachOfLine(func(i int) { x.op("VMULPD", x.v(alpha), x.v(i), x.v(i)) })()
			x.branch(arg("beta"), 0, "shift")
			x.eachOfLine(func(i int) { x.op("VFMADD231PD", x.at(i, "(R9)"), x.v(beta), x.v(i)) })()
			x.label("shift")
			x.branch("R15", 0, "store")
			x.eachOfLine(func(i int) { x.op("VFMADD231PD", x.at(i, "(R15)"), x.v(gamma), x.v(i)) })()
			x.op("ADDQ", imm(64), "R15")
			x.label("store")
			x.eachOfLine(func(i int) { x.op("VMOVUPD", x.v(i), x.at(i, "(R9)")) })()
		})
}

// scatter is x ← x + Aᵀ·y on blocks eight columns wide.
func (x x86) scatter() {
	x.function("scatter" + x.name)
	x.op("MOVQ", "args+0(FP)", "R12")
	x.sparseRows(func(field string) string { return "sparseArgs_" + field + "(R12)" },
		x.eachOfLine(func(i int) { x.op("VMOVUPD", x.at(i, "(R9)"), x.v(i)) }),
		x.eachOfLine(func(i int) {
			x.op("VMOVUPD", x.at(i, "(R8)(R13*1)"), x.v(4+i))
			x.op("VFMADD231PD", x.v(8), x.v(i), x.v(4+i))
			x.op("VMOVUPD", x.v(4+i), x.at(i, "(R8)(R13*1)"))
		}),
		func() {})
}

const mttkrpVectors = 14

// mttkrp adds value · (the product of one row of each input) to a row of the
// output, for each entry. The first and last inputs stay in registers, so a
// three-way tensor skips the loop over the others.
func (x x86) mttkrp() {
	arg := x.begin("mttkrp")
	x.load(arg, "values", "AX", "outIndex", "BX", "out", "CX", "firstIndex", "DX", "first", "DI",
		"lastIndex", "R8", "last", "R9", "rowBytes", "R10")
	x.op("XORQ", "SI", "SI")
	row := func(index, register string) {
		x.op("MOVL", "("+index+")(SI*4)", register)
		x.op("IMULQ", "R10", register)
	}
	for vectors := 1; vectors <= mttkrpVectors; vectors++ {
		x.branch(arg("vectors"), vectors, named("entry", vectors))
	}
	for vectors := 1; vectors <= mttkrpVectors; vectors++ {
		x.op("PCALIGN", imm(32))
		x.label(named("entry", vectors))
		x.op("VBROADCASTSD", "(AX)(SI*8)", x.v(14))
		row("DX", "R11")
		for i := range vectors {
			x.op("VMULPD", x.at(i, "(DI)(R11*1)"), x.v(14), x.v(i))
		}
		x.load(arg, "others", "R14")
		x.op("TESTQ", "R14", "R14")
		x.op("JNZ", named("others", vectors))
		x.label(named("add", vectors))
		row("R8", "R11")
		row("BX", "R13")
		for i := range vectors {
			x.op("VMOVUPD", x.at(i, "(R9)(R11*1)"), x.v(14))
			x.op("VFMADD213PD", x.at(i, "(CX)(R13*1)"), x.v(14), x.v(i))
			x.op("VMOVUPD", x.v(i), x.at(i, "(CX)(R13*1)"))
		}
		x.op("INCQ", "SI")
		x.op("CMPQ", "SI", arg("count"))
		x.op("JLT", named("entry", vectors))
		x.op("JMP", "done")

		x.label(named("others", vectors))
		x.op("LEAQ", arg("other"), "R15")
		x.label(named("other", vectors))
		x.op("MOVQ", "(R15)", "R11")
		row("R11", "R11")
		x.op("ADDQ", "8(R15)", "R11")
		for i := range vectors {
			x.op("VMULPD", x.at(i, "(R11)"), x.v(i), x.v(i))
		}
		x.op("ADDQ", imm(16), "R15")
		x.repeat("R14", named("other", vectors))
		x.op("JMP", named("add", vectors))
	}
	x.end()
}
