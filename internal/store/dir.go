// Package store keeps results and checkpoints on disk.
package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// Format is the version of result folders and checkpoints.
const Format = 1

// Writer takes pieces of named files, in any order and from several goroutines.
type Writer interface {
	WriteAt(name string, data []byte, offset int) error
}

// Dir is a Writer for an existing folder. Several processes may write different parts of one file.
type Dir struct {
	Path string

	mu    sync.Mutex
	files map[string]*os.File
}

func (d *Dir) WriteAt(name string, data []byte, offset int) error {
	f, err := d.open(name)
	if err == nil {
		_, err = f.WriteAt(data, int64(offset))
	}
	return err
}

func (d *Dir) open(name string) (f *os.File, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if f = d.files[name]; f != nil {
		return f, nil
	}
	if !filepath.IsLocal(name) || filepath.Base(name) != name {
		return nil, fmt.Errorf("%q is not a plain file name", name)
	}
	if f, err = os.OpenFile(filepath.Join(d.Path, name), os.O_WRONLY|os.O_CREATE, 0o666); err != nil {
		return nil, err
	}
	if d.files == nil {
		d.files = map[string]*os.File{}
	}
	d.files[name] = f
	return f, nil
}

// Close closes the files, which is when a network file system reports a full disk.
func (d *Dir) Close() (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, f := range d.files {
		err = errors.Join(err, f.Close())
	}
	d.files = nil
	return err
}

// names lists a folder.
func names(folder string) (all []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return all, err
}

// flush forces a folder and its files onto the disk.
func flush(folder string) error {
	all, err := names(folder)
	for _, name := range append(all, ".") {
		f, openErr := os.Open(filepath.Join(folder, name))
		if openErr != nil {
			return openErr
		}
		err = errors.Join(err, f.Sync(), f.Close())
	}
	return err
}
