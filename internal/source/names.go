package source

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/file"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/format/gen"
)

// MaxFiles bounds the files of one input, which every worker holds open.
const MaxFiles = 10_000

// IsGenerated reports whether a name is a spec and not a path.
func IsGenerated(name string) bool { return strings.HasPrefix(name, gen.Prefix) }

// Files are an input's open files, in order.
type Files []*file.File

// Close closes them all.
func (files Files) Close() {
	for _, f := range files {
		f.Close()
	}
}

// Find opens the files that a name stands for: none for a spec, itself, or those of a folder or a glob in natural order.
func Find(name string) (files Files, err error) {
	if IsGenerated(name) {
		_, err := gen.Open(name)
		return nil, err
	}
	paths, err := expand(name)
	for i := 0; i < len(paths) && err == nil; i++ {
		var f *file.File
		if f, err = file.Open(paths[i]); err == nil {
			files = append(files, f)
		}
	}
	if err != nil {
		files.Close()
	}
	return files, err
}

func expand(name string) (paths []string, err error) {
	switch info, statErr := os.Stat(name); {
	case statErr == nil && info.IsDir():
		entries, err := os.ReadDir(name)
		if err != nil {
			return nil, file.Unreadable(name, err)
		}
		for _, entry := range entries {
			paths = append(paths, filepath.Join(name, entry.Name()))
		}
	case statErr != nil && strings.ContainsAny(name, "*?["):
		if paths, err = filepath.Glob(name); err != nil {
			return nil, fault.Inputf("%s: %w", name, err)
		}
	default:
		return []string{name}, nil
	}
	// Hidden files, and markers such as Spark's _SUCCESS, are not data; nor are the empty parts that such tools leave.
	paths = slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return strings.ContainsAny(filepath.Base(path)[:1], "._") || err == nil && info.Mode().IsRegular() && info.Size() == 0
	})
	slices.SortFunc(paths, format.Natural)
	if len(paths) == 0 || len(paths) > MaxFiles {
		return nil, fault.Inputf("%s names %d files with data; an input has from 1 to the limit of %d", name, len(paths), MaxFiles)
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return nil, fault.Inputf("%s is a folder; the quoted glob '%s' reads the files one level down, though the folders' names do not become columns", path, filepath.Join(name, "*", "*"))
		}
		if kindOf(path) != kindOf(paths[0]) {
			return nil, fault.Inputf("%s holds files of different kinds, such as %s and %s; choose with a quoted glob", name, paths[0], path)
		}
	}
	return paths, nil
}

// kindOf is the extension, unless that is only a part's number.
func kindOf(path string) string { return strings.TrimRight(extension(path), "0123456789") }

// extension is in lower case, and looks past that of a compressor.
func extension(name string) string { return strings.ToLower(filepath.Ext(uncompressed(name))) }

func uncompressed(name string) string {
	switch extension := filepath.Ext(name); strings.ToLower(extension) {
	case ".gz", ".zst", ".zstd":
		return strings.TrimSuffix(name, extension)
	}
	return name
}

// Stem returns a short name for an input, without folder, extensions or wildcards.
func Stem(name string) string {
	if spec, generated := strings.CutPrefix(name, gen.Prefix); generated {
		kind, _, _ := strings.Cut(spec, ":")
		return kind
	}
	base := uncompressed(filepath.Base(name))
	base = strings.TrimSuffix(base, filepath.Ext(base))
	if wild := strings.IndexAny(base, "*?["); wild >= 0 {
		base = strings.TrimRight(base[:wild], "-_.")
	}
	if strings.Trim(base, "./") == "" {
		return "input"
	}
	return base
}
