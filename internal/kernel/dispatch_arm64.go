package kernel

func supported() []instructionSet {
	return []instructionSet{{name: "neon", lanes: 2, tileVectors: 4}, plainGo}
}

//go:noescape
func tileNEON(args *tileArgs)

func tileAsm(args *tileArgs) { tileNEON(args) }
