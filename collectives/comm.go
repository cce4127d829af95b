// Package collectives is MPI-style communication for programs in which every
// rank runs the same function.
//
// All ranks of a communicator make the same collective calls in the same
// order, one at a time. Messages between two ranks arrive in the order sent,
// across all communicators; one that does not match its receive in kind or
// length is an error. Any number of ranks works, as do empty slices.
//
// A cancelled context or a lost peer ends the pending call with an error. The
// rank's transport is then aborted, which in turn ends the calls that wait on it.
package collectives

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Number is an element type that can be sent. Ranks must share a byte order and word size.
type Number interface {
	~uint8 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~int | ~float32 | ~float64
}

// Comm is one rank's handle on a group of ranks.
type Comm struct {
	end     *endpoint
	members []int // the transport's rank for each of ours
	rank    int
	id      uint32
	splits  uint32
}

// Stats counts what one rank has sent, over all of its communicators.
type Stats struct {
	Collectives int           // calls, other than Send, Recv and SendRecv
	Messages    int           // point-to-point messages, however many frames each took
	Bytes       int           // of payload, before compression
	WireBytes   int           // handed to the transport, with frame headers
	Time        time.Duration // spent sending, receiving and waiting
}

// New returns the communicator of all the transport's ranks.
func New(t Transport, compression Compression) *Comm {
	members := make([]int, t.Size())
	for i := range members {
		members[i] = i
	}
	return &Comm{end: newEndpoint(t, compression), members: members, rank: t.Rank()}
}

// Self returns a communicator with a single rank.
func Self() *Comm { return New(InProcess(1)[0], Never) }

// Rank returns the caller's number, from 0.
func (c *Comm) Rank() int { return c.rank }

// Size returns the number of ranks.
func (c *Comm) Size() int { return len(c.members) }

// Stats returns the counters so far.
func (c *Comm) Stats() Stats { return c.end.stats }

// Split is a collective that makes one communicator for each color. Ranks are ordered by key, then as in c.
func (c *Comm) Split(ctx context.Context, color, key int) (*Comm, error) {
	all, err := Collect(ctx, c, []int{color, key})
	if err != nil {
		return nil, err
	}
	var group []int
	for rank, choice := range all {
		if choice[0] == color {
			group = append(group, rank)
		}
	}
	slices.SortStableFunc(group, func(a, b int) int { return cmp.Compare(all[a][1], all[b][1]) })
	c.splits++
	sub := &Comm{end: c.end, rank: slices.Index(group, c.rank), id: c.id*1021 + c.splits}
	for _, rank := range group {
		sub.members = append(sub.members, c.members[rank])
	}
	return sub, nil
}

// around returns the rank that is offset places further round the ring.
func (c *Comm) around(offset int) int { return (c.rank + offset + c.Size()) % c.Size() }

// begin counts a collective call. Even a lone rank honours its context, so loops need no check of their own.
func (c *Comm) begin(ctx context.Context) error {
	c.end.stats.Collectives++
	return c.end.fail(context.Cause(ctx))
}
