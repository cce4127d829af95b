package coordinator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/job"
	"github.com/manyfold-go/manyfold/internal/store"
	"github.com/manyfold-go/manyfold/internal/version"
	"github.com/manyfold-go/manyfold/internal/wire"
)

// silenceLimit is how many heartbeats a worker may miss. They are counted and not
// timed, so that a coordinator that was itself suspended does not blame its workers.
const silenceLimit = 10

// attempt is one run of a job on a fixed set of members.
type attempt struct {
	*coordination
	session string
	members []*wire.Member // by name, which is also their order of rank
	folder  *store.Dir
	started time.Time

	ranks   []*rank
	reports chan report
	beat    <-chan time.Time
	results []job.Result
	suspect *linkError
}

// lostError says that a member is gone.
type lostError struct {
	member *wire.Member
	reason string
}

func (e *lostError) Error() string {
	return fmt.Sprintf("lost worker %s: %s", label(e.member), e.reason)
}

// linkError says that two members that both answer the coordinator cannot talk to each other.
type linkError struct {
	from, to *rank
	reason   string
	beats    int // since it was reported
}

func (e *linkError) Error() string {
	return fmt.Sprintf("worker %s cannot reach worker %s: %s", label(e.from.member), label(e.to.member), e.reason)
}

func label(m *wire.Member) string { return fmt.Sprintf("%s (%s)", m.GetName(), m.GetAddress()) }

func (a *attempt) run(ctx context.Context) (result job.Result, err error) {
	if a.folder, err = a.output.NewAttempt(a.session); err != nil {
		return result, err
	}
	var listeners sync.WaitGroup
	ctx, hangUp := context.WithCancel(ctx)
	a.reports, a.beat, a.results = make(chan report), time.Tick(wire.HeartbeatEvery), make([]job.Result, len(a.members))
	for number, member := range a.members {
		r := &rank{attempt: a, number: number, member: member}
		a.ranks = append(a.ranks, r)
		listeners.Go(func() { r.listen(ctx) })
	}
	err = a.conduct(ctx)
	hangUp()
	listeners.Wait()
	if err := errors.Join(err, a.folder.Close()); err != nil {
		return result, err
	}
	result = job.Merge(a.results)
	result.Seconds.Start = a.started.Sub(a.began).Seconds()
	return result, nil
}

// conduct reserves the members one by one in order of name, so that two jobs can never each hold a member that the other waits for.
func (a *attempt) conduct(ctx context.Context) error {
	if err := a.await(ctx, len(a.ranks)); err != nil { // connections
		return err
	}
	for _, r := range a.ranks {
		r.order(&wire.Order{Kind: &wire.Order_Reserve{Reserve: &wire.Reserve{Job: a.id, Version: version.String(), Member: r.member.GetName()}}})
		if err := a.await(ctx, 1); err != nil {
			return err
		}
	}
	assignments, err := a.assignments()
	if err != nil {
		return err
	}
	for i, r := range a.ranks {
		r.order(&wire.Order{Kind: &wire.Order_Assign{Assign: assignments[i]}})
	}
	if err := a.await(ctx, len(a.ranks)); err != nil {
		return err
	}
	a.started = time.Now()
	for _, r := range a.ranks {
		r.order(&wire.Order{Kind: &wire.Order_Start{}})
	}
	return a.await(ctx, len(a.ranks))
}

// await waits until that many ranks have finished a stage, or until it knows why they will not.
func (a *attempt) await(ctx context.Context, count int) error {
	for count > 0 {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-a.beat:
			if err := a.checkPulses(); err != nil {
				return err
			}
		case report := <-a.reports:
			finished, err := a.handle(report)
			if err != nil {
				return err
			}
			if finished {
				count--
			}
		}
	}
	return nil
}

func (a *attempt) checkPulses() error {
	for _, r := range a.ranks {
		if r.missed.Add(1) > silenceLimit {
			return &lostError{r.member, fmt.Sprintf("it has been silent for %v", silenceLimit*wire.HeartbeatEvery)}
		}
	}
	// A link is to blame only once its far end has proved to be alive.
	if link := a.suspect; link != nil {
		if link.beats++; link.beats > 2 && link.to.missed.Load() <= 2 {
			return link
		}
	}
	return nil
}

func (a *attempt) handle(r report) (finished bool, err error) {
	switch event := r.event.GetKind().(type) {
	case nil:
		return r.err == nil, r.err
	case *wire.Event_Ready:
		return true, nil
	case *wire.Event_Done:
		return true, json.Unmarshal(event.Done.GetResult(), &a.results[r.from.number])
	case *wire.Event_Failure:
		return false, a.judge(r.from, event.Failure)
	case *wire.Event_Queued:
		a.Notice(fmt.Sprintf("waiting for worker %s, which is busy with another job", label(r.from.member)))
	case *wire.Event_Progress:
		p := event.Progress
		if !a.noted && len(p.GetNotes()) > 0 {
			a.Notice(a.Input + ": " + strings.Join(p.GetNotes(), "; "))
			a.noted = true
		}
		a.Progress(job.Progress{Phase: p.GetPhase(), Iteration: int(p.GetIteration()), Error: p.GetError(), Fraction: p.GetFraction()})
	}
	return false, nil
}

// judge returns nil for a failure that is only the effect of another, whose own report is on its way.
func (a *attempt) judge(r *rank, f *wire.Failure) error {
	switch f.GetKind() {
	case wire.Failure_INPUT:
		return fault.Inputf("%s", f.GetMessage())
	case wire.Failure_MEMORY:
		return fault.Memoryf("%s", f.GetMessage())
	case wire.Failure_REFUSED:
		return &lostError{r.member, f.GetMessage()}
	case wire.Failure_ELSEWHERE:
		return nil
	case wire.Failure_LOST_PEER:
		if peer := int(f.GetPeer()); a.suspect == nil && peer >= 0 && peer < len(a.ranks) {
			a.suspect = &linkError{from: r, to: a.ranks[peer], reason: f.GetMessage()}
		}
		return nil
	default:
		return fmt.Errorf("worker %s: %s", label(r.member), f.GetMessage())
	}
}
