package worker

import (
	"sync"
	"time"

	"github.com/manyfold-go/manyfold/collectives"
)

// totals is what a worker has done since it started.
type totals struct {
	finished, failed           int
	working                    time.Duration
	messages, bytes, wireBytes int
}

type tally struct {
	mu sync.Mutex
	totals
}

func (t *tally) count(err error, took time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.working += took; err == nil {
		t.finished++
	} else {
		t.failed++
	}
}

func (t *tally) sent(s collectives.Stats) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.messages, t.bytes, t.wireBytes = t.messages+s.Messages, t.bytes+s.Bytes, t.wireBytes+s.WireBytes
}

func (t *tally) read() totals {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.totals
}
