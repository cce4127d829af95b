package source_test

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/file"
	"github.com/manyfold-go/manyfold/internal/format/text"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/source"
	"github.com/manyfold-go/manyfold/internal/trial"
	"github.com/manyfold-go/manyfold/partition"
)

func TestMain(m *testing.M) {
	text.BlockSize = 48 // blocks, and so ranks and threads, then meet inside even the smallest files
	trial.Main(m)
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// input is files in memory, which are read like those that come from a coordinator.
type input struct {
	name     string
	contents []string
	options  source.Options
	memory   int
}

func named(name string, contents ...string) input { return input{name: name, contents: contents} }

func (in input) with(change func(*source.Options)) input {
	change(&in.options)
	return in
}

type loaded struct {
	*mat.Dense // a tensor's unfolding in its first mode
	shape      []int
	names      [2][]string
	notes      string
}

func (in input) read(ranks int) (out loaded, err error) {
	names := make([][2][]string, ranks)
	err = trial.Try(ranks, func(ctx context.Context, g partition.Group) error {
		var files []*file.File
		for _, content := range in.contents {
			files = append(files, &file.File{ReaderAt: strings.NewReader(content), Name: in.name, Size: len(content)})
		}
		g.Threads.Memory = in.memory
		opened, err := source.Open(in.name, files, in.options, true)
		if err != nil {
			return err
		}
		load := loadMatrix
		if opened.Order > 2 {
			load = loadTensor
		}
		rows, shape, data, err := load(ctx, g, opened.Source)
		if err != nil {
			return err
		}
		names[g.Comm.Rank()] = data.Names
		whole, err := rows.Gather(ctx)
		if err == nil && g.Leads() {
			out = loaded{Dense: trial.Dense(whole), shape: shape, notes: strings.Join(data.Notes, "; ")}
			err = data.Restore(out.RawMatrix().Data)
		}
		return err
	})
	for _, mine := range names {
		out.names = [2][]string{append(out.names[0], mine[0]...), append(out.names[1], mine[1]...)}
	}
	return out, err
}

const mostCells = 1 << 17

var errTooLarge = fault.Inputf("too large for a test")

func loadMatrix(ctx context.Context, g partition.Group, s partition.Source) (partition.Tall, []int, partition.Data, error) {
	a, err := partition.LoadMatrix(ctx, g, s, partition.AsStored)
	if err != nil {
		return partition.Tall{}, nil, partition.Data{}, err
	}
	if float64(a.Range().N)*float64(a.Domain().N) > mostCells {
		return partition.Tall{}, nil, partition.Data{}, errTooLarge
	}
	rows := a.Range().New(a.Domain().N)
	a.CopyRows(rows.Block, 0, new([]float64))
	return rows, []int{a.Range().N, a.Domain().N}, a.Data, nil
}

// loadTensor reads the unfolding back through an MTTKRP with factors whose Khatri-Rao product is the identity.
func loadTensor(ctx context.Context, g partition.Group, s partition.Source) (partition.Tall, []int, partition.Data, error) {
	x, err := partition.LoadTensor(ctx, g, s, 8)
	if err != nil {
		return partition.Tall{}, nil, partition.Data{}, err
	}
	width := 1
	for _, side := range x.Shape[1:] {
		if width *= side; float64(width)*float64(slices.Max(x.Shape)) > mostCells {
			return partition.Tall{}, nil, partition.Data{}, errTooLarge
		}
	}
	factors, stride := x.NewFactors(width), width
	for mode := 1; mode < len(x.Shape); mode++ {
		stride /= x.Shape[mode]
		owned := factors.Owned(mode)
		for column := range width {
			if i := column / stride % x.Shape[mode]; owned.Lo <= i && i < owned.Hi {
				owned.Set(i-owned.Lo, column, 1)
			}
		}
		if err := factors.Share(ctx, mode); err != nil {
			return partition.Tall{}, nil, partition.Data{}, err
		}
	}
	product, err := factors.MTTKRP(ctx, 0)
	return product.Columns(0, width), x.Shape, x.Data, err
}

// holds reads on several numbers of ranks, and compares exactly.
func (in input) holds(t failer, want mat.Matrix) (got loaded) {
	t.Helper()
	for _, ranks := range []int{1, 2, 5} {
		var err error
		if got, err = in.read(ranks); err != nil {
			t.Fatalf("%.300q on %d ranks: %v", in.contents, ranks, err)
		}
		if !mat.Equal(got.Dense, want) {
			t.Fatalf("%.300q on %d ranks:\n%v\nwant\n%v", in.contents, ranks, mat.Formatted(got.Dense, mat.Excerpt(4)), mat.Formatted(want, mat.Excerpt(4)))
		}
	}
	return got
}

func (in input) isRefused(t failer, want string) {
	t.Helper()
	for _, ranks := range []int{1, 4} {
		if _, err := in.read(ranks); !fault.IsInput(err) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), in.name) {
			t.Fatalf("%.300q on %d ranks: want an input error with %q, got %v", in.contents, ranks, want, err)
		}
	}
}

func matrix(cols int, cells ...float64) *mat.Dense { return mat.NewDense(len(cells)/cols, cols, cells) }

func fuzz(f *testing.F, name string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed, uint8(0))
	}
	f.Fuzz(func(t *testing.T, content string, flags uint8) {
		in := named(name, content)
		in.options.Transpose = flags&1 != 0
		if in.options.Missing = []source.Missing{source.Refuse, source.Drop}[flags>>1&1]; flags&4 != 0 && name == "g.edges" {
			in.options.Weighted = new(flags&8 != 0)
		}
		checkAnything(t, in)
	})
}

// checkAnything holds a parser to this: it refuses with an input error, or gives finite numbers that do not depend on the ranks.
func checkAnything(t *testing.T, in input) {
	in.memory = 256 << 20
	one, err := in.read(1)
	three, otherErr := in.read(3)
	for _, err := range []error{err, otherErr} {
		if err != nil && !fault.IsInput(err) {
			t.Fatal(err)
		}
	}
	switch {
	case fault.IsMemory(err) || fault.IsMemory(otherErr):
	case (err == nil) != (otherErr == nil):
		t.Fatalf("one rank: %v; three: %v", err, otherErr)
	case err == nil && (math.IsInf(kernel.Magnitude(one.RawMatrix().Data), 1) || !mat.EqualApprox(one.Dense, three.Dense, 1e-9*trial.Largest(one.Dense))):
		t.Fatalf("one rank:\n%v\nthree:\n%v", mat.Formatted(one.Dense), mat.Formatted(three.Dense))
	}
}

func folderWith(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}
