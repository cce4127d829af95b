package grpcnet

import (
	"google.golang.org/grpc"
	"google.golang.org/grpc/experimental"
)

// A fixed window spares every message the pings with which gRPC sizes its own.
const (
	window       = 4 << 20
	socketBuffer = 128 << 10
)

// ServerOptions tune the server that a hub is registered with.
func ServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window),
		grpc.WriteBufferSize(socketBuffer), experimental.BufferPool(&pieces),
	}
}

// DialOptions tune the connections that a Dialer makes.
func DialOptions() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window),
		grpc.WithReadBufferSize(socketBuffer), experimental.WithBufferPool(&pieces),
		grpc.WithNoProxy(), grpc.WithDisableRetry(),
	}
}
