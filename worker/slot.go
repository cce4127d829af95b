package worker

import (
	"context"
	"sync/atomic"
	"time"
)

// slot admits one job at a time, in order of arrival.
type slot struct {
	taken  chan struct{}
	holder atomic.Pointer[string]
}

func newSlot() *slot { return &slot{taken: make(chan struct{}, 1)} }

// take calls waiting once if another job keeps the slot for more than a moment.
func (s *slot) take(ctx context.Context, job string, waiting func()) (release func(), err error) {
	notice := time.AfterFunc(100*time.Millisecond, func() {
		if holder := s.holder.Load(); holder != nil && *holder != job {
			waiting()
		}
	})
	defer notice.Stop()
	select {
	case s.taken <- struct{}{}:
		s.holder.Store(&job)
		return func() { s.holder.Store(nil); <-s.taken }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
