// Package kernel holds the single-threaded inner loops, and with them all of
// manyfold's assembly and pointer arithmetic.
//
// Each kernel has a plain Go twin, which is its oracle in tests and its
// implementation on CPUs without assembly. GODEBUG=cpu.avx512f=off and
// GODEBUG=cpu.avx2=off step down to narrower kernels.
//
// Go cannot preempt assembly, so callers keep each call to a cache-sized piece.
package kernel

//go:generate go run ./gen

// instructionSet names a family of kernels.
type instructionSet struct {
	name        string
	lanes       int // doubles in a vector; 0 for plain Go
	tileVectors int // width of the widest register tile
	allKernels  bool
}

var (
	plainGo = instructionSet{name: "go"}
	active  = supported()[0]
)

// Name returns the instruction set in use: avx512, avx2, neon or go.
func Name() string { return active.name }

// Line is the number of doubles in a cache line. Kernels are fastest on widths that are multiples of it.
const Line = 8

// Padded rounds a width up to whole cache lines.
func Padded(cols int) int { return (cols + Line - 1) / Line * Line }

// vectorPart returns how many of n elements the assembly of a kernel other than the tile can take.
func vectorPart(n int) int {
	if !active.allKernels {
		return 0
	}
	return n &^ (active.lanes - 1)
}

func flag(on bool) int {
	if on {
		return 1
	}
	return 0
}
