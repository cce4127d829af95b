package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/manyfold-go/manyfold/internal/fault"
)

// ResultFile describes a result, and lists the folder's other files.
const ResultFile = "result.json"

// Output is a result folder in the making. Attempts write beside it, and one of them is renamed into place.
type Output struct {
	Path    string // absolute
	name    string // as the user gave it
	force   bool
	staging string
	lock    *os.File
}

// Beside returns the hidden name beside a result folder that serves a purpose.
func Beside(out, purpose string) string {
	return filepath.Join(filepath.Dir(out), "."+filepath.Base(out)+"."+purpose)
}

// NewOutput checks that a result can go to a path, and claims it.
func NewOutput(path string, force bool) (o *Output, err error) {
	o = &Output{name: path, force: force}
	if o.Path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if target, err := filepath.EvalSymlinks(o.Path); err == nil {
		o.Path = target
	}
	if _, err := o.occupied(); err != nil {
		return nil, err
	}
	o.staging = Beside(o.Path, "partial")
	if err = os.MkdirAll(o.staging, 0o777); err == nil {
		o.lock, err = os.OpenFile(filepath.Join(o.staging, "lock"), os.O_RDWR|os.O_CREATE, 0o666)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write the result to %s: %w", path, err)
	}
	// Other errors mean a file system without locks, which is still fit to use.
	if errors.Is(unix.Flock(int(o.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return nil, errors.Join(fault.Inputf("another job is writing to %s; choose another folder with --out", path), o.lock.Close())
	}
	return o, nil
}

// occupied reports whether the path holds a result to replace, and fails if it holds what must not be.
func (o *Output) occupied() (bool, error) {
	present, err := names(o.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && len(present) == 0:
		return false, nil
	case err != nil:
		return false, fault.Inputf("%s cannot hold the result (%w); choose another folder with --out", o.name, err)
	}
	var earlier struct {
		Format int
		Files  []string
	}
	text, _ := os.ReadFile(filepath.Join(o.Path, ResultFile))
	isResult := json.Unmarshal(text, &earlier) == nil && earlier.Format > 0
	for _, name := range present {
		if !isResult || name != ResultFile && !slices.Contains(earlier.Files, name) {
			return false, fault.Inputf("%s holds %s, which is not part of a result, so it will not be replaced; choose another folder with --out", o.name, name)
		}
	}
	if !o.force {
		return false, fault.Inputf("%s already holds a result; replace it with --force, or choose another folder with --out", o.name)
	}
	return true, nil
}

// NewAttempt returns an empty folder and drops the earlier ones, so that a worker that wakes up late writes into nothing.
// The folder is named after the session, so a worker that finds it sees the same disk.
func (o *Output) NewAttempt(session string) (*Dir, error) {
	earlier, err := names(o.staging)
	for _, name := range earlier {
		if name != "lock" {
			_ = os.RemoveAll(filepath.Join(o.staging, name)) // Close tries again
		}
	}
	dir := &Dir{Path: filepath.Join(o.staging, session)}
	if err == nil {
		err = os.Mkdir(dir.Path, 0o777)
	}
	return dir, err
}

// Publish adds the result file to an attempt's folder and moves that into place.
func (o *Output) Publish(attempt *Dir, result []byte) error {
	if err := os.WriteFile(filepath.Join(attempt.Path, ResultFile), result, 0o666); err != nil {
		return err
	}
	replacing, err := o.occupied()
	if err == nil && replacing {
		err = o.replace(attempt.Path)
	} else if err == nil {
		err = unix.Rename(attempt.Path, o.Path) // unlike os.Rename, it takes the place of an empty folder
	}
	if err != nil {
		rescue := o.Path + "-" + filepath.Base(attempt.Path)
		if os.Rename(attempt.Path, rescue) == nil {
			return fmt.Errorf("cannot put the result in place: %s; it is in %s instead", err.Error(), rescue)
		}
	}
	return err
}

// replace gives up the earlier result only once the new one is safe on the disk.
func (o *Output) replace(with string) error {
	aside := Beside(o.Path, "replaced-"+filepath.Base(with))
	if err := flush(with); err != nil {
		return err
	}
	if err := os.Rename(o.Path, aside); err != nil {
		return err
	}
	if err := os.Rename(with, o.Path); err != nil {
		return errors.Join(err, os.Rename(aside, o.Path))
	}
	return os.RemoveAll(aside)
}

// Close removes whatever was not published.
func (o *Output) Close() {
	for try := 0; os.RemoveAll(o.staging) != nil && try < 3; try++ {
		_ = o.lock.Close() // NFS keeps an open file, and a worker that is stopping may still create one
	}
	_ = o.lock.Close()
}
