package coordinator

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/manyfold-go/manyfold/internal/file"
	"github.com/manyfold-go/manyfold/internal/job"
	"github.com/manyfold-go/manyfold/internal/source"
	"github.com/manyfold-go/manyfold/internal/store"
	"github.com/manyfold-go/manyfold/internal/wire"
)

// checkpoints gathers the ranks' pieces of each state, and commits it in the background once all have arrived.
type checkpoints struct {
	folder      store.Checkpoints
	resumeFiles map[string]*file.File // of the state that the current attempt began with
	obsolete    bool

	mu       sync.Mutex
	session  string
	ranks    int
	arriving map[int64]*arrivingState

	committing sync.Mutex // held by the background commit; guards the two below
	latest     *store.Manifest
	failure    error
}

type arrivingState struct {
	dir   *store.Dir
	ranks int
}

func openCheckpoints(c *coordination) (*checkpoints, error) {
	identity := struct {
		Command, Generated string
		Options            job.Options
		Files              []file.Stamp
	}{Command: c.Command, Options: c.Options, Files: c.inputs.stamps}
	if source.IsGenerated(c.Input) {
		identity.Generated = c.Input
	}
	text, err := json.Marshal(identity)
	saved := &checkpoints{folder: store.Checkpoints{Path: c.output.Path + ".checkpoint", Fingerprint: fmt.Sprintf("%x", sha256.Sum256(text))}}
	switch {
	case err != nil:
	case c.Resume:
		if saved.latest, err = saved.folder.Load(); saved.latest != nil {
			c.Notice(fmt.Sprintf("resuming from iteration %d", saved.latest.Iteration))
		}
	case saved.folder.Exists():
		c.Notice(fmt.Sprintf("starting afresh; --resume would go on from %s, which this run will replace", saved.folder.Path))
	}
	return saved, err
}

// beginAttempt forgets unfinished states and returns the one to start from, if any.
func (c *checkpoints) beginAttempt(session string, ranks int) (*wire.Checkpoint, error) {
	c.settle()
	c.session, c.ranks, c.arriving, c.resumeFiles = session, ranks, map[int64]*arrivingState{}, map[string]*file.File{}
	if c.latest == nil {
		return nil, c.failure
	}
	resume := &wire.Checkpoint{Iteration: int64(c.latest.Iteration), Sizes: map[string]int64{}}
	for name, sum := range c.latest.Files {
		f, err := file.Open(filepath.Join(c.folder.Path, c.latest.State, name))
		if err != nil {
			return nil, err
		}
		c.resumeFiles[name], resume.Sizes[name] = f, sum.Size
	}
	return resume, c.failure
}

func (c *checkpoints) state(serial int64) (*arrivingState, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.arriving[serial] == nil {
		dir, err := c.folder.Begin(fmt.Sprintf("%s-%d", c.session, serial))
		if err != nil {
			return nil, err
		}
		c.arriving[serial] = &arrivingState{dir: dir}
	}
	return c.arriving[serial], nil
}

func (c *checkpoints) write(w *wire.Write) error {
	state, err := c.state(w.GetSerial())
	if err == nil {
		err = state.dir.WriteAt(w.GetName(), w.GetData(), int(w.GetOffset()))
	}
	return cannotSave(err)
}

func (c *checkpoints) saved(s *wire.Saved) error {
	state, err := c.state(s.GetSerial())
	if err != nil {
		return cannotSave(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if state.ranks++; state.ranks < c.ranks {
		return nil
	}
	delete(c.arriving, s.GetSerial())
	c.committing.Lock()
	earlier := c.failure
	go func() {
		defer c.committing.Unlock()
		if manifest, err := c.folder.Commit(state.dir, int(s.GetIteration())); err != nil {
			c.failure = cannotSave(err)
		} else {
			c.latest = manifest
		}
	}()
	return earlier
}

func cannotSave(err error) error {
	if err != nil {
		return fmt.Errorf("cannot save a checkpoint: %w", err)
	}
	return nil
}

// settle waits for the background commit, and releases what the last attempt left open.
func (c *checkpoints) settle() {
	c.committing.Lock()
	defer c.committing.Unlock()
	for _, state := range c.arriving {
		_ = state.dir.Close() // it is about to be removed
	}
	for _, f := range c.resumeFiles {
		f.Close()
	}
	c.folder.Tidy()
}

func (c *checkpoints) close() {
	if c.settle(); c.obsolete {
		c.folder.Remove()
	}
}
