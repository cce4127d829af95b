// Package parquet reads the numeric columns of a Parquet file. Each rank reads the row groups that hold its rows.
package parquet

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
	schema "github.com/parquet-go/parquet-go/format"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/file"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/team"
)

// Magic begins every Parquet file.
const Magic = "PAR1"

// Table is an open file. It is a format.Reader.
type Table struct {
	file     *file.File
	parquet  *parquet.File
	wants    format.Wants
	names    []string
	decoders []decoder
	chosen   []int
	nameFrom int // the column that names the rows, or -1
	spell    func(parquet.Value) string
	pandas   pandas
	notes    []string
}

// guard turns the library's panics on damaged files into errors, and names the file in its others.
func guard(f *file.File, err *error) {
	if crash := team.Recovered(recover()); crash != nil {
		*err = crash.Cause
	}
	if *err != nil && !fault.IsInput(*err) {
		*err = f.Errorf("the Parquet file is truncated or damaged: %w", *err)
	}
}

// Open reads the schema and chooses the columns.
func Open(f *file.File, columns format.Columns, wants format.Wants) (_ *Table, err error) {
	defer guard(f, &err)
	t := &Table{file: f, wants: wants, nameFrom: -1}
	if err := checkFooter(f); err != nil {
		return nil, err
	}
	if t.parquet, err = parquet.OpenFile(f, int64(f.Size), parquet.SkipBloomFilters(true), parquet.SkipPageIndex(true), parquet.ReadBufferSize(256<<10)); err != nil {
		return nil, err
	}
	var reasons []string
	t.pandas = readPandas(t.parquet)
	leaves := slices.DeleteFunc(slices.Clone(t.parquet.Metadata().Schema), func(e schema.SchemaElement) bool { return !e.Type.Valid })
	for c, path := range t.parquet.Schema().Columns() {
		leaf, _ := t.parquet.Schema().Lookup(path...)
		name := strings.Join(path, ".")
		decode, reason := decoderFor(leaf, leaves[c].LogicalType.Value)
		if t.pandas.holdsTimes(name) {
			decode, reason = nil, "times"
		}
		if slices.Contains(t.pandas.index, name) {
			reason = "index"
		}
		if reason == "index" && leaf.MaxRepetitionLevel == 0 || reason == "text" && t.nameFrom < 0 && t.pandas.numbering == nil {
			t.nameFrom, t.spell = c, spellerFor(leaf)
		}
		t.names, t.decoders, reasons = append(t.names, name), append(t.decoders, decode), append(reasons, reason)
	}
	if t.chosen, t.notes, err = columns.Choose(t.names, reasons); err != nil {
		return nil, f.Errorf("%w", err)
	}
	for _, c := range t.chosen {
		if t.decoders[c] == nil {
			return nil, f.Errorf("column %q does not hold numbers (%s)", t.names[c], reasons[c])
		}
	}
	return t, nil
}

// checkFooter keeps a false length from being allocated.
func checkFooter(f *file.File) error {
	end := make([]byte, 8)
	if err := f.Fill(end, max(0, f.Size-len(end))); err != nil {
		return err
	}
	if string(end[4:]) != Magic || int(binary.LittleEndian.Uint32(end)) > f.Size {
		return errors.New("it does not end with its footer")
	}
	return nil
}

func (t *Table) Name() string { return t.file.Name }

func (t *Table) Read(ctx context.Context, s format.Share) (part format.Part, err error) {
	var spans []span
	rows := 0
	for _, group := range t.parquet.RowGroups() {
		if count := int(group.NumRows()); count >= 0 && count < 1<<48 {
			spans, rows = append(spans, span{group: group, first: rows, hi: count}), rows+count
		}
	}
	if int64(rows) != t.parquet.NumRows() {
		return part, t.file.Errorf("the Parquet file is damaged: its row groups do not add up to its %d rows", t.parquet.NumRows())
	}
	lo, hi := s.Range(rows)
	for i, sp := range spans {
		spans[i].lo, spans[i].hi = max(0, lo-sp.first), min(sp.hi, hi-sp.first)
	}
	spans = slices.DeleteFunc(spans, func(sp span) bool { return sp.lo >= sp.hi })
	if err := s.Threads.Need(t.Name(), float64(hi-lo)*float64(len(t.chosen))); err != nil {
		return part, err
	}
	columns := kernel.NewMatrix(len(t.chosen), hi-lo)
	err = s.Threads.Try(len(spans)*len(t.chosen), 1, func(_, task, _ int) (err error) {
		defer guard(t.file, &err)
		sp, place := spans[task/len(t.chosen)], task%len(t.chosen)
		return cmp.Or(context.Cause(ctx), t.readNumbers(sp, t.chosen[place], columns.Row(place)[sp.first+sp.lo-lo:][:sp.hi-sp.lo]))
	})
	part = format.Part{Shape: []int{rows, len(t.chosen)}, Cells: new(dense.Of(columns).T()), FirstRow: lo}
	for i := 0; err == nil && t.wants.Names && t.nameFrom >= 0 && i < len(spans); i++ {
		part.Names[0], err = t.appendNames(part.Names[0], spans[i])
	}
	for row := lo; t.wants.Names && t.pandas.numbering != nil && row < hi; row++ {
		part.Names[0] = append(part.Names[0], strconv.Itoa(t.pandas.numbering.Start+row*t.pandas.numbering.Step))
	}
	for _, c := range t.chosen {
		if s.Comm.Rank() == 0 {
			part.Names[1] = append(part.Names[1], t.names[c])
		}
		if t.isFloat32(c) {
			part.Kind = dense.Float32
		}
	}
	part.Notes = t.notes
	return part, s.Agree(ctx, err)
}

func (t *Table) isFloat32(column int) bool {
	groups := t.parquet.RowGroups()
	return len(groups) > 0 && groups[0].ColumnChunks()[column].Type().Kind() == parquet.Float
}

func (t *Table) readNumbers(sp span, column int, out []float64) error {
	decode, filled := t.decoders[column], 0
	err := sp.eachValue(column, func(values []parquet.Value) {
		for i, v := range values {
			if out[filled+i] = math.NaN(); !v.IsNull() {
				out[filled+i] = decode(v)
			}
		}
		filled += len(values)
	})
	if err != nil || !math.IsInf(kernel.Magnitude(out), 1) {
		return err
	}
	for i, v := range out {
		place := func() string {
			return fmt.Sprintf("column %q, row %d (counting from 0)", t.names[column], sp.first+sp.lo+i)
		}
		if math.IsInf(v, 0) {
			return t.file.Errorf("%s is infinite; only finite numbers can be factored", place())
		} else if math.IsNaN(v) && !t.wants.Gaps {
			return t.file.Errorf("%s is missing; %s", place(), format.MissingAdvice)
		}
	}
	return nil
}

func (t *Table) appendNames(names []string, sp span) (_ []string, err error) {
	defer guard(t.file, &err)
	err = sp.eachValue(t.nameFrom, func(values []parquet.Value) {
		for _, v := range values {
			if names = append(names, ""); !v.IsNull() {
				names[len(names)-1] = t.spell(v)
			}
		}
	})
	return names, err
}
