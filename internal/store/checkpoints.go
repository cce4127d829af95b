package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/manyfold-go/manyfold/internal/fault"
)

const (
	manifestFile = "checkpoint.json"
	statePrefix  = "state-"
)

// Checkpoints is the folder <out>.checkpoint. Its manifest names one whole state,
// and is replaced by a rename only when the next state is whole and on the disk.
type Checkpoints struct {
	Path string
	// Fingerprint stands for the input and the options. A state is taken up only by a job with the same one.
	Fingerprint string
}

// Manifest describes a saved state.
type Manifest struct {
	Format      int                 `json:"format"`
	Fingerprint string              `json:"fingerprint"`
	Iteration   int                 `json:"iteration"`
	State       string              `json:"state"`
	Files       map[string]Checksum `json:"files"`
}

// Checksum guards one file.
type Checksum struct {
	Size   int64  `json:"size"`
	CRC32C uint32 `json:"crc32c"`
}

// Exists reports whether some job has left a checkpoint.
func (c Checkpoints) Exists() bool {
	_, err := os.Stat(filepath.Join(c.Path, manifestFile))
	return err == nil
}

// Begin returns the folder for a new state.
func (c Checkpoints) Begin(name string) (*Dir, error) {
	dir := &Dir{Path: filepath.Join(c.Path, statePrefix+name)}
	return dir, os.MkdirAll(dir.Path, 0o777)
}

// Commit makes a finished state the current one, and removes the one that was.
func (c Checkpoints) Commit(state *Dir, iteration int) (*Manifest, error) {
	m := &Manifest{Format: Format, Fingerprint: c.Fingerprint, Iteration: iteration, State: filepath.Base(state.Path)}
	err := state.Close()
	if err == nil {
		m.Files, err = checksums(state.Path)
	}
	if err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(m, "", "  ")
	draft := filepath.Join(state.Path, manifestFile)
	if err := errors.Join(err, os.WriteFile(draft, text, 0o666), flush(state.Path)); err != nil {
		return nil, err
	}
	earlier, _ := c.manifest() // an unreadable one names no state to remove
	if err := os.Rename(draft, filepath.Join(c.Path, manifestFile)); err != nil {
		return nil, err
	}
	if earlier != nil {
		err = os.RemoveAll(filepath.Join(c.Path, earlier.State))
	}
	return m, err
}

func (c Checkpoints) manifest() (*Manifest, error) {
	text, err := os.ReadFile(filepath.Join(c.Path, manifestFile))
	if err != nil {
		return nil, err
	}
	m := &Manifest{}
	if err := json.Unmarshal(text, m); err != nil {
		return nil, err
	}
	if m.Format == Format && (!strings.HasPrefix(m.State, statePrefix) || filepath.Base(m.State) != m.State) {
		return nil, errors.New("it names no state")
	}
	if m.Format != Format {
		return nil, fmt.Errorf("it has format %d, and this version reads format %d", m.Format, Format)
	}
	return m, nil
}

// Load returns the current state after checking all of it, or nil if there is none.
func (c Checkpoints) Load() (*Manifest, error) {
	m, err := c.manifest()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
	case m.Fingerprint != c.Fingerprint:
		err = errors.New("it was made from another input or with other options")
	default:
		if found, readErr := checksums(filepath.Join(c.Path, m.State)); readErr != nil || !maps.Equal(found, m.Files) {
			err = errors.New("it is damaged: its files do not match their checksums")
		}
	}
	if err != nil {
		return nil, fault.Inputf("cannot resume from %s: %w; leave out --resume to start again", c.Path, err)
	}
	return m, nil
}

// Tidy removes unfinished states, and the folder if that empties it. It leaves what is not ours.
func (c Checkpoints) Tidy() {
	current, _ := c.manifest()
	if current == nil && c.Exists() {
		return // another version's
	}
	all, _ := names(c.Path)
	for _, name := range all {
		if strings.HasPrefix(name, statePrefix) && (current == nil || name != current.State) {
			_ = os.RemoveAll(filepath.Join(c.Path, name))
		}
	}
	_ = unix.Rmdir(c.Path)
}

// Remove drops the checkpoint.
func (c Checkpoints) Remove() {
	_ = os.Remove(filepath.Join(c.Path, manifestFile))
	c.Tidy()
}

func checksums(folder string) (map[string]Checksum, error) {
	all, err := names(folder)
	sums := map[string]Checksum{}
	for _, name := range all {
		f, err := os.Open(filepath.Join(folder, name))
		if err != nil {
			return nil, err
		}
		hash := crc32.New(crc32.MakeTable(crc32.Castagnoli))
		size, err := io.Copy(hash, f)
		if err := errors.Join(err, f.Close()); err != nil {
			return nil, err
		}
		sums[name] = Checksum{size, hash.Sum32()}
	}
	return sums, err
}
