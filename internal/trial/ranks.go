package trial

import (
	"context"
	"errors"
	"flag"
	"maps"
	"sync"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/partition"
)

// Try runs a program on that many ranks, which have two and one threads by turns, and returns the first cause of failure.
func Try(ranks int, program func(ctx context.Context, g partition.Group) error) error {
	return collectives.Run(context.Background(), ranks, func(ctx context.Context, comm *collectives.Comm) error {
		g, err := partition.NewGroup(ctx, comm, 2-comm.Rank()%2)
		if err == nil {
			err = program(ctx, g)
		}
		if errors.Is(err, fault.ErrElsewhere) {
			return nil
		}
		return err
	})
}

// Run is Try for programs that must succeed.
func Run(t testing.TB, ranks int, program func(ctx context.Context, g partition.Group) error) {
	t.Helper()
	if err := Try(ranks, program); err != nil {
		t.Fatalf("on %d ranks: %v", ranks, err)
	}
}

// OnMatrix loads a source on that many ranks and runs a program on it.
func OnMatrix(t testing.TB, ranks int, source partition.Source, program func(ctx context.Context, a *partition.Matrix) error) {
	t.Helper()
	Run(t, ranks, func(ctx context.Context, g partition.Group) error {
		a, err := partition.LoadMatrix(ctx, g, source, partition.AsStored)
		if err != nil {
			return err
		}
		return program(ctx, a)
	})
}

// Open opens a file or a gen: spec for the length of a test.
func Open(t testing.TB, name string) partition.Source {
	t.Helper()
	source, release, err := partition.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(release)
	return source
}

// Read returns all that a source holds, as that many ranks load it.
func Read(source partition.Source, ranks int) (whole *mat.Dense, err error) {
	err = Try(ranks, func(ctx context.Context, g partition.Group) error {
		a, err := partition.LoadMatrix(ctx, g, source, partition.AsStored)
		if err != nil {
			return err
		}
		if err := g.Threads.Need("a test", float64(a.Range().N)*float64(a.Domain().N)); err != nil {
			return err
		}
		rows := a.Range().New(a.Domain().N)
		a.CopyRows(rows.Block, 0, new([]float64))
		block, err := rows.Gather(ctx)
		if err == nil && g.Leads() {
			whole = Dense(block)
		}
		return err
	})
	return whole, err
}

// Dense copies a block into a gonum matrix.
func Dense(b partition.Block) *mat.Dense { return mat.NewDense(b.Rows, b.Cols, b.Clone().Data) }

// Block views a contiguous gonum matrix.
func Block(m *mat.Dense) partition.Block {
	raw := m.RawMatrix()
	return kernel.Shape(raw.Data, raw.Rows, raw.Cols)
}

// Shelf keeps the state that a method saves at one iteration, in memory.
type Shelf struct {
	SaveAt int

	mu    sync.Mutex
	state *algorithms.State
	tall  map[string]partition.Block
}

// Resuming returns the checkpoints of a run that starts from the shelf's state and saves nothing.
func (s *Shelf) Resuming() algorithms.Checkpoints { return resuming{s} }

type resuming struct{ *Shelf }

func (r resuming) Saved() *algorithms.State         { return r.state }
func (r resuming) Due(func() algorithms.State) bool { return false }

func (s *Shelf) Saved() *algorithms.State { return nil }

func (s *Shelf) Due(state func() algorithms.State) bool { return state().Iteration == s.SaveAt }

func (s *Shelf) Save(_ context.Context, state algorithms.State) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tall == nil {
		s.tall = map[string]partition.Block{}
	}
	for name, x := range state.Tall {
		if s.tall[name].Cols == 0 {
			s.tall[name] = kernel.NewMatrix(x.N, x.Cols)
		}
		if s.tall[name].RowRange(x.Lo, x.Hi).CopyFrom(x.Block); x.Leads() {
			s.state = &algorithms.State{Iteration: state.Iteration, Numbers: maps.Clone(state.Numbers)}
		}
	}
	return nil
}

func (s *Shelf) Restore(_ context.Context, name string, into partition.Tall) error {
	into.CopyFrom(s.tall[name].RowRange(into.Lo, into.Hi))
	return nil
}

// Main runs a package's tests with the property-based ones seeded. -rapid.seed and -rapid.checks explore further.
func Main(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}
