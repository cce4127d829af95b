package main

import "fmt"

// x86 describes a vector instruction set.
type x86 struct {
	*source
	name     string
	prefix   string // of the vector registers' names
	bytes    int    // in a vector
	tileRows []int  // of the register tile that is 1, 2, … vectors wide
}

var (
	avx512 = x86{name: "AVX512", prefix: "Z", bytes: 64, tileRows: []int{8, 8, 8, 6}}
	avx2   = x86{name: "AVX2", prefix: "Y", bytes: 32, tileRows: []int{8, 6, 4}}
)

// begin opens a kernel, leaves its argument pointer in R12, and returns a
// function that addresses the arguments by field name.
func (x x86) begin(kernel string) (arg func(field string) string) {
	x.function(kernel + x.name)
	x.op("MOVQ", "args+0(FP)", "R12")
	return func(field string) string { return kernel + "Args_" + field + "(R12)" }
}

// load moves arguments into registers, given as pairs of field and register.
func (x x86) load(arg func(string) string, pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		x.op("MOVQ", arg(pairs[i]), pairs[i+1])
	}
}

func (x x86) end() {
	x.label("done")
	x.op("VZEROUPPER")
	x.op("RET")
}

func (x x86) v(i int) string { return fmt.Sprint(x.prefix, i) }

// at addresses the i-th vector from the given address.
func (x x86) at(i int, address string) string { return fmt.Sprint(i*x.bytes, address) }

func (x x86) zero(i int) { x.op("VXORPD", x.v(i), x.v(i), x.v(i)) }

// perLine is the number of vectors in a cache line of eight doubles.
func (x x86) perLine() int { return 64 / x.bytes }

// repeat counts a register down and goes back to label until it is zero.
func (x x86) repeat(counter, label string) {
	x.op("DECQ", counter)
	x.op("JNZ", label)
}

// branch jumps to label if the operand equals n.
func (x x86) branch(operand string, n int, label string) {
	x.op("CMPQ", operand, imm(n))
	x.op("JEQ", label)
}
