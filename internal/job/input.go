package job

import (
	"context"
	"math"
	"slices"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/source"
	"github.com/manyfold-go/manyfold/internal/store"
	"github.com/manyfold-go/manyfold/partition"
)

// mostColumnsListed keeps result.json readable.
const mostColumnsListed = 10_000

// Describe returns what was understood of an input, as far as rank 0 knows.
func Describe(name string, kind source.Format, shape []int, d *partition.Data) Input {
	in := Input{Name: name, Shape: shape, Sparse: d.Sparse, Entries: d.Entries, Format: kind, Type: d.Kind.String(), Missing: d.Missing, Notes: d.Notes}
	if len(d.Names[1]) == shape[1] && shape[1] <= mostColumnsListed {
		in.Columns = d.Names[1]
	}
	return in
}

func (r *run) loadMatrix(ctx context.Context, o partition.Orientation) (*partition.Matrix, error) {
	in, err := source.Open(r.Input, r.Inputs, r.Options.Options, r.CSV)
	if err != nil {
		return nil, err
	}
	a, err := partition.LoadMatrix(ctx, r.Group, in.Source, o)
	if err != nil {
		return nil, err
	}
	rows, cols := a.Dims()
	if a.Transposed {
		rows, cols = cols, rows
	}
	r.loaded(in.Format, []int{rows, cols}, &a.Data)
	return a, nil
}

func (r *run) loadTensor(ctx context.Context) (*partition.Tensor, error) {
	in, err := source.Open(r.Input, r.Inputs, r.Options.Options, r.CSV)
	if err != nil {
		return nil, err
	}
	x, err := partition.LoadTensor(ctx, r.Group, in.Source, r.Options.Rank)
	if err != nil {
		return nil, err
	}
	r.loaded(in.Format, x.Shape, &x.Data)
	return x, nil
}

func (r *run) loaded(kind source.Format, shape []int, d *partition.Data) {
	r.data, r.result.Input = d, Describe(r.Input, kind, shape, d)
	if len(d.Notes) > 0 {
		r.Progress(Progress{Phase: Loading, Error: math.NaN(), Fraction: 1, Notes: d.Notes})
	}
	r.enter(Computing)
}

// writeNames leaves the input's names for the coordinator, which makes the tables, and returns
// their files by axis. It also returns the array of dropped rows, if there are any.
func (r *run) writeNames(ctx context.Context) (arrays []array, files map[axis]string, err error) {
	var dropped []int
	if r.Options.Missing == source.Drop {
		all, err := collectives.Collect(ctx, r.Group.Comm, r.data.Dropped)
		if err != nil {
			return nil, nil, err
		}
		if dropped = slices.Concat(all...); len(dropped) > 0 {
			list := vector("dropped_rows", kernel.Cast[float64](dropped))
			list.integers = true
			arrays = append(arrays, list)
		}
	}
	files = map[axis]string{}
	for mode := 0; r.CSV && mode < len(r.data.Names) && err == nil; mode++ {
		files[inputRows+axis(mode)], err = r.writeNameList(ctx, mode, dropped)
		dropped = nil
	}
	return arrays, files, err
}

func (r *run) writeNameList(ctx context.Context, mode int, dropped []int) (file string, err error) {
	names := r.data.Names[mode]
	first, total, err := r.Group.Prefix(ctx, len(names))
	if err != nil || total == 0 {
		return "", err
	}
	var text []byte
	for i, name := range names {
		if _, isDropped := slices.BinarySearch(dropped, first+i); !isDropped {
			text = store.AppendName(text, name)
		}
	}
	offset, _, err := r.Group.Prefix(ctx, len(text))
	if err != nil {
		return "", err
	}
	return store.NamesFile(mode), r.Output.WriteAt(store.NamesFile(mode), text, offset)
}
