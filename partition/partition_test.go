package partition_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/random"
	"github.com/manyfold-go/manyfold/internal/trial"
	"github.com/manyfold-go/manyfold/partition"
)

func TestMain(m *testing.M) { trial.Main(m) }

func whole(ctx context.Context, x partition.Tall) *mat.Dense {
	if b, err := x.Gather(ctx); err == nil && x.Leads() {
		return trial.Dense(b)
	}
	return nil
}

func TestProductsMatchGonum(t *testing.T) {
	specs := []string{"gen:lowrank:%dx%d", "gen:sparsecp:%dx%d,entries=30000", "gen:sparsecp:%dx%d,entries=9"}
	rapid.Check(t, func(r *rapid.T) {
		shape := rapid.SampledFrom([][2]int{{1, 1}, {3, 70}, {130, 130}, {5000, 9}, {30, 4500}}).Draw(r, "shape")
		source, width := trial.Open(t, fmt.Sprintf(rapid.SampledFrom(specs).Draw(r, "kind"), shape[0], shape[1])), rapid.IntRange(1, 20).Draw(r, "width")
		want, err := trial.Read(source, 1)
		if err != nil {
			r.Fatal(err)
		}
		if rapid.Bool().Draw(r, "column-major") {
			source = partition.FromBlock(trial.Block(mat.DenseCopyOf(want.T())).T())
		}
		trial.OnMatrix(t, rapid.IntRange(1, 6).Draw(r, "ranks"), source, func(ctx context.Context, a *partition.Matrix) error {
			x, y, z, fused, none := a.Domain().New(width), a.Range().New(width), a.Domain().New(width), a.Domain().New(width), partition.Block{}
			x.Randomize(random.New(1, "x"))
			for _, blocks := range [][3]partition.Block{{x.Block, y.Block, none}, {none, y.Block, z.Block}, {x.Block, none, fused.Block}} {
				if err := a.Product(ctx, blocks[0], blocks[1], blocks[2]); err != nil {
					return err
				}
			}
			if x, y, z, fused := whole(ctx, x), whole(ctx, y), whole(ctx, z), whole(ctx, fused); x != nil {
				if gap := max(trial.Gap(y, trial.Product(want, x)), trial.Gap(z, trial.Product(want.T(), y)), trial.Gap(fused, z)); !(gap <= 1e-12*trial.Largest(z)) {
					return fmt.Errorf("off by %g", gap)
				}
			}
			return nil
		})
	})
}

func TestGeneratedDataIgnoresTheRankCount(t *testing.T) {
	for _, spec := range []string{"gen:lowrank:301x27,rank=4,seed=3", "gen:graph:300,degree=5", "gen:mesh:5x6x7", "gen:sparsecp:40x50,entries=999"} {
		one, err := trial.Read(trial.Open(t, spec), 1)
		seven, otherErr := trial.Read(trial.Open(t, spec), 7)
		if err != nil || otherErr != nil || !mat.Equal(one, seven) || trial.Largest(one) == 0 {
			t.Errorf("%s differs: %v, %v", spec, err, otherErr)
		}
	}
}

func TestSparseBlocksAreBalancedByTheirEntries(t *testing.T) {
	const n, count = 5000, 200_000
	index, values, stream := [][]int{make([]int, count), make([]int, count), make([]int, count)}, slices.Repeat([]float64{1}, count), random.New(1, "")
	for e := range count {
		index[0][e], index[1][e], index[2][e] = int(n*math.Pow(stream.Uniform(e), 3)), stream.Sub(1).Below(e, n), int(n*math.Sqrt(stream.Sub(2).Uniform(e)))
	}
	matrix, _ := partition.FromEntries([]int{n, n}, index[:2], values)
	tensor, _ := partition.FromEntries([]int{n, n, n}, index, values)
	trial.Run(t, 8, func(ctx context.Context, g partition.Group) error {
		a, err := partition.LoadMatrix(ctx, g, matrix, partition.AsStored)
		if err != nil {
			return err
		}
		x, err := partition.LoadTensor(ctx, g, tensor, 8)
		if err != nil {
			return err
		}
		for _, d := range []partition.Data{a.Data, x.Data} {
			if share := float64(d.OwnEntries) / float64(d.Entries) / (float64(g.Threads.Size()) / 12); share < 0.75 || share > 1.25 || !slices.Equal(x.Grid, []int{2, 2, 2}) {
				return fmt.Errorf("rank %d has %.2f of its share, on the grid %v", g.Comm.Rank(), share, x.Grid)
			}
		}
		return nil
	})
}

// The tensor is large enough for many tiles, and has slabs that several threads share.
func TestSparseMTTKRPMatchesItsDefinition(t *testing.T) {
	shape, stream := []int{3, 2500, 1400}, random.New(2, "")
	const count, width = 60_000, 40
	index, values := make([][]int, 3), make([]float64, count)
	for e := range values {
		for mode, side := range shape {
			index[mode] = append(index[mode], int(float64(side)*math.Pow(stream.Sub(mode).Uniform(e), 2)))
		}
		values[e] = stream.Centred(e)
	}
	source, _ := partition.FromEntries(shape, index, values)
	for _, ranks := range []int{1, 4} {
		trial.Run(t, ranks, func(ctx context.Context, g partition.Group) error {
			if ranks == 1 {
				g, _ = partition.NewGroup(ctx, g.Comm, 7)
			}
			x, err := partition.LoadTensor(ctx, g, source, width)
			if err != nil {
				return err
			}
			factors := x.NewFactors(width)
			for mode := range shape {
				factors.Owned(mode).Randomize(stream.Sub(10 + mode))
				_ = factors.Share(ctx, mode)
			}
			for mode, side := range shape {
				got, err := factors.MTTKRP(ctx, mode)
				want, a, b := kernel.NewMatrix(side, width), (mode+1)%3, (mode+2)%3
				for e, value := range values {
					for _, r := range []int{0, width - 1} {
						want.Row(index[mode][e])[r] += value * stream.Sub(10+a).Centred(index[a][e]*width+r) * stream.Sub(10+b).Centred(index[b][e]*width+r)
					}
				}
				for i := range got.Rows {
					if gap := math.Abs(got.At(i, 0)-want.At(got.Lo+i, 0)) + math.Abs(got.At(i, width-1)-want.At(got.Lo+i, width-1)); !(gap < 1e-9) || err != nil {
						return fmt.Errorf("mode %d, row %d: off by %g: %w", mode, got.Lo+i, gap, err)
					}
				}
			}
			return nil
		})
	}
}

func TestSymmetryIsJudgedByTheStoredType(t *testing.T) {
	a := trial.Symmetric(trial.Series(50, math.Sin))
	for nudge, symmetric := range map[float64]bool{0: true, 2e-12: true, 1e-7: false} {
		b := mat.DenseCopyOf(a)
		b.Set(3, 40, b.At(3, 40)+nudge)
		err := trial.Try(3, func(ctx context.Context, g partition.Group) error {
			m, err := partition.LoadMatrix(ctx, g, partition.FromBlock(trial.Block(b)), partition.AsStored)
			if err == nil {
				_, err = m.AsSymmetric(ctx)
			}
			return err
		})
		if (err == nil) != symmetric {
			t.Errorf("nudged by %g: %v", nudge, err)
		}
	}
}
