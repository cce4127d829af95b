//go:build !amd64

package kernel

const noAssembly = "kernel: no assembly for this CPU"

func reflectAsm(*reflectArgs)   { panic(noAssembly) }
func gatherAsm(*sparseArgs)     { panic(noAssembly) }
func scatterAsm(*sparseArgs)    { panic(noAssembly) }
func mttkrpAsm(*mttkrpArgs)     { panic(noAssembly) }
func hadamardAsm(*hadamardArgs) { panic(noAssembly) }
func rotateAsm(*rotateArgs)     { panic(noAssembly) }
func widenAsm(*widenArgs)       { panic(noAssembly) }
func highWordAsm(*highWordArgs) { panic(noAssembly) }
func copyAsm(*copyArgs)         { panic(noAssembly) }
