// Package network connects workers and coordinators: within a process, over private Unix sockets, or over TCP with mutual TLS.
package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"github.com/manyfold-go/manyfold/collectives/grpcnet"
)

// Network is a way for a cluster's processes to reach each other. A worker's address is
// always the host and port of its gossip socket; the network maps that to its gRPC server.
type Network struct {
	Key Key

	listen  func(address string) (net.Listener, error)
	dial    func(ctx context.Context, address string) (net.Conn, error)
	servers []grpc.ServerOption
	clients []grpc.DialOption
}

var unprotected = []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials())}

// InProcess is a network for one worker, without any socket.
func InProcess() *Network {
	pipe := bufconn.Listen(256 << 10)
	return &Network{
		listen:  func(string) (net.Listener, error) { return pipe, nil },
		dial:    func(ctx context.Context, _ string) (net.Conn, error) { return pipe.DialContext(ctx) },
		clients: unprotected,
	}
}

// Local is a network of Unix sockets in a folder that only this user can enter, so it needs no TLS.
func Local(folder string, key Key) *Network {
	socket := func(address string) string { return filepath.Join(folder, address[strings.LastIndex(address, ":")+1:]) }
	return &Network{
		Key: key,
		listen: func(address string) (net.Listener, error) {
			listener, err := net.Listen("unix", socket(address))
			return roomyListener{listener}, err
		},
		dial: func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket(address))
		},
		clients: unprotected,
	}
}

// roomyListener enlarges the send buffers of Unix sockets, which unlike TCP's do not grow by themselves.
type roomyListener struct{ net.Listener }

func (l roomyListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if unix, ok := conn.(*net.UnixConn); ok {
		_ = unix.SetWriteBuffer(1 << 20) // a smaller one is only slower
	}
	return conn, err
}

// TCP is a network on which both ends of every connection prove that they hold the key.
// Pings end a connection to a peer that has been frozen or cut off for 14 seconds.
func TCP(key Key) (*Network, error) {
	config, err := key.tlsConfig()
	if err != nil {
		return nil, err
	}
	const ping, answer, handshake = 10 * time.Second, 4 * time.Second, 8 * time.Second
	return &Network{
		Key:    key,
		listen: func(address string) (net.Listener, error) { return net.Listen("tcp", address) },
		dial: func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		},
		servers: []grpc.ServerOption{
			grpc.Creds(credentials.NewTLS(config)), grpc.ConnectionTimeout(handshake),
			grpc.KeepaliveParams(keepalive.ServerParameters{Time: ping - answer, Timeout: 2 * answer}),
			grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		},
		clients: []grpc.DialOption{
			grpc.WithTransportCredentials(credentials.NewTLS(config)),
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: ping, Timeout: answer}),
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: handshake}),
		},
	}, nil
}

// Listen opens a worker's gRPC listener and, on a network with a key, its gossip socket on the same port.
func (n *Network) Listen(address string) (streams net.Listener, packets *net.UDPConn, err error) {
	if n.Key == nil {
		streams, err = n.listen(address)
		return streams, nil, err
	}
	wanted, err := net.ResolveUDPAddr("udp", address)
	for try := 0; wanted != nil && (try == 0 || wanted.Port == 0 && try < 20); try++ { // a free UDP port may be taken for TCP
		if packets, err = net.ListenUDP("udp", wanted); err != nil {
			break
		}
		if streams, err = n.listen(packets.LocalAddr().String()); err == nil {
			return streams, packets, nil
		}
		_ = packets.Close()
	}
	return nil, nil, fmt.Errorf("cannot listen on %s: %w", address, err)
}

// NewServer returns a gRPC server for this network.
func (n *Network) NewServer() *grpc.Server {
	return grpc.NewServer(slices.Concat(grpcnet.ServerOptions(), n.servers)...)
}

// Dial returns a connection to a worker, which opens on first use.
func (n *Network) Dial(address string) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+address, slices.Concat(grpcnet.DialOptions(), n.clients, []grpc.DialOption{grpc.WithContextDialer(n.dial)})...)
}

// ErrWrongKey is the likely reason for a failed TLS handshake.
var ErrWrongKey = errors.New("the cluster key is the likely cause: both sides need the same key file")

// Explain words the failure of a call to an address.
func Explain(address string, err error) error {
	message := status.Convert(err).Message()
	if strings.Contains(message, "tls: ") { // gRPC passes handshake errors on as text only
		return fmt.Errorf("%s refused the connection; %w", address, ErrWrongKey)
	}
	if _, cause, found := strings.Cut(message, "Error while dialing: "); found {
		message = strings.TrimSuffix(cause, `"`)
	}
	return fmt.Errorf("cannot reach %s: %s", address, message)
}
