package algorithms_test

import (
	"context"
	"fmt"
	"math/bits"
	"runtime"
	"testing"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/algorithms/cp"
	"github.com/manyfold-go/manyfold/algorithms/lanczos"
	"github.com/manyfold-go/manyfold/algorithms/qr"
	"github.com/manyfold-go/manyfold/algorithms/svd"
	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/trial"
	"github.com/manyfold-go/manyfold/partition"
)

func TestTSQRCostsEachRankLogPMessages(t *testing.T) {
	const cols = 12
	for _, ranks := range []int{2, 5, 16, 37, 64} {
		trial.OnMatrix(t, ranks, trial.Open(t, "gen:lowrank:8000x12"), func(ctx context.Context, a *partition.Matrix) error {
			comm := a.Range().Comm
			before := comm.Stats()
			_, err := qr.Compute(ctx, a, func(int, int, partition.Block) error { return nil })
			// One tree for the factorization and one for its error, each up and down.
			levels, after := bits.Len(uint(ranks-1)), comm.Stats()
			if sent, bytes := after.Messages-before.Messages, after.Bytes-before.Bytes; sent < 1 || sent > 2*levels+2 || bytes > 8*(levels+1)*cols*cols {
				return fmt.Errorf("rank %d sent %d messages of %d bytes", comm.Rank(), sent, bytes)
			}
			return err
		})
	}
}

// perIteration returns settings that run 8 iterations and hand check what each after the second has cost.
func perIteration(comm *collectives.Comm, check func(calls, bytes int)) algorithms.Settings {
	var last collectives.Stats
	return algorithms.Settings{Iters: 8, Progress: func(iteration int, _ float64) {
		now := comm.Stats()
		if iteration > 2 {
			check(now.Collectives-last.Collectives, now.Bytes-last.Bytes)
		}
		last = now
	}}
}

func TestARandomizedStepIsOneReadAndAFewCollectives(t *testing.T) {
	for _, spec := range []string{"gen:lowrank:900x400,noise=1", "gen:lowrank:9000x400,noise=1", "gen:sparsecp:3000x400,entries=50000"} {
		for _, ranks := range []int{2, 7} {
			trial.OnMatrix(t, ranks, trial.Open(t, spec), func(ctx context.Context, a *partition.Matrix) error {
				steps := 2
				settings := perIteration(a.Range().Comm, func(calls, bytes int) {
					if steps++; a.Reads != steps || calls > 8 || bytes > 8*16*4*400 {
						t.Errorf("%s on %d ranks: %d reads in %d steps, the last with %d collectives and %d bytes", spec, ranks, a.Reads, steps, calls, bytes)
					}
				})
				_, err := svd.Compute(ctx, a, svd.Options{Settings: settings, K: 5, Method: svd.Randomized})
				if steps != 7 {
					t.Errorf("%d steps were seen", steps)
				}
				return err
			})
		}
	}
}

func TestLanczosOnAMeshExchangesOnlyItsBoundary(t *testing.T) {
	trial.OnMatrix(t, 4, trial.Open(t, "gen:mesh:400x50"), func(ctx context.Context, a *partition.Matrix) error {
		settings := perIteration(a.Range().Comm, func(_, bytes int) {
			if twoEdges := 2 * 50 * 64; bytes < twoEdges/2 || bytes > twoEdges+24_000 {
				t.Errorf("a step sent %d bytes", bytes)
			}
		})
		_, err := lanczos.Eig(ctx, a, lanczos.Options{Settings: settings, K: 3})
		return err
	})
}

func TestACPSweepMovesFactorRowsOnly(t *testing.T) {
	const rank, rows = 8, 3 * 64
	for _, spec := range []string{"gen:cp:64x64x64", "gen:sparsecp:64x64x64,entries=2e6"} {
		source := trial.Open(t, spec)
		trial.Run(t, 8, func(ctx context.Context, g partition.Group) error {
			x, err := partition.LoadTensor(ctx, g, source, rank)
			if err != nil {
				return err
			}
			// A sweep, with an extrapolation that may be taken back, sends each row at most four times.
			limit := 8 * (4*rows*rank + 8*3*(rank*rank+1))
			if block := 8 * x.Entries / 8; limit > block/2 {
				return fmt.Errorf("the limit of %d bytes would let a block of %d through", limit, block)
			}
			_, err = cp.ALS(ctx, x, cp.Options{Rank: rank, Settings: perIteration(g.Comm, func(_, bytes int) {
				if bytes == 0 || bytes > limit {
					t.Errorf("%s: a sweep sent %d bytes", spec, bytes)
				}
			})})
			return err
		})
	}
}

// allocatedBetween returns settings that measure the bytes allocated from one iteration to the last but one.
func allocatedBetween(first, last int, bytes *uint64) algorithms.Settings {
	return algorithms.Settings{Iters: last + 1, Progress: func(iteration int, _ float64) {
		var stats runtime.MemStats
		if runtime.ReadMemStats(&stats); iteration == first || iteration == last {
			*bytes = stats.TotalAlloc - *bytes
		}
	}}
}

func TestIterationsAllocateNothingThatGrowsWithTheData(t *testing.T) {
	var eig, als uint64
	trial.OnMatrix(t, 1, trial.Open(t, "gen:graph:200000,degree=4"), func(ctx context.Context, a *partition.Matrix) error {
		_, err := lanczos.Eig(ctx, a, lanczos.Options{Settings: allocatedBetween(25, 35, &eig), K: 3})
		return err
	})
	source := trial.Open(t, "gen:sparsecp:100000x100000x100000")
	trial.Run(t, 1, func(ctx context.Context, g partition.Group) error {
		x, err := partition.LoadTensor(ctx, g, source, 8)
		if err == nil {
			_, err = cp.ALS(ctx, x, cp.Options{Rank: 8, Settings: allocatedBetween(5, 15, &als)})
		}
		return err
	})
	if oneColumn := uint64(8 * 100_000); eig == 0 || als == 0 || eig/10 > oneColumn/2 || als/10 > oneColumn/8 {
		t.Errorf("ten iterations allocated %d bytes in eig and %d in cp", eig, als)
	}
}
