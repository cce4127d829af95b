package grpcnet

import (
	"errors"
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
}

// frameCodec moves raw bytes with one copy each way. gRPC keeps a message's
// buffers after SendMsg returns, so it cannot be lent the caller's memory.
type frameCodec struct{}

func init() { encoding.RegisterCodecV2(frameCodec{}) }

var errNotAFrame = errors.New("grpcnet: the message is not a frame")

func (frameCodec) Name() string { return "manyfold-frame" }

func (frameCodec) Marshal(v any) (mem.BufferSlice, error) {
	f, ok := v.(*frame)
	if !ok {
		return nil, errNotAFrame
	}
	size := len(f.header) + len(f.payload)
	if mem.IsBelowBufferPoolingThreshold(size) {
		return mem.BufferSlice{mem.SliceBuffer(append(append(make([]byte, 0, size), f.header[:]...), f.payload...))}, nil
	}
	buffer := buffers.Get(size)
	copy((*buffer)[copy(*buffer, f.header[:]):], f.payload)
	return mem.BufferSlice{mem.NewBuffer(buffer, &buffers)}, nil
}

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

// bufferPool recycles buffers without clearing them, which gRPC's own pool would do.
type bufferPool struct{ classes [len(bufferSizes)]sync.Pool }

var (
	bufferSizes = [...]int{16 << 10, maxMessage} // an HTTP/2 frame, and one of ours
	buffers     bufferPool
)

func (p *bufferPool) Get(length int) *[]byte {
	for class, size := range bufferSizes {
		if length <= size {
			buffer, ok := p.classes[class].Get().(*[]byte)
			if !ok {
				buffer = new(make([]byte, size))
			}
			*buffer = (*buffer)[:length]
			return buffer
		}
	}
	return new(make([]byte, length))
}

func (p *bufferPool) Put(buffer *[]byte) {
	for class, size := range bufferSizes {
		if cap(*buffer) == size {
			p.classes[class].Put(buffer)
		}
	}
}
