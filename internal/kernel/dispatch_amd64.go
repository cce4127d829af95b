package kernel

import "golang.org/x/sys/cpu"

// supported lists this CPU's instruction sets, fastest first.
func supported() []instructionSet {
	var sets []instructionSet
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ {
			sets = append(sets, instructionSet{name: "avx512", lanes: 8, tileVectors: 4, allKernels: true})
		}
		sets = append(sets, instructionSet{name: "avx2", lanes: 4, tileVectors: 3, allKernels: true})
	}
	return append(sets, plainGo)
}

// The dispatchers call directly: through a function value the arguments would escape to the heap.

//go:noescape
func tileAVX512(args *tileArgs)

//go:noescape
func tileAVX2(args *tileArgs)

func tileAsm(args *tileArgs) {
	if active.lanes == 8 {
		tileAVX512(args)
	} else {
		tileAVX2(args)
	}
}

//go:noescape
func reflectAVX512(args *reflectArgs)

//go:noescape
func reflectAVX2(args *reflectArgs)

func reflectAsm(args *reflectArgs) {
	if active.lanes == 8 {
		reflectAVX512(args)
	} else {
		reflectAVX2(args)
	}
}

//go:noescape
func gatherAVX512(args *sparseArgs)

//go:noescape
func gatherAVX2(args *sparseArgs)

func gatherAsm(args *sparseArgs) {
	if active.lanes == 8 {
		gatherAVX512(args)
	} else {
		gatherAVX2(args)
	}
}

//go:noescape
func scatterAVX512(args *sparseArgs)

//go:noescape
func scatterAVX2(args *sparseArgs)

func scatterAsm(args *sparseArgs) {
	if active.lanes == 8 {
		scatterAVX512(args)
	} else {
		scatterAVX2(args)
	}
}

//go:noescape
func mttkrpAVX512(args *mttkrpArgs)

//go:noescape
func mttkrpAVX2(args *mttkrpArgs)

func mttkrpAsm(args *mttkrpArgs) {
	if active.lanes == 8 {
		mttkrpAVX512(args)
	} else {
		mttkrpAVX2(args)
	}
}

//go:noescape
func hadamardAVX512(args *hadamardArgs)

//go:noescape
func hadamardAVX2(args *hadamardArgs)

func hadamardAsm(args *hadamardArgs) {
	if active.lanes == 8 {
		hadamardAVX512(args)
	} else {
		hadamardAVX2(args)
	}
}

//go:noescape
func copyAVX512(args *copyArgs)

//go:noescape
func copyAVX2(args *copyArgs)

func copyAsm(args *copyArgs) {
	if active.lanes == 8 {
		copyAVX512(args)
	} else {
		copyAVX2(args)
	}
}

//go:noescape
func rotateAVX512(args *rotateArgs)

//go:noescape
func rotateAVX2(args *rotateArgs)

func rotateAsm(args *rotateArgs) {
	if active.lanes == 8 {
		rotateAVX512(args)
	} else {
		rotateAVX2(args)
	}
}

//go:noescape
func widenAVX512(args *widenArgs)

//go:noescape
func widenAVX2(args *widenArgs)

func widenAsm(args *widenArgs) {
	if active.lanes == 8 {
		widenAVX512(args)
	} else {
		widenAVX2(args)
	}
}

//go:noescape
func highWordAVX512(args *highWordArgs)

//go:noescape
func highWordAVX2(args *highWordArgs)

func highWordAsm(args *highWordArgs) {
	if active.lanes == 8 {
		highWordAVX512(args)
	} else {
		highWordAVX2(args)
	}
}
