package collectives_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/manyfold-go/manyfold/collectives"
)

var lengths = []int{0, 1, 13, 5000, 100_003}

func filled(n int, value func(i int) float64) []float64 {
	data := make([]float64, n)
	for i := range data {
		data[i] = value(i)
	}
	return data
}

func of(rank, n int) []float64 { return filled(n, func(i int) float64 { return float64(i + 7*rank) }) }

func total(size, n int) []float64 {
	return filled(n, func(i int) float64 { return float64(size*i + 7*size*(size-1)/2) })
}

func same[T comparable](what string, got, want []T, err error) error {
	if err == nil && !slices.Equal(got, want) {
		return fmt.Errorf("%s of %d elements is wrong", what, len(want))
	}
	return err
}

func eachLength(t *testing.T, program func(ctx context.Context, c *Comm, n int) error) {
	everywhere(t, func(ctx context.Context, c *Comm) (err error) {
		for _, n := range lengths {
			err = errors.Join(err, program(ctx, c, n))
		}
		return err
	})
}

func TestPointToPoint(t *testing.T) {
	eachLength(t, func(ctx context.Context, c *Comm, n int) error {
		if c.Size() == 1 {
			return nil
		}
		before, got := (c.Rank()+c.Size()-1)%c.Size(), make([]float64, 10*n)
		err := same("ring", got, of(before, 10*n), SendRecv(ctx, c, (c.Rank()+1)%c.Size(), of(c.Rank(), 10*n), before, got))
		switch c.Rank() {
		case 0:
			return errors.Join(err, Send(ctx, c, 1, of(9, n)))
		case 1:
			return errors.Join(err, same("message", got[:n], of(9, n), Recv(ctx, c, 0, got[:n])))
		}
		return err
	})
}

func TestBroadcastAndReduce(t *testing.T) {
	eachLength(t, func(ctx context.Context, c *Comm, n int) error {
		root, data, sums := n%c.Size(), of(c.Rank(), n), of(c.Rank(), n)
		err := errors.Join(same("broadcast", data, of(root, n), Broadcast(ctx, c, root, data)), Reduce(ctx, c, root, sums, Sum))
		if c.Rank() == root {
			return same("reduce", sums, total(c.Size(), n), err)
		}
		return err
	})
}

func TestAllReduce(t *testing.T) {
	eachLength(t, func(ctx context.Context, c *Comm, n int) (err error) {
		for op, want := range [][]float64{Sum: total(c.Size(), n), Max: of(c.Size()-1, n), Min: of(0, n)} {
			data := of(c.Rank(), n)
			err = errors.Join(err, same("all-reduce", data, want, AllReduce(ctx, c, data, Op(op))))
		}
		rng := rand.New(rand.NewPCG(uint64(c.Rank()), 0))
		noisy := filled(n, func(int) float64 { return math.Exp(9 * rng.NormFloat64()) })
		err = errors.Join(err, AllReduce(ctx, c, noisy, Sum))
		first := slices.Clone(noisy)
		return errors.Join(err, same("bits", noisy, first, Broadcast(ctx, c, 0, first)))
	})
}

func TestUnevenSegments(t *testing.T) {
	eachLength(t, func(ctx context.Context, c *Comm, n int) error {
		cuts, rng := EvenCuts(n, c.Size()), rand.New(rand.NewPCG(uint64(n), 0))
		for r := 1; r < c.Size(); r++ {
			cuts[r] = rng.IntN(5) * n / 4
		}
		slices.Sort(cuts)
		data, want, lo, hi := of(c.Rank(), n), total(c.Size(), n), cuts[c.Rank()], cuts[c.Rank()+1]
		err := same("reduce-scatter", data[lo:hi], want[lo:hi], ReduceScatter(ctx, c, data, cuts, Sum))
		return errors.Join(err, same("all-gather", data, want, AllGather(ctx, c, data, cuts)))
	})
}

func TestAllToAllWithUnevenCounts(t *testing.T) {
	eachLength(t, func(ctx context.Context, c *Comm, n int) error {
		between := func(from, to int) []float64 { return of(100*from+to, (2*from+to)%3*n/2) }
		send, recv, counts := make([][]float64, c.Size()), make([][]float64, c.Size()), make([]int, c.Size())
		for r := range send {
			send[r] = between(c.Rank(), r)
			counts[r] = len(send[r])
		}
		counts, err := Counts(ctx, c, counts)
		for r := range recv {
			recv[r] = make([]float64, counts[r])
		}
		err = errors.Join(err, AllToAll(ctx, c, send, recv))
		for r := range recv {
			err = same("all-to-all", recv[r], between(r, c.Rank()), err)
		}
		return err
	})
}

func TestSplit(t *testing.T) {
	everywhere(t, func(ctx context.Context, c *Comm) error {
		sub, err := c.Split(ctx, c.Rank()%3, -c.Rank())
		if err != nil {
			return err
		}
		var want []int
		for r := c.Rank() % 3; r < c.Size(); r += 3 {
			want = slices.Insert(want, 0, r)
		}
		got, err := Collect(ctx, sub, []int{c.Rank()})
		return errors.Join(same("group", slices.Concat(got...), want, err), Barrier(ctx, c))
	})
}

