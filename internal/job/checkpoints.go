package job

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/internal/file"
	"github.com/manyfold-go/manyfold/internal/format/npy"
	"github.com/manyfold-go/manyfold/internal/store"
	"github.com/manyfold-go/manyfold/partition"
)

// StateStore is one rank's way to the job's checkpoints, which are folders of .npy files.
type StateStore interface {
	// Begin returns the writer for the next checkpoint, and End says that this rank has written its part.
	Begin() store.Writer
	End(iteration int) error
	// Saved returns the checkpoint to start from. It has no files if there is none.
	Saved() (iteration int, files map[string]*file.File)
}

const (
	numbersPrefix = "numbers_"

	shortestInterval = 2 * time.Second
	timePerCost      = 25  // keeps checkpoints to 4% of the time
	assumedRate      = 1e9 // bytes a second, until one has been timed
)

// checkpoints is algorithms.Checkpoints over a StateStore.
type checkpoints struct {
	store StateStore
	group partition.Group
	saved *algorithms.State
	files map[string]*file.File

	start           time.Time // of the iterations, or the end of the last checkpoint
	interval, spent time.Duration
}

func newCheckpoints(states StateStore, g partition.Group) (*checkpoints, error) {
	c := &checkpoints{store: states, group: g}
	iteration, files := states.Saved()
	if c.files = files; len(files) > 0 {
		c.saved = &algorithms.State{Iteration: iteration, Numbers: map[string][]float64{}}
	}
	for name, f := range files {
		if key, ok := strings.CutPrefix(strings.TrimSuffix(name, ".npy"), numbersPrefix); ok {
			numbers, err := npy.Open(f)
			if err != nil {
				return nil, err
			}
			stored, err := numbers.Range(0, numbers.Len())
			if err != nil {
				return nil, err
			}
			c.saved.Numbers[key] = append([]float64{}, stored.Values(0, stored.Len(), new([]float64))...)
		}
	}
	return c, nil
}

func (c *checkpoints) Saved() *algorithms.State { return c.saved }

func (c *checkpoints) Due(state func() algorithms.State) bool {
	elapsed := time.Since(c.start)
	if elapsed < max(shortestInterval, c.interval) {
		return false
	}
	if c.spent == 0 {
		bytes := 0
		for _, x := range state().Tall {
			bytes += 8 * x.N * x.Cols
		}
		c.interval = timePerCost * time.Duration(float64(bytes)/assumedRate*float64(time.Second))
	}
	return elapsed >= c.interval
}

func (c *checkpoints) Save(_ context.Context, state algorithms.State) error {
	began, w := time.Now(), c.store.Begin()
	var arrays []array
	for name, numbers := range state.Numbers {
		arrays = append(arrays, vector(numbersPrefix+name, numbers))
	}
	for _, name := range slices.Sorted(maps.Keys(state.Tall)) {
		arrays = append(arrays, tall(name, state.Tall[name]))
	}
	for _, a := range arrays {
		if err := a.write(w, c.group); err != nil {
			return err
		}
	}
	err := c.store.End(state.Iteration)
	c.start, c.interval, c.spent = time.Now(), timePerCost*time.Since(began), c.spent+time.Since(began)
	return err
}

func (c *checkpoints) Restore(_ context.Context, name string, into partition.Tall) error {
	f := c.files[array{name: name}.file()]
	if f == nil {
		return algorithms.ErrForeignState
	}
	saved, err := npy.Open(f)
	if err != nil {
		return err
	}
	if !slices.Equal(saved.Shape(), []int{into.N, into.Cols}) {
		return algorithms.ErrForeignState
	}
	box, err := saved.Box(into.Threads, []int{into.Lo, 0}, []int{into.Hi, into.Cols})
	if err == nil {
		box.Matrix().CopyTo(into.Block, new([]float64))
	}
	return err
}
