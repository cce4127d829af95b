package dense

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/dustin/go-humanize"

	"github.com/manyfold-go/manyfold/internal/fault"
)

const largeCells = 4 << 20

// Need fails if that many more float64 cells would take the process past its memory limit. Running out of memory cannot be recovered from.
//
// Before a large allocation it collects garbage, because memory that is used again needs no page faults.
func (t *Threads) Need(what string, cells float64) error {
	if cells > largeCells && heapInUse() > 8*largeCells {
		runtime.GC()
	}
	fits := func() bool { return t.Memory == 0 || heapInUse()+8*cells <= float64(t.Memory) }
	if !fits() {
		debug.FreeOSMemory()
	}
	if fits() {
		return nil
	}
	return fault.Memoryf("not enough memory for %s: a worker needs about %s and its limit is %s; use more machines, or raise --memory if there is more",
		what, humanize.SIWithDigits(heapInUse()+8*cells, 1, "B"), humanize.SIWithDigits(float64(t.Memory), 1, "B"))
}

func heapInUse() float64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64())
}
