package grpcnet

import (
	"errors"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"

	"github.com/manyfold-go/manyfold/collectives"
)

const maxMessage = len(collectives.Header{}) + collectives.MaxFrame

var frameCall = []grpc.CallOption{grpc.CallContentSubtype(frameCodec{}.Name()), grpc.MaxCallRecvMsgSize(maxMessage)}

// frame is a gRPC message. On receipt, payload is the place to copy to.
type frame struct {
	header  collectives.Header
	payload []byte
	length  int
	loan    loan // if set, payload is lent and not copied
}

// frameCodec moves raw bytes.
type frameCodec struct{}

func init() { encoding.RegisterCodecV2(frameCodec{}) }

var errNotAFrame = errors.New("grpcnet: the message is not a frame")

func (frameCodec) Name() string { return "manyfold-frame" }

func (frameCodec) Marshal(v any) (mem.BufferSlice, error) {
	f, ok := v.(*frame)
	if !ok {
		return nil, errNotAFrame
	}
	if f.loan == nil {
		return mem.BufferSlice{mem.SliceBuffer(slices.Concat(f.header[:], f.payload))}, nil
	}
	return mem.BufferSlice{mem.SliceBuffer(f.header[:]), mem.NewBuffer(&f.payload, f.loan)}, nil
}

// loan is the pool of a payload that gRPC has borrowed. It signals when gRPC has done with it.
type loan chan struct{}

func (l loan) Get(length int) *[]byte { return new(make([]byte, length)) }
func (l loan) Put(*[]byte)            { l <- struct{}{} }

func (frameCodec) Unmarshal(data mem.BufferSlice, v any) error {
	f, ok := v.(*frame)
	if !ok || data.Len() < len(f.header) {
		return errNotAFrame
	}
	f.length = data.Len() - len(f.header)
	header, payload := f.header[:], f.payload
	for _, piece := range data {
		bytes := piece.ReadOnlyData()
		n := copy(header, bytes)
		header, payload = header[n:], payload[copy(payload, bytes[n:]):]
	}
	return nil
}

// piecePool recycles the buffers of incoming HTTP/2 frames without clearing them, which gRPC's own pool would do.
type piecePool struct{ pool sync.Pool }

const pieceSize = 16 << 10

var pieces piecePool

func (p *piecePool) Get(length int) *[]byte {
	if length > pieceSize {
		return mem.DefaultBufferPool().Get(length)
	}
	buffer, ok := p.pool.Get().(*[]byte)
	if !ok {
		buffer = new(make([]byte, pieceSize))
	}
	*buffer = (*buffer)[:length]
	return buffer
}

func (p *piecePool) Put(buffer *[]byte) {
	if cap(*buffer) == pieceSize {
		p.pool.Put(buffer)
	} else {
		mem.DefaultBufferPool().Put(buffer)
	}
}
