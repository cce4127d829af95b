package coordinator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"

	"github.com/manyfold-go/manyfold/internal/network"
	"github.com/manyfold-go/manyfold/internal/wire"
)

// rank is the coordinator's end of one member's Run stream.
type rank struct {
	*attempt
	number int
	member *wire.Member
	missed atomic.Int32 // heartbeats since the last message

	sending sync.Mutex
	stream  grpc.BidiStreamingClient[wire.Order, wire.Event]
}

// report is an event or an error. With neither, it says that the stream is open.
type report struct {
	from  *rank
	event *wire.Event
	err   error
}

// listen serves the member's requests for files, and passes all else to the attempt.
func (r *rank) listen(ctx context.Context) {
	tell := func(event *wire.Event, err error) {
		select {
		case r.reports <- report{r, event, err}:
		case <-ctx.Done():
		}
	}
	conn, err := r.cluster.Network().Dial(r.member.GetAddress())
	if err == nil {
		defer conn.Close()
		r.stream, err = wire.NewWorkerClient(conn).Run(ctx, grpc.MaxCallRecvMsgSize(maxEvent))
	}
	if err != nil {
		tell(nil, &lostError{r.member, network.Explain("it", err).Error()})
		return
	}
	tell(nil, nil)
	for {
		r.missed.Store(0)
		event, err := r.stream.Recv()
		if err != nil {
			tell(nil, &lostError{r.member, "its connection broke"})
			return
		}
		r.missed.Store(busyWithDisk)
		if served, err := r.serve(event); err != nil {
			tell(nil, err)
		} else if !served {
			tell(event, nil)
		}
	}
}

const (
	maxEvent = 64 << 20 // a result lists every value and residual
	// While the coordinator waits for its own disk, it is not the worker that is silent.
	busyWithDisk = -1 << 30
)

func (r *rank) order(order *wire.Order) {
	r.sending.Lock()
	defer r.sending.Unlock()
	_ = r.stream.Send(order) // listen learns of a broken stream
}

func (r *rank) answer(data []byte) {
	r.order(&wire.Order{Kind: &wire.Order_Data{Data: &wire.Chunk{Data: data}}})
}

func (r *rank) serve(event *wire.Event) (served bool, err error) {
	switch event := event.GetKind().(type) {
	case *wire.Event_Heartbeat:
	case *wire.Event_Read:
		var data []byte
		if data, err = r.read(event.Read); err == nil {
			r.answer(data)
		}
	case *wire.Event_Write:
		if w := event.Write; w.GetFolder() == wire.Folder_CHECKPOINT {
			err = r.checkpoints.write(w)
		} else {
			err = r.folder.WriteAt(w.GetName(), w.GetData(), int(w.GetOffset()))
		}
	case *wire.Event_Saved:
		if err = r.checkpoints.saved(event.Saved); err == nil {
			r.answer(nil)
		}
	default:
		return false, nil
	}
	return true, err
}

// read serves the job's inputs and its checkpoint, and nothing else.
func (r *rank) read(request *wire.Read) ([]byte, error) {
	readable := r.inputs.files
	if request.GetFolder() == wire.Folder_CHECKPOINT {
		readable = r.checkpoints.resumeFiles
	}
	f := readable[request.GetName()]
	if f == nil || request.GetSize() < 0 || request.GetSize() > wire.MaxChunk {
		return nil, fmt.Errorf("worker %s asked for %d bytes of %q, which is not part of the job", label(r.member), request.GetSize(), request.GetName())
	}
	data := make([]byte, request.GetSize())
	n, err := f.ReadAt(data, request.GetOffset())
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], err
}
