// Package npz reads NumPy's zip archives: a single dense array, or a sparse matrix as SciPy saves it.
package npz

import (
	"archive/zip"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/manyfold-go/manyfold/internal/file"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/format/npy"
)

// Magic begins every zip archive that has a member.
const Magic = "PK\x03\x04"

// maxInflation is the most that DEFLATE can expand; a member that claims more is lying.
const maxInflation = 1032

type archive struct {
	file    *file.File
	members map[string]*zip.File
}

// Open recognizes what the archive holds.
func Open(f *file.File) (format.Source, error) {
	directory, err := zip.NewReader(f, int64(f.Size))
	if err != nil {
		return nil, f.Errorf("the archive is truncated or damaged: %w", err)
	}
	directory.RegisterDecompressor(zip.Deflate, flate.NewReader)
	a := archive{file: f, members: map[string]*zip.File{}}
	for _, member := range directory.File {
		a.members[strings.TrimSuffix(member.Name, ".npy")] = member
	}
	names := slices.Sorted(maps.Keys(a.members))
	switch {
	case a.members["format"] != nil && a.members["shape"] != nil:
		return openSparse(a)
	case len(names) == 1:
		array, err := a.array(names[0])
		return checked{array, a}, err
	}
	return nil, f.Errorf("the archive holds %d members %.20q, not one array or a SciPy sparse matrix; save the one to factor on its own", len(names), names[:min(8, len(names))])
}

func (a archive) array(name string) (*npy.Array, error) {
	member, err := a.member(name)
	if err != nil {
		return nil, err
	}
	return npy.Open(member)
}

// member returns a stored member in place, and a compressed one as a file that inflates as it is read.
func (a archive) member(name string) (*file.File, error) {
	m := a.members[name]
	if m == nil {
		return nil, a.file.Errorf("the archive has no %q", name+".npy")
	}
	offset, err := m.DataOffset()
	if err != nil || offset > int64(a.file.Size) || m.CompressedSize64 > uint64(a.file.Size-int(offset)) ||
		m.UncompressedSize64 > maxInflation*m.CompressedSize64 || m.Method == zip.Store && m.UncompressedSize64 != m.CompressedSize64 {
		return nil, a.file.Errorf("the archive is truncated or damaged: the size of %q is impossible", m.Name)
	}
	label := a.file.Name + " (" + m.Name + ")"
	if m.Method != zip.Store {
		return &file.File{ReaderAt: &inflater{member: m, archive: a.file}, Name: label, Size: int(m.UncompressedSize64), Sequential: true}, nil
	}
	return a.file.Section(label, int(offset), int(m.CompressedSize64)), nil
}

// inflater reads forwards through a compressed member, and starts again to go back.
// Whoever reads the member's last byte checks its checksum.
type inflater struct {
	member  *zip.File
	archive *file.File

	mu     sync.Mutex
	stream io.Reader
	at     int64
}

func (f *inflater) ReadAt(bytes []byte, offset int64) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n, err := f.readAt(bytes, offset)
	if err != nil {
		f.stream = nil
		return 0, f.archive.Errorf("%q is damaged: %w", f.member.Name, err)
	}
	return n, nil
}

func (f *inflater) readAt(bytes []byte, offset int64) (n int, err error) {
	if f.stream == nil || offset < f.at {
		if f.stream, err = f.member.Open(); err != nil {
			return 0, err
		}
		f.at = 0
	}
	if _, err := io.CopyN(io.Discard, f.stream, offset-f.at); err != nil {
		return 0, err
	}
	n, err = io.ReadFull(f.stream, bytes)
	if f.at = offset + int64(n); err == nil && uint64(f.at) == f.member.UncompressedSize64 {
		if _, end := f.stream.Read(make([]byte, 1)); !errors.Is(end, io.EOF) {
			err = end
		}
	}
	return n, err
}
