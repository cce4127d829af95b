// Package version names this build.
package version

import (
	"runtime"
	"runtime/debug"
)

// release is set by the linker for release builds.
var release string

// String returns the version and the architecture. Only equal ones can work together: data
// travels in the machine's own layout, and ranks must round scalar arithmetic alike.
func String() string {
	name := release
	if info, ok := debug.ReadBuildInfo(); name == "" && ok && info.Main.Version != "(devel)" {
		name = info.Main.Version
	}
	if name == "" {
		name = "dev"
	}
	return name + " " + runtime.GOARCH
}
