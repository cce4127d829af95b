package job

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/random"
)

var samples = map[string]func(s random.Stream, i int) float64{
	"gaussian": random.Stream.Normal,
	"counts":   func(s random.Stream, i int) float64 { return math.Floor(-2 * math.Log(s.Uniform(i))) },
	"zeros":    func(s random.Stream, i int) float64 { return max(0, s.Normal(i)-1.645) }, // 95% of them
}

func runAllReduce(ctx context.Context, r *run) error {
	r.enter(Computing)
	var sizes []float64
	for _, bytes := range r.Options.Bytes {
		if bytes < 8 || bytes%8 != 0 {
			return fault.Inputf("a message size must be a positive multiple of 8, not %d", bytes)
		}
		if err := r.Group.Threads.Need("the message", float64(bytes)/4); err != nil {
			return err
		}
		seconds, err := r.timeAllReduce(ctx, bytes/8)
		if err != nil {
			return err
		}
		sizes, r.result.Values = append(sizes, float64(bytes)), append(r.result.Values, seconds)
	}
	return r.finish(ctx, algorithms.Report{Method: "allreduce", Outcome: algorithms.Unchecked}, vector("bytes", sizes), vector("seconds", r.result.Values))
}

// timeAllReduce returns the median, over rounds, of the slowest rank's mean time.
func (r *run) timeAllReduce(ctx context.Context, count int) (seconds float64, err error) {
	const rounds, warmUp = 7, 2
	comm, stream := r.Group.Comm, random.New(r.Options.Seed, "allreduce").Sub(r.Group.Comm.Rank())
	mine, sum := kernel.Alloc[float64](count), kernel.Alloc[float64](count)
	sample := samples[r.Options.Data]
	for i := range mine {
		mine[i] = sample(stream, i)
	}
	repeats, times := max(1, min(500, (1<<20)/count)), make([]float64, warmUp+rounds)
	for round := range times {
		for repeat := 0; repeat < repeats && err == nil; repeat++ {
			if copy(sum, mine); repeat == 0 {
				_ = collectives.Barrier(ctx, comm) // a failure repeats in the next call
			}
			began := time.Now()
			err = collectives.AllReduce(ctx, comm, sum, collectives.Sum)
			times[round] += time.Since(began).Seconds() / float64(repeats)
		}
	}
	err = collectives.AllReduce(ctx, comm, times, collectives.Max)
	slices.Sort(times[warmUp:])
	return times[warmUp+rounds/2], err
}
