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
	if t.Fits(cells) {
		return nil
	}
	return fault.Memoryf("not enough memory for %s: a worker needs about %s and its limit is %s; use more machines, or raise --memory if there is more",
		what, humanize.SIWithDigits(t.inUse()+8*cells, 1, "B"), humanize.SIWithDigits(float64(t.Memory), 1, "B"))
}

// Fits reports whether there is room for that many more float64 cells.
func (t *Threads) Fits(cells float64) bool {
	fits := func() bool { return t.Memory == 0 || t.inUse()+8*cells <= float64(t.Memory) }
	if !fits() {
		debug.FreeOSMemory()
	}
	return fits()
}

// MustStream reports whether an input of that size would leave too little memory for the work on it.
func (t *Threads) MustStream(bytes int) bool { return t.Memory > 0 && t.Mapped+bytes > t.Memory/2 }

func (t *Threads) inUse() float64 { return heapInUse() + float64(t.Mapped) }

func heapInUse() float64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64())
}
