package coordinator

import (
	"path/filepath"

	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/file"
	"github.com/manyfold-go/manyfold/internal/source"
	"github.com/manyfold-go/manyfold/internal/wire"
)

// inputs are the files of a job as they were when it began.
type inputs struct {
	files     map[string]*file.File
	stamps    []file.Stamp
	described []*wire.Input
}

func openInputs(name string) (*inputs, error) {
	in := &inputs{files: map[string]*file.File{}}
	if name == "" {
		return in, nil
	}
	found, err := source.Find(name)
	for i := 0; i < len(found) && err == nil; i++ {
		err = in.add(found[i])
	}
	if err != nil {
		found.Close()
	}
	return in, err
}

func (in *inputs) add(f *file.File) error {
	name := f.Name
	in.files[name] = f
	stamp, err := f.Stamp()
	if err != nil {
		return file.Unreadable(name, err)
	}
	path, err := filepath.Abs(name)
	in.stamps = append(in.stamps, stamp)
	in.described = append(in.described, &wire.Input{Name: name, Path: path, Size: stamp.Size, Modified: stamp.Modified, Sample: stamp.Sample[:]})
	return err
}

// unchanged fails if a file has been written to since, as the job may then have read parts of two versions.
func (in *inputs) unchanged() error {
	for i, input := range in.described {
		if now, err := in.files[input.GetName()].Stamp(); err != nil || now != in.stamps[i] {
			return fault.Inputf("%s changed while the job was running; run it again once the file is complete", input.GetName())
		}
	}
	return nil
}

func (in *inputs) close() {
	for _, f := range in.files {
		f.Close()
	}
}
