package machine

import (
	"math"
	"testing"
	"testing/fstest"
)

func TestTheTightestLimitOfAnyAncestorCounts(t *testing.T) {
	mount := fstest.MapFS{
		"job/memory.max":                       {Data: []byte("1000\n")},
		"job/step/memory.max":                  {Data: []byte("2000\n")},
		"job/step/task/memory.max":             {Data: []byte("max\n")},
		"memory/memory.limit_in_bytes":         {Data: []byte("9223372036854771712\n")},
		"memory/old/job/memory.limit_in_bytes": {Data: []byte("500\n")},
	}
	for groups, want := range map[string]int{
		"0::/job/step/task\n": 1000, "5:cpu,cpuacct:/other\n4:memory:/old/job\n0::/\n": 500, "0::/free\n": math.MaxInt, "": math.MaxInt,
	} {
		if got, _ := groupLimit(mount, groups); got != want {
			t.Errorf("%q: %d, want %d", groups, got, want)
		}
	}
}
