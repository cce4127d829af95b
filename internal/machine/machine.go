// Package machine finds what this process may use.
package machine

import (
	"fmt"
	"hash/fnv"
	"os"
	"runtime"
)

// Resources are cores and memory, each with the name of the pool it comes from.
// Processes that report the same pool compete for the same thing.
type Resources struct {
	Threads, Memory        int
	ThreadPool, MemoryPool string
}

// Available respects CPU affinity and the limits of the control group.
func Available() Resources {
	host, _ := os.Hostname() // without one, all hosts count as one, which only costs speed
	r := Resources{Threads: runtime.GOMAXPROCS(0)}
	memory, memoryScope := memoryLimit()
	r.Memory, r.MemoryPool, r.ThreadPool = memory, digest(host+memoryScope), digest(host+affinity())
	if r.Threads < runtime.NumCPU() { // a quota, which is the control group's own
		r.ThreadPool = digest(host + controlGroups())
	}
	return r
}

func digest(text string) string {
	h := fnv.New64a()
	h.Write([]byte(text))
	return fmt.Sprintf("%016x", h.Sum64())
}
