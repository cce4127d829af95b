// Package file gives readers one view of an input, whether it is mapped from a local disk or fetched from elsewhere.
package file

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/team"
)

// File is a run of bytes that can be read at any offset.
type File struct {
	io.ReaderAt
	Name string
	Size int
	// Sequential says that going backwards is costly, as it is in compressed data.
	Sequential bool

	mapped []byte
	whole  *os.File // set only where closing is this value's job
}

// Open maps a local file.
func Open(path string) (*File, error) {
	info, err := os.Stat(path) // before opening, which would block on a pipe
	if err == nil && !info.Mode().IsRegular() {
		return nil, fault.Inputf("%s is not a regular file; save the data to one first", path)
	}
	var whole *os.File
	if err == nil {
		whole, err = os.Open(path)
	}
	if err != nil {
		return nil, Unreadable(path, err)
	}
	f := &File{ReaderAt: whole, Name: path, Size: int(info.Size()), whole: whole}
	if f.Size > 0 {
		// A file system that cannot map is read instead.
		f.mapped, _ = unix.Mmap(int(whole.Fd()), 0, f.Size, unix.PROT_READ, unix.MAP_SHARED)
	}
	return f, nil
}

// Unreadable words the failure to open an input.
func Unreadable(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fault.Inputf("cannot read %s: %w", path, err)
}

// Close ends the use of the file and of all memory that Bytes returned.
func (f *File) Close() {
	if f.whole == nil {
		return
	}
	if f.mapped != nil {
		_ = unix.Munmap(f.mapped) // fails only on a bad range
	}
	_ = f.whole.Close() // nothing was written
	f.whole, f.mapped = nil, nil
}

// Evict takes the mapped pages out of the process, on all threads. Closing would do it on one.
func (f *File) Evict(t *team.Team) {
	t.Chunks(len(f.mapped), 32<<20, func(_, lo, hi int) { _ = unix.Madvise(f.mapped[lo:hi], unix.MADV_DONTNEED) })
}

// Mapped reports whether Bytes costs nothing until its result is touched.
func (f *File) Mapped() bool { return f.mapped != nil }

// Section returns n bytes from an offset as a file of their own.
func (f *File) Section(name string, offset, n int) *File {
	section := &File{ReaderAt: io.NewSectionReader(f, int64(offset), int64(n)), Name: name, Size: n, Sequential: f.Sequential}
	if f.Mapped() {
		section.mapped = f.mapped[offset : offset+n]
	}
	return section
}

// Concat returns files one after another as one.
func Concat(name string, files []*File) *File {
	c := concatenation{files: files, starts: make([]int, len(files)+1)}
	for i, f := range files {
		c.starts[i+1] = c.starts[i] + f.Size
	}
	return &File{ReaderAt: c, Name: name, Size: c.starts[len(files)]}
}

type concatenation struct {
	files  []*File
	starts []int
}

func (c concatenation) ReadAt(bytes []byte, offset int64) (n int, err error) {
	for n < len(bytes) {
		after, _ := slices.BinarySearch(c.starts, int(offset)+n+1)
		if after > len(c.files) {
			return n, io.EOF
		}
		f, from := c.files[after-1], int(offset)+n-c.starts[after-1]
		count := min(len(bytes)-n, f.Size-from)
		if err := f.Fill(bytes[n:n+count], from); err != nil {
			return n, err
		}
		n += count
	}
	return n, nil
}

// Reader reads the file from an offset to its end.
func (f *File) Reader(offset int) io.Reader {
	return io.NewSectionReader(f, int64(offset), int64(f.Size-offset))
}

// Bytes returns n bytes from an offset, which the caller must not change.
func (f *File) Bytes(offset, n int) ([]byte, error) {
	if f.Mapped() {
		return f.mapped[offset : offset+n : offset+n], nil
	}
	bytes := kernel.Alloc[byte](n)
	return bytes, f.Fill(bytes, offset)
}

// Fill reads exactly len(bytes) from an offset.
func (f *File) Fill(bytes []byte, offset int) error {
	n, err := f.ReadAt(bytes, int64(offset))
	switch {
	case n == len(bytes):
		return nil
	case errors.Is(err, io.EOF):
		return f.Errorf("the data ends after %d bytes, too soon: the file is truncated or is being changed", offset+n)
	}
	return err
}

// Errorf returns an input error that names the file.
func (f *File) Errorf(format string, args ...any) error {
	return fault.Inputf("%s: %w", f.Name, fmt.Errorf(format, args...))
}
