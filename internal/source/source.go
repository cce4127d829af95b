// Package source recognizes an input and opens it with the reader for its format.
package source

import (
	"path/filepath"
	"strings"

	"github.com/manyfold-go/manyfold/internal/file"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/format/gen"
	"github.com/manyfold-go/manyfold/internal/format/mtx"
	"github.com/manyfold-go/manyfold/internal/format/npy"
	"github.com/manyfold-go/manyfold/internal/format/npz"
	"github.com/manyfold-go/manyfold/internal/format/text"
	"github.com/manyfold-go/manyfold/internal/format/tns"
)

// Options settle what a file leaves open.
type Options struct {
	IndexBase text.IndexBase `json:"index_base,omitempty"`
}

// Opener opens the files of an input. Whoever provides it closes them.
type Opener func(path string) (*file.File, error)

// Open recognizes a format by its first bytes or, where it has no signature, by its extension.
func Open(name string, open Opener, o Options) (format.Source, error) {
	if IsGenerated(name) {
		return gen.Open(name)
	}
	f, err := open(name)
	if err != nil {
		return nil, err
	}
	if f.Size == 0 {
		return nil, f.Errorf("the file is empty")
	}
	start := make([]byte, min(8, f.Size))
	if err := f.Fill(start, 0); err != nil {
		return nil, err
	}
	extension := Extension(name)
	switch {
	case strings.HasPrefix(string(start), npz.Magic):
		return npz.Open(f)
	case strings.HasPrefix(string(start), npy.Magic), extension == ".npy":
		return npy.Open(f)
	}
	t, err := text.Open(f)
	switch {
	case err != nil:
		return nil, err
	case mtx.Matches(t), extension == ".mtx":
		return mtx.Open(t)
	case tns.IsToolbox(t):
		return tns.OpenToolbox(t, o.IndexBase)
	case extension == ".tns":
		return tns.Open(t, o.IndexBase)
	}
	return nil, f.Errorf("the format is not one that manyfold reads: .npy, .npz, Matrix Market, .tns or Tensor Toolbox text")
}

// Extension returns a name's extension in lower case, looking past that of a compressor.
func Extension(name string) string {
	return strings.ToLower(filepath.Ext(uncompressed(name)))
}

// Stem returns a short name for an input, without folder or extensions.
func Stem(name string) string {
	if spec, generated := strings.CutPrefix(name, gen.Prefix); generated {
		kind, _, _ := strings.Cut(spec, ":")
		return kind
	}
	base := uncompressed(filepath.Base(name))
	return strings.TrimSuffix(base, filepath.Ext(base))
}

func uncompressed(name string) string {
	switch extension := filepath.Ext(name); strings.ToLower(extension) {
	case ".gz", ".zst", ".zstd":
		return strings.TrimSuffix(name, extension)
	}
	return name
}

// IsGenerated reports whether a name is a spec and not a path.
func IsGenerated(name string) bool { return strings.HasPrefix(name, gen.Prefix) }

// Files returns the paths that an input's name stands for.
func Files(name string) ([]string, error) {
	if IsGenerated(name) {
		_, err := gen.Open(name)
		return nil, err
	}
	return []string{name}, nil
}
