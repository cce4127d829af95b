package worker

import (
	"bytes"
	"io"

	"golang.org/x/sys/unix"

	"github.com/manyfold-go/manyfold/internal/file"
	"github.com/manyfold-go/manyfold/internal/store"
	"github.com/manyfold-go/manyfold/internal/team"
	"github.com/manyfold-go/manyfold/internal/wire"
)

// files gives a rank its inputs, output and checkpoints: on its own disk where
// it sees what the coordinator sees, and through the coordinator otherwise.
type files struct {
	line       *line
	assignment *wire.Assign
	output     store.Writer
	serial     int64
	inputs     []*file.File
}

func newFiles(l *line, assignment *wire.Assign) *files {
	f := &files{line: l, assignment: assignment, output: remoteFolder{line: l, folder: wire.Folder_OUTPUT}}
	if unix.Access(assignment.GetOutput(), unix.W_OK|unix.X_OK) == nil && ownedByUs(assignment.GetOutput()) {
		f.output = &store.Dir{Path: assignment.GetOutput()}
	}
	for _, input := range assignment.GetInputs() {
		f.inputs = append(f.inputs, f.open(input))
	}
	return f
}

// ownedByUs keeps a worker that runs as another user from leaving files that the coordinator's user does not own.
func ownedByUs(path string) bool {
	var info unix.Stat_t
	return unix.Stat(path, &info) == nil && int(info.Uid) == unix.Geteuid()
}

func (f *files) open(input *wire.Input) *file.File {
	if local, err := file.Open(input.GetPath()); err == nil {
		stamp, err := local.Stamp()
		if err == nil && stamp.Size == input.GetSize() && stamp.Modified == input.GetModified() && bytes.Equal(stamp.Sample[:], input.GetSample()) {
			local.Name = input.GetName()
			return local
		}
		local.Close()
	}
	return f.remote(wire.Folder_INPUTS, input.GetName(), input.GetSize())
}

func (f *files) remote(folder wire.Folder, name string, size int64) *file.File {
	return &file.File{ReaderAt: remoteFile{remoteFolder{line: f.line, folder: folder}, name}, Name: name, Size: int(size)}
}

func (f *files) closeInputs(t *team.Team) {
	for _, opened := range f.inputs {
		opened.Evict(t)
		opened.Close()
	}
}

func (f *files) closeOutput() error {
	if dir, local := f.output.(*store.Dir); local {
		return dir.Close()
	}
	return nil
}

func (f *files) Begin() store.Writer {
	f.serial++
	return remoteFolder{f.line, wire.Folder_CHECKPOINT, f.serial}
}

func (f *files) End(iteration int) error {
	_, err := f.line.ask(&wire.Event{Kind: &wire.Event_Saved{Saved: &wire.Saved{Serial: f.serial, Iteration: int64(iteration)}}})
	return err
}

func (f *files) Saved() (iteration int, saved map[string]*file.File) {
	saved = map[string]*file.File{}
	for name, size := range f.assignment.GetResume().GetSizes() {
		saved[name] = f.remote(wire.Folder_CHECKPOINT, name, size)
	}
	return int(f.assignment.GetResume().GetIteration()), saved
}

// remoteFolder writes through the coordinator, which ends the attempt if a write fails.
type remoteFolder struct {
	line   *line
	folder wire.Folder
	serial int64
}

func (r remoteFolder) WriteAt(name string, data []byte, offset int) (err error) {
	for at := 0; at < len(data) && err == nil; at += wire.MaxChunk {
		err = r.line.send(&wire.Event{Kind: &wire.Event_Write{Write: &wire.Write{
			Folder: r.folder, Serial: r.serial, Name: name, Offset: int64(offset + at), Data: data[at:min(at+wire.MaxChunk, len(data))],
		}}})
	}
	return err
}

type remoteFile struct {
	remoteFolder
	name string
}

func (r remoteFile) ReadAt(into []byte, offset int64) (n int, err error) {
	for n < len(into) {
		size := min(len(into)-n, wire.MaxChunk)
		answer, err := r.line.ask(&wire.Event{Kind: &wire.Event_Read{Read: &wire.Read{Folder: r.folder, Name: r.name, Offset: offset + int64(n), Size: int64(size)}}})
		if err != nil {
			return n, err
		}
		data := answer.GetData().GetData()
		if n += copy(into[n:], data); len(data) < size {
			return n, io.EOF
		}
	}
	return n, nil
}
