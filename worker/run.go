package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/job"
	"github.com/manyfold-go/manyfold/internal/team"
	"github.com/manyfold-go/manyfold/internal/wire"
	"github.com/manyfold-go/manyfold/partition"
)

// runJob is a variable so that tests can make a job fail in ways that none does.
var runJob = job.Run

type refusal struct{ error }

func (s service) Run(stream grpc.BidiStreamingServer[wire.Order, wire.Event]) error {
	w, l := s.worker, newLine(stream)
	defer l.hangUp()
	order, err := l.next()
	if err != nil {
		return err
	}
	id := order.GetReserve().GetJob()
	release, err := w.reserve(l, order.GetReserve())
	if err != nil {
		return l.send(failure(err))
	}
	defer release()
	began := time.Now()
	err = w.attempt(l)
	w.tally.count(err, time.Since(began))
	w.log.Info("job ended", "job", id, "seconds", time.Since(began).Seconds(), "error", err)
	go debug.FreeOSMemory()
	return nil
}

func (w *Worker) reserve(l *line, request *wire.Reserve) (release func(), err error) {
	switch {
	case request.GetVersion() != w.self.GetVersion():
		return nil, fmt.Errorf("it runs version %s and the coordinator runs %s", w.self.GetVersion(), request.GetVersion())
	case request.GetMember() != w.Name():
		return nil, refusal{errors.New("another worker has taken over its address")}
	}
	release, err = w.slot.take(l.ctx, request.GetJob(), func() { _ = l.send(&wire.Event{Kind: &wire.Event_Queued{}}) })
	if err == nil && w.draining.Load() {
		release()
		return nil, refusal{errors.New("it is shutting down")}
	}
	return release, err
}

// attempt runs one rank. It stays in the session until the coordinator hangs up, since other ranks may still be reading from it.
func (w *Worker) attempt(l *line) error {
	order, err := l.ready()
	if err != nil {
		return err
	}
	assignment := order.GetAssign()
	addresses := assignment.GetAddresses()
	mesh, err := w.hub.Open(assignment.GetSession(), int(assignment.GetRank()), len(addresses), func(rank int) (*grpc.ClientConn, error) {
		return w.config.Network.Dial(addresses[rank])
	})
	if err != nil {
		return errors.Join(err, l.send(failure(err)))
	}
	defer mesh.Close()
	if threads := int(assignment.GetThreads()); w.config.Alone && threads < runtime.GOMAXPROCS(0) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
	}
	if w.config.Alone {
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(assignment.GetMemory() / 10 * 9))
	}
	if _, err := l.ready(); err != nil {
		return err
	}
	w.log.Info("job started", "session", assignment.GetSession(), "rank", assignment.GetRank(), "ranks", len(addresses))

	result, err := w.compute(l, assignment, mesh)
	if err != nil {
		_ = l.send(failure(err)) // first, so that the cause gets there before its effects
		mesh.Abort(fault.ErrElsewhere)
	} else {
		_ = l.send(&wire.Event{Kind: &wire.Event_Done{Done: &wire.Done{Result: result}}})
	}
	<-l.ctx.Done()
	return err
}

func (w *Worker) compute(l *line, assignment *wire.Assign, mesh collectives.Transport) (encoded []byte, err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // a mapped file that shrinks must not kill the process
	defer func() {
		if crash := team.Recovered(recover()); crash != nil {
			if read, ok := errors.AsType[dense.ReadError](crash); ok {
				err = read.Err
				return
			}
			w.log.Error("the job panicked", "panic", crash.Error())
			err = fmt.Errorf("internal error, please report it: %w", crash.Cause)
		}
	}()
	var spec job.Spec
	if err := json.Unmarshal(assignment.GetSpec(), &spec); err != nil {
		return nil, err
	}
	comm := collectives.New(mesh, spec.Compression)
	defer func() { w.tally.sent(comm.Stats()) }()
	group, err := partition.NewGroup(l.ctx, comm, int(assignment.GetThreads()))
	if err != nil {
		return nil, err
	}
	group.Threads.Memory = int(assignment.GetMemory())
	files := newFiles(l, assignment)
	defer files.closeInputs(group.Threads.Team)
	env := job.Env{Name: w.Name(), Group: group, Inputs: files.inputs, Output: files.output, States: files, Progress: func(job.Progress) {}}
	if group.Leads() {
		env.Progress = l.progress
	}
	result, err := runJob(l.ctx, env, spec)
	if err := errors.Join(err, files.closeOutput()); err != nil {
		return nil, err
	}
	return json.Marshal(result)
}

func failure(err error) *wire.Event {
	f := &wire.Failure{Message: strings.ToValidUTF8(err.Error(), "?")}
	lost, isLost := errors.AsType[*collectives.LostError](err)
	_, isRefusal := errors.AsType[refusal](err)
	switch {
	case fault.IsMemory(err):
		f.Kind = wire.Failure_MEMORY
	case fault.IsInput(err):
		f.Kind = wire.Failure_INPUT
	case errors.Is(err, fault.ErrElsewhere), isLost && lost.Cause.Error() == fault.ErrElsewhere.Error():
		f.Kind = wire.Failure_ELSEWHERE
	case isLost:
		f.Kind, f.Peer, f.Message = wire.Failure_LOST_PEER, int32(lost.Peer), lost.Cause.Error()
	case isRefusal:
		f.Kind = wire.Failure_REFUSED
	}
	return &wire.Event{Kind: &wire.Event_Failure{Failure: f}}
}