func TestBarrierWaitsForTheLastRank(t *testing.T) {
	eachTransport(t, func(t *testing.T, connect connector) {
		var arrived atomic.Int32
		must(t, connect(t, 6).run(t.Context(), Never, func(ctx context.Context, c *Comm) error {
			time.Sleep(time.Duration(c.Rank()) * 5 * time.Millisecond)
			arrived.Add(1)
			err := Barrier(ctx, c)
			return same("arrivals", []int32{arrived.Load()}, []int32{6}, err)
		}))
	})
}

func TestCountersShowEachAlgorithmsCost(t *testing.T) {
	const large = 1 << 17
	must(t, Run(t.Context(), 13, func(ctx context.Context, c *Comm) error {
		rounds := bits.Len(uint(c.Size()))
		err := AllReduce(ctx, c, []float64{1}, Sum)
		small := c.Stats()
		if small.Collectives != 1 || small.Messages > rounds || small.Bytes != 8*small.Messages || small.WireBytes != 24*small.Messages {
			return fmt.Errorf("small all-reduce: %+v", small)
		}
		err = errors.Join(err, AllReduce(ctx, c, make([]float64, large), Sum))
		if s := c.Stats(); s.Messages-small.Messages > 4*rounds || s.Bytes > 2*8*large || s.Bytes < 8*large {
			return fmt.Errorf("large all-reduce: %+v", s)
		}
		return err
	}))
}

func TestCompressionShrinksCountsOnlyWhenAsked(t *testing.T) {
	for compression, shrinks := range map[Compression]bool{Always: true, Never: false, Auto: false} {
		must(t, inProcess(t, 2).run(t.Context(), compression, func(ctx context.Context, c *Comm) error {
			err := AllReduce(ctx, c, filled(1<<20, func(i int) float64 { return float64(i % 5) }), Sum)
			if s := c.Stats(); (4*s.WireBytes < s.Bytes) != shrinks {
				return fmt.Errorf("mode %d: %+v", compression, s)
			}
			return err
		}))
	}
}

func TestBandwidthIsMeasuredOnTCPOnly(t *testing.T) {
	if rate := overGRPC("tcp")(t, 2).transports[0].Bandwidth(t.Context(), 1); rate <= 0 || math.IsInf(rate, 1) {
		t.Errorf("tcp: %g", rate)
	}
	if rate := overGRPC("unix")(t, 2).transports[0].Bandwidth(t.Context(), 1); !math.IsInf(rate, 1) {
		t.Errorf("unix: %g", rate)
	}
}

func TestALostPeerEndsEveryPendingCall(t *testing.T) {
	eachTransport(t, func(t *testing.T, connect connector) {
		for _, warm := range []bool{false, true} {
			for _, n := range []int{1, 3_000_000} {
				nodes := connect(t, 5)
				must(t, nodes.run(t.Context(), Never, func(ctx context.Context, c *Comm) error {
					if warm {
						_ = Barrier(ctx, c) // may already see the loss
					}
					if c.Rank() == 3 {
						time.Sleep(20 * time.Millisecond)
						nodes.kill(3)
						return nil
					}
					err := AllReduce(ctx, c, make([]float64, n), Sum)
					if _, lost := errors.AsType[*LostError](err); !lost {
						return fmt.Errorf("rank %d got %w", c.Rank(), err)
					}
					return nil
				}))
			}
		}
	})
}

func TestCancellingEndsBlockedSendsAndReceives(t *testing.T) {
	eachTransport(t, func(t *testing.T, connect connector) {
		must(t, connect(t, 3).run(t.Context(), Never, func(ctx context.Context, c *Comm) error {
			ctx, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
			defer cancel()
			var err error
			switch c.Rank() {
			case 0:
				err = Send(ctx, c, 2, make([]byte, 64<<20))
			case 1:
				err = Recv(ctx, c, 2, []int{0})
			default:
				return nil
			}
			if !errors.Is(err, context.DeadlineExceeded) || Barrier(context.Background(), c) == nil {
				return fmt.Errorf("rank %d got %w", c.Rank(), err)
			}
			return nil
		}))
	})
}

func TestMisuseIsAnErrorNotAHang(t *testing.T) {
	for want, program := range map[string]func(ctx context.Context, c *Comm) error{
		"same calls": func(ctx context.Context, c *Comm) error { return AllReduce(ctx, c, of(0, 1+c.Rank()), Sum) },
		"no rank 5":  func(ctx context.Context, c *Comm) error { return Broadcast(ctx, c, 5*c.Rank(), of(0, 1)) },
		"itself":     func(ctx context.Context, c *Comm) error { return Send(ctx, c, c.Rank(), of(0, 1)) },
		"divide":     func(ctx context.Context, c *Comm) error { return AllGather(ctx, c, of(0, 3), []int{0, 4, 3}) },
		"finished": func(ctx context.Context, c *Comm) error {
			return Reduce(ctx, []*Comm{c, Self()}[c.Rank()], 0, of(0, 1), Sum)
		},
	} {
		if err := Run(t.Context(), 2, program); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
