package main

// tile multiplies all rows of A by one strip of B, a register tile at a time.
// A is read in place through two strides, so the same code serves A and Aᵀ.
func (x x86) tile() {
	arg := x.begin("tile")
	x.load(arg, "a", "R13", "aRow", "CX", "aCol", "SI", "bRow", "R8", "c", "R14", "rows", "R15", "aheadStep", "R11")
	x.op("LEAQ", "(CX)(CX*2)", "DX")
	for i := range x.tileRows {
		x.branch(arg("vectors"), i+1, named("wide", i+1))
	}
	for i, full := range x.tileRows {
		vectors := i + 1
		x.label(named("wide", vectors))
		x.op("CMPQ", "R15", imm(full))
		x.op("JLT", named("rest", vectors))
		x.oneTile(arg, full, vectors)
		x.op("IMUL3Q", imm(full), "CX", "AX")
		x.op("ADDQ", "AX", "R13")
		x.op("MOVQ", arg("aheadRow"), "AX")
		x.op("IMUL3Q", imm(full), "AX", "AX")
		x.op("ADDQ", "AX", arg("ahead"))
		x.op("SUBQ", imm(full), "R15")
		x.op("JMP", named("wide", vectors))

		x.label(named("rest", vectors))
		for rows := 1; rows < full; rows++ {
			x.branch("R15", rows, named("short", rows, vectors))
		}
		x.op("JMP", "done")
		for rows := 1; rows < full; rows++ {
			x.label(named("short", rows, vectors))
			x.oneTile(arg, rows, vectors)
			x.op("JMP", "done")
		}
	}
	x.end()
}

// oneTile accumulates a rows×vectors tile over the whole depth, and leaves R14 at the next tile of C.
func (x x86) oneTile(arg func(string) string, rows, vectors int) {
	rowOfA := []string{"(AX)", "(AX)(CX*1)", "(AX)(CX*2)", "(AX)(DX*1)", "(BX)", "(BX)(CX*1)", "(BX)(CX*2)", "(BX)(DX*1)"}
	sums := rows * vectors
	sum := func(r, v int) string { return x.v(r*vectors + v) }
	scalar := x.v(sums + vectors)

	x.op("MOVQ", "R13", "AX")
	x.op("LEAQ", "(AX)(CX*4)", "BX")
	x.load(arg, "b", "DI", "depth", "R9", "ahead", "R10")
	for i := range sums {
		x.zero(i)
	}
	x.op("PCALIGN", imm(32))
	x.label(named("depth", rows, vectors))
	for v := range vectors {
		x.op("VMOVUPD", x.at(v, "(DI)"), x.v(sums+v))
	}
	x.op("PREFETCHT1", "(R10)")
	for r := range rows {
		x.op("VBROADCASTSD", rowOfA[r], scalar)
		for v := range vectors {
			x.op("VFMADD231PD", scalar, x.v(sums+v), sum(r, v))
		}
	}
	x.op("ADDQ", "SI", "AX")
	if rows > 4 {
		x.op("ADDQ", "SI", "BX")
	}
	x.op("ADDQ", "R8", "DI")
	x.op("ADDQ", "R11", "R10")
	x.repeat("R9", named("depth", rows, vectors))

	store := func(mnemonic string, added func(v int) string) {
		for r := range rows {
			for v := range vectors {
				x.op(mnemonic, added(r*vectors+v), scalar, sum(r, v))
				x.op("VMOVUPD", sum(r, v), x.at(v, "(R14)"))
			}
			x.op("ADDQ", "AX", "R14")
		}
	}
	x.op("VBROADCASTSD", arg("alpha"), scalar)
	x.load(arg, "cRow", "AX")
	x.branch(arg("add"), 0, named("set", rows, vectors))
	store("VFMADD213PD", func(i int) string { return x.at(i%vectors, "(R14)") })
	x.op("JMP", named("stored", rows, vectors))
	x.label(named("set", rows, vectors))
	store("VMULPD", x.v)
	x.label(named("stored", rows, vectors))
}
