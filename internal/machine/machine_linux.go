package machine

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func affinity() string {
	var set unix.CPUSet
	_ = unix.SchedGetaffinity(0, &set) // an empty set serves as a name too
	return fmt.Sprint(set)
}

func controlGroups() string {
	groups, _ := os.ReadFile("/proc/self/cgroup") // absent where there are none
	return string(groups)
}

func memoryLimit() (bytes int, scope string) {
	bytes, scope = groupLimit(os.DirFS("/sys/fs/cgroup"), controlGroups())
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) == nil && int(info.Totalram)*int(info.Unit) <= bytes {
		return int(info.Totalram) * int(info.Unit), ""
	}
	return bytes, scope
}

// groupLimit returns the tightest memory limit on the process's control groups or their ancestors, in either version of cgroups.
func groupLimit(mount fs.FS, groups string) (bytes int, scope string) {
	bytes = math.MaxInt
	for line := range strings.Lines(groups) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		root, name := ".", "memory.max"
		if slices.Contains(strings.Split(fields[1], ","), "memory") {
			root, name = "memory", "memory.limit_in_bytes"
		}
		for group := path.Clean("/" + fields[2]); ; group = path.Dir(group) {
			text, _ := fs.ReadFile(mount, path.Join(root, group, name))
			if limit, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && limit < bytes {
				bytes, scope = limit, group
			}
			if group == "/" {
				break
			}
		}
	}
	return bytes, scope
}
