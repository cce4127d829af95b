// Package wire is the protocol between a coordinator and its workers.
package wire

//go:generate protoc --go_out=. --go_opt=paths=source_relative --go-grpc_out=. --go-grpc_opt=paths=source_relative wire.proto

import "time"

const (
	// MaxChunk is the most file data in one message.
	MaxChunk = 1 << 20
	// HeartbeatEvery is the longest that a worker with a job stays silent.
	HeartbeatEvery = time.Second
)
