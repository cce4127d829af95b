package machine

import (
	"math"

	"golang.org/x/sys/unix"
)

func affinity() string      { return "" }
func controlGroups() string { return "" }

func memoryLimit() (bytes int, scope string) {
	total, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return math.MaxInt, ""
	}
	return int(total), ""
}
