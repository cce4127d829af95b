package worker

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/hashicorp/memberlist"
	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	"github.com/manyfold-go/manyfold/internal/network"
	"github.com/manyfold-go/manyfold/internal/wire"
)

// gossipTransport sends memberlist's packets over UDP and tunnels its streams through gRPC, so that one port serves both.
type gossipTransport struct {
	alive      context.Context
	network    *network.Network
	socket     *net.UDPConn
	advertised netip.AddrPort
	packets    chan *memberlist.Packet
	streams    chan net.Conn
}

func newGossipTransport(alive context.Context, n *network.Network, socket *net.UDPConn) *gossipTransport {
	t := &gossipTransport{alive: alive, network: n, socket: socket, packets: make(chan *memberlist.Packet, 256), streams: make(chan net.Conn)}
	go t.receive()
	return t
}

func (t *gossipTransport) receive() {
	buffer := make([]byte, 64<<10)
	for {
		n, from, err := t.socket.ReadFrom(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil && n > 0 {
			select {
			case t.packets <- &memberlist.Packet{Buf: bytes.Clone(buffer[:n]), From: from, Timestamp: time.Now()}:
			default: // dropped, as the network might have
			}
		}
	}
}

func (t *gossipTransport) PacketCh() <-chan *memberlist.Packet { return t.packets }
func (t *gossipTransport) StreamCh() <-chan net.Conn           { return t.streams }
func (t *gossipTransport) Shutdown() error                     { return t.socket.Close() }

func (t *gossipTransport) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return t.advertised.Addr().AsSlice(), int(t.advertised.Port()), nil
}

func (t *gossipTransport) WriteTo(packet []byte, address string) (time.Time, error) {
	to, err := netip.ParseAddrPort(address)
	if err == nil {
		_, err = t.socket.WriteToUDPAddrPort(packet, to)
	}
	return time.Now(), err
}

func (t *gossipTransport) DialTimeout(address string, timeout time.Duration) (net.Conn, error) {
	conn, err := t.network.Dial(address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(t.alive)
	defer time.AfterFunc(timeout, cancel).Stop()
	stream, err := wire.NewWorkerClient(conn).Gossip(ctx)
	if err != nil {
		cancel()
		return nil, errors.Join(network.Explain(address, err), conn.Close())
	}
	near, far := net.Pipe()
	go func() {
		defer conn.Close()
		defer cancel()
		tunnel(far, stream)
	}()
	return near, nil
}

func (s service) Gossip(stream grpc.BidiStreamingServer[wire.Chunk, wire.Chunk]) error {
	m := s.worker.members
	caller, known := peer.FromContext(stream.Context())
	if m == nil || !known {
		return errors.New("this worker does not gossip")
	}
	if _, err := m.via(network.IP(caller.LocalAddr)); err != nil {
		return err
	}
	near, far := net.Pipe()
	select {
	case m.transport.streams <- near:
		tunnel(far, stream)
	case <-stream.Context().Done():
	}
	return nil
}

type chunkStream interface {
	Send(*wire.Chunk) error
	Recv() (*wire.Chunk, error)
}

// tunnel joins a pipe to a stream until either ends.
func tunnel(pipe net.Conn, stream chunkStream) {
	defer pipe.Close()
	go func() {
		defer pipe.Close()
		for chunk, err := stream.Recv(); err == nil; chunk, err = stream.Recv() {
			if _, err := pipe.Write(chunk.GetData()); err != nil {
				return
			}
		}
	}()
	_, _ = io.Copy(chunkWriter{stream}, pipe) // memberlist sees any failure as the pipe's end
}

type chunkWriter struct{ stream chunkStream }

func (w chunkWriter) Write(data []byte) (int, error) {
	return len(data), w.stream.Send(&wire.Chunk{Data: bytes.Clone(data)})
}
