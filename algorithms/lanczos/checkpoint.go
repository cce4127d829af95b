package lanczos

import (
	"context"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/partition"
)

// IsSingular reports whether a state is one that Singular saved.
func IsSingular(state *algorithms.State) bool { return state != nil && state.Numbers["degree"] == nil }

// scalars lists the solver's state by name, for saving and loading alike.
func (s *solver) scalars() algorithms.Scalars {
	all := algorithms.Scalars{
		Ints:   map[string]*int{"size": &s.size, "band": &s.band, "kept": &s.kept, "drawn": &s.right.drawn},
		Floats: map[string]*float64{"norm": &s.norm, "depth": &s.depth},
	}
	if f := s.filter; f != nil {
		all.Ints["degree"], all.Ints["outside"], all.Ints["probing"] = &f.degree, &f.outside, &f.probing
		all.Floats["centre"], all.Floats["radius"], all.Floats["lowest"], all.Floats["highest"] = &f.centre, &f.radius, &f.lowest, &f.highest
	} else {
		all.Ints["drawn_left"] = &s.left.drawn
	}
	return all
}

func (s *solver) panels() map[string]partition.Tall {
	tall := map[string]partition.Tall{}
	if s.right.list(s.size+s.band, tall); s.left != nil {
		s.left.list(s.size, tall)
	}
	return tall
}

func (s *solver) state() algorithms.State {
	numbers := s.scalars().Numbers()
	numbers["h"], numbers["c"] = s.h.View(0, s.size, 0, s.size).Clone().Data, s.c.ColRange(0, s.size).Clone().Data
	return algorithms.State{Iteration: s.iteration, Numbers: numbers, Tall: s.panels()}
}

// resume takes up the saved state if it is this kind of solver's, and otherwise starts afresh.
func (s *solver) resume(ctx context.Context) error {
	saved := s.Saved()
	if saved == nil || IsSingular(saved) != (s.left != nil) {
		return s.start(ctx, s.right.width)
	}
	if err := s.scalars().Load(saved); err != nil {
		return err
	}
	if err := s.setBand(s.band); err != nil {
		return err
	}
	if s.size >= s.capacity || len(saved.Numbers["h"]) != s.size*s.size || len(saved.Numbers["c"]) != s.band*s.size {
		return algorithms.ErrForeignState
	}
	s.iteration, s.watch = saved.Iteration, newWatch()
	s.h, s.c = kernel.NewMatrix(s.capacity, s.capacity), kernel.NewMatrix(s.band, s.capacity)
	s.h.View(0, s.size, 0, s.size).CopyFrom(kernel.Shape(saved.Numbers["h"], s.size, s.size))
	s.c.ColRange(0, s.size).CopyFrom(kernel.Shape(saved.Numbers["c"], s.band, s.size))
	return s.Restore(ctx, s.panels())
}
