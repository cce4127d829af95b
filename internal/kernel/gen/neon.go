package main

import (
	"fmt"
	"strings"
)

const neonRows, neonVectors = 6, 4

// neonTile is the dense tile for arm64. Leftover rows go one at a time.
func neonTile(s *source) {
	arg := func(field string) string { return "tileArgs_" + field + "(R0)" }
	s.function("tileNEON")
	s.op("MOVD", "args+0(FP)", "R0")
	for i, field := range []string{"a", "aRow", "aCol", "bRow", "c", "cRow", "rows", "add", "vectors"} {
		s.op("MOVD", arg(field), fmt.Sprint("R", i+1))
	}
	s.op("FMOVD", arg("alpha"), "F31")
	s.op("VDUP", "V31.D[0]", "V31.D2")
	for vectors := 1; vectors <= neonVectors; vectors++ {
		s.op("CMP", imm(vectors), "R9")
		s.op("BEQ", named("tile", neonRows, vectors))
	}
	for vectors := 1; vectors <= neonVectors; vectors++ {
		neonTiles(s, arg, neonRows, vectors, named("tile", 1, vectors))
		neonTiles(s, arg, 1, vectors, "done")
	}
	s.label("done")
	s.op("RET")
}

// neonTiles takes rows×vectors tiles while enough rows remain, then goes to next.
func neonTiles(s *source, arg func(string) string, rows, vectors int, next string) {
	v := func(i int) string { return fmt.Sprintf("V%d.D2", i) }
	rowOfA := func(r int) string { return fmt.Sprint("R", 10+r) }
	const strip, scalar = 24, 28
	var loaded []string
	for i := range vectors {
		loaded = append(loaded, v(strip+i))
	}
	list := "[" + strings.Join(loaded, ", ") + "]"

	s.label(named("tile", rows, vectors))
	s.op("CMP", imm(rows), "R7")
	s.op("BLT", next)
	for r := range rows {
		s.op("MOVD", "R1", rowOfA(r))
		s.op("ADD", "R2", "R1")
	}
	for i := range rows * vectors {
		s.op("VMOVI", imm(0), fmt.Sprintf("V%d.B16", i))
	}
	s.op("MOVD", arg("b"), "R19")
	s.op("MOVD", arg("depth"), "R20")
	s.label(named("depth", rows, vectors))
	s.op("VLD1.P", "(R19)(R4)", list)
	for r := range rows {
		s.op("VLD1R.P", "("+rowOfA(r)+")(R3)", "["+v(scalar+r%3)+"]")
		for i := range vectors {
			s.op("VFMLA", v(scalar+r%3), v(strip+i), v(r*vectors+i))
		}
	}
	s.op("SUB", imm(1), "R20")
	s.op("CBNZ", "R20", named("depth", rows, vectors))
	for r := range rows {
		for i := range vectors {
			s.op("VMOVI", imm(0), fmt.Sprintf("V%d.B16", strip+i))
		}
		s.op("CBZ", "R8", "2(PC)")
		s.op("VLD1", "(R5)", list)
		for i := range vectors {
			s.op("VFMLA", v(31), v(r*vectors+i), v(strip+i))
		}
		s.op("VST1.P", list, "(R5)(R6)")
	}
	s.op("SUB", imm(rows), "R7")
	s.op("B", named("tile", rows, vectors))
}
