// Package team spreads a worker's loops over its threads.
package team

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

// linger is how long an idle thread polls before it sleeps. Waking a sleeping
// core takes about as long as many of the loops that we run.
const linger = 100 * time.Microsecond

// Team is a fixed number of threads. It needs no closing: idle helpers end by
// themselves. One goroutine at a time may use it, and bodies must not call it.
type Team struct {
	helpers []helper
	body    func(thread int)
	running atomic.Int32
	done    sync.WaitGroup
	failure atomic.Pointer[Panic]
}

type helper struct {
	state atomic.Int32
	_     [60]byte // one cache line each
}

const (
	gone = iota
	idle
	busy
)

// Panic carries a helper's panic to the goroutine that called the team.
type Panic struct {
	Cause error
	Stack []byte
}

func (p *Panic) Error() string { return fmt.Sprintf("%v\n%s", p.Cause, p.Stack) }
func (p *Panic) Unwrap() error { return p.Cause }

// New returns a team of that many threads, or of all the process may use if threads is not positive.
func New(threads int) *Team {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	return &Team{helpers: make([]helper, threads-1)}
}

// Size returns the number of threads.
func (t *Team) Size() int { return len(t.helpers) + 1 }

// Parts returns how many threads are worth using on a loop of about that many operations.
func (t *Team) Parts(operations int) int { return max(1, min(t.Size(), operations>>15)) }

// Run calls body(0) … body(threads-1) side by side and waits for them all.
func (t *Team) Run(threads int, body func(thread int)) {
	if threads == 1 {
		body(0)
		return
	}
	t.body = body
	t.running.Store(int32(threads))
	t.done.Add(threads)
	for thread := 1; thread < threads; thread++ {
		if t.helpers[thread-1].state.Swap(busy) == gone {
			go t.help(thread)
		}
	}
	t.call(0, nil)
	poll(func() bool { return t.running.Load() == 0 })
	t.done.Wait()
	t.body = nil
	if failure := t.failure.Swap(nil); failure != nil {
		panic(failure)
	}
}

// Split gives each of parts threads one fixed stretch of [0, n), so that sums come out the same in every run.
func (t *Team) Split(parts, n int, body func(thread, lo, hi int)) {
	t.Run(parts, func(thread int) { body(thread, n*thread/parts, n*(thread+1)/parts) })
}

// Chunks hands pieces of [0, n), at most size long, to whichever thread is free.
func (t *Team) Chunks(n, size int, body func(thread, lo, hi int)) {
	var next atomic.Int64
	t.Run(max(1, min(t.Size(), (n+size-1)/size)), func(thread int) {
		for lo := int(next.Add(int64(size))) - size; lo < n; lo = int(next.Add(int64(size))) - size {
			body(thread, lo, min(lo+size, n))
		}
	})
}

// Try is Chunks for bodies that can fail. It returns the error of the earliest failed piece.
func (t *Team) Try(n, size int, body func(thread, lo, hi int) error) error {
	var mu sync.Mutex
	var earliest error
	failedAt := n
	t.Chunks(n, size, func(thread, lo, hi int) {
		mu.Lock()
		wanted := lo < failedAt
		mu.Unlock()
		if !wanted {
			return
		}
		if err := body(thread, lo, hi); err != nil {
			mu.Lock()
			defer mu.Unlock()
			if lo < failedAt {
				earliest, failedAt = err, lo
			}
		}
	})
	return earliest
}

func (t *Team) help(thread int) {
	debug.SetPanicOnFault(true) // a mapped file that shrinks must not kill the process
	state := &t.helpers[thread-1].state
	for {
		t.call(thread, state)
		if !poll(func() bool { return state.Load() == busy }) && state.CompareAndSwap(idle, gone) {
			return
		}
	}
}

func (t *Team) call(thread int, state *atomic.Int32) {
	defer func() {
		if failure := Recovered(recover()); failure != nil {
			t.failure.CompareAndSwap(nil, failure)
		}
		if state != nil {
			state.Store(idle)
		}
		t.running.Add(-1)
		t.done.Done()
	}()
	t.body(thread)
}

// Recovered turns what recover returned into a Panic, or nil.
func Recovered(value any) *Panic {
	switch cause := value.(type) {
	case nil:
		return nil
	case *Panic:
		return cause
	case error:
		return &Panic{cause, debug.Stack()}
	default:
		return &Panic{fmt.Errorf("%v", cause), debug.Stack()}
	}
}

func poll(ready func() bool) bool {
	for start := time.Now(); !ready(); runtime.Gosched() {
		if time.Since(start) > linger {
			return false
		}
	}
	return true
}
