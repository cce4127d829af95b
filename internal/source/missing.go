package source

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/kernel"
)

// Missing says what becomes of missing cells.
type Missing string

const (
	Refuse Missing = ""
	Drop   Missing = "drop"   // their rows
	Mean   Missing = "mean"   // of the column takes their place
	Ignore Missing = "ignore" // they stay NaN, for a method that can leave them out
)

func (m Missing) apply(source format.Source) format.Source {
	switch m {
	case Refuse:
		return source
	case Ignore:
		return format.WithGaps{Source: source}
	default:
		return mended{source, m}
	}
}

// mended is a dense matrix with its missing cells dealt with. Sparse ones pass as they are.
type mended struct {
	format.Source
	policy Missing
}

func (m mended) Read(ctx context.Context, s format.Share) (format.Part, error) {
	part, err := format.ReadPart(ctx, s, m.Source)
	if err != nil || part.Cells == nil {
		return part, err
	}
	stored := *part.Cells
	if gaps, err := s.Any(ctx, math.IsInf(s.Threads.Survey(stored, false).Largest, 1)); err != nil || !gaps {
		return part, err
	}
	if err := s.Threads.Need("mending the missing cells", float64(stored.Rows)*float64(stored.Cols)); err != nil {
		return part, err
	}
	cells := kernel.NewMatrix(stored.Rows, stored.Cols)
	s.Threads.Convert(cells, stored)
	if m.policy == Drop {
		err = m.drop(ctx, s, &part, cells)
	} else {
		err = m.fill(ctx, s, &part, cells)
	}
	return part, err
}

func (m mended) drop(ctx context.Context, s format.Share, part *format.Part, cells kernel.Matrix) error {
	kept, rows := 0, part.Shape[0]
	for i := range cells.Rows {
		if row := cells.Row(i); slices.ContainsFunc(row, math.IsNaN) {
			part.Dropped = append(part.Dropped, part.FirstRow+i)
		} else {
			copy(cells.Row(kept), row)
			kept++
		}
	}
	part.Cells = new(dense.Of(cells.RowRange(0, kept)))
	if err := part.Place(ctx, s, kept, cells.Cols); err != nil {
		return err
	}
	if part.Shape[0] == 0 {
		return fault.Inputf("%s: every row has a missing cell, so no rows remain; use --missing mean, or leave columns out with --exclude", m.Name())
	}
	part.Notes = append(part.Notes, fmt.Sprintf("dropped %d of %d rows, for their missing cells", rows-part.Shape[0], rows))
	return nil
}

func (m mended) fill(ctx context.Context, s format.Share, part *format.Part, cells kernel.Matrix) error {
	totals := kernel.NewMatrix(2, cells.Cols)
	sums, counts, share := totals.Row(0), totals.Row(1), 1/float64(part.Shape[0]) // summing shares cannot overflow
	for i := range cells.Rows {
		for j, v := range cells.Row(i) {
			if v-v == 0 { // an infinite cell stays, and is refused later
				sums[j], counts[j] = sums[j]+v*share, counts[j]+1
			}
		}
	}
	if err := collectives.AllReduce(ctx, s.Comm, totals.Data, collectives.Sum); err != nil {
		return err
	}
	if empty := slices.Index(counts, 0); empty >= 0 {
		names := append(slices.Clone(part.Names[1]), make([]string, cells.Cols)...)
		return s.Agree(ctx, fault.Inputf("%s: column %s has no values, and so no mean; leave it out with --exclude", m.Name(), format.ColumnLabel(names, empty)))
	}
	filled := 0
	for at, v := range cells.Data {
		if j := at % cells.Cols; math.IsNaN(v) {
			cells.Data[at], filled = sums[j]/(counts[j]*share), filled+1
		}
	}
	_, filled, err := s.Prefix(ctx, filled)
	part.Cells, part.Notes = new(dense.Of(cells)), append(part.Notes, "filled "+english.Plural(filled, "missing cell", "")+" with the column's mean")
	return err
}
