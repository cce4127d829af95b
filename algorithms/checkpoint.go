package algorithms

import (
	"context"
	"errors"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/partition"
)

// State is all that a method needs to go on. It is indexed globally, so any number of ranks can take it up.
type State struct {
	Iteration int
	Numbers   map[string][]float64 // rank 0's are kept
	Tall      map[string]partition.Tall
}

// Checkpoints is one rank's access to where states are kept.
type Checkpoints interface {
	// Due reports whether it is time to save the state. Only rank 0 is asked.
	Due(state func() State) bool
	// Save is a collective that replaces the saved state.
	Save(ctx context.Context, state State) error
	// Saved returns the state to start from, without its tall matrices, or nil.
	Saved() *State
	// Restore fills this rank's rows of one of that state's tall matrices.
	Restore(ctx context.Context, name string, into partition.Tall) error
}

// Saved returns the state to start from, or nil.
func (s Settings) Saved() *State {
	if s.Checkpoints == nil {
		return nil
	}
	return s.Checkpoints.Saved()
}

// Restore fills all of the given tall matrices from the saved state.
func (s Settings) Restore(ctx context.Context, tall map[string]partition.Tall) error {
	for name, x := range tall {
		if err := s.Checkpoints.Restore(ctx, name, x); err != nil {
			return err
		}
	}
	return nil
}

// Finish is the collective that ends an iteration: it reports progress, and saves the state if that is due.
func (s Settings) Finish(ctx context.Context, g partition.Group, iteration int, errorSoFar float64, state func() State) error {
	if s.Progress != nil {
		s.Progress(iteration, errorSoFar)
	}
	if s.Checkpoints == nil {
		return nil
	}
	due := []uint8{0}
	if g.Leads() && s.Checkpoints.Due(state) {
		due[0] = 1
	}
	if err := collectives.Broadcast(ctx, g.Comm, 0, due); err != nil || due[0] == 0 {
		return err
	}
	return s.Checkpoints.Save(ctx, state())
}

// ErrForeignState says that a saved state does not fit the method and settings that were to take it up.
var ErrForeignState = errors.New("the checkpoint does not belong to this computation")

// Scalars names the single numbers in a method's state.
type Scalars struct {
	Ints   map[string]*int
	Floats map[string]*float64
}

// Numbers returns their values for a State.
func (s Scalars) Numbers() map[string][]float64 {
	numbers := map[string][]float64{}
	for name, n := range s.Ints {
		numbers[name] = []float64{float64(*n)}
	}
	for name, x := range s.Floats {
		numbers[name] = []float64{*x}
	}
	return numbers
}

// Load sets them from a State.
func (s Scalars) Load(state *State) error {
	for name := range s.Numbers() {
		saved := state.Numbers[name]
		switch {
		case len(saved) != 1:
			return ErrForeignState
		case s.Ints[name] != nil:
			*s.Ints[name] = int(saved[0])
		default:
			*s.Floats[name] = saved[0]
		}
	}
	return nil
}
