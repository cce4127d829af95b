package table

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/format/text"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

// rows is what one block held, apart from its numbers.
type rows struct {
	count, trailing int // all of them, and the empty ones at the end
	names           []string
	firstEmpty      int // counting from 1
	emptyPlace      text.Place
}

func (t *Table) Read(ctx context.Context, s format.Share) (part format.Part, err error) {
	var store *sparse.Builder
	var blocks []*rows
	width := len(t.chosen)
	err = t.text.Scan(ctx, s, text.Body{Offset: t.body, Later: t.laterBody, Delimiter: t.delimiter}, func() text.Plan {
		store, blocks = sparse.NewBuilder(s.Threads, t.Name(), 0), nil
		return func(b text.Block) (func() *text.Fault, error) {
			// A row has at least a byte for each cell, which bounds the room however many lines are blank.
			room, used, err := store.Reserve(min(b.Lines, len(b.Bytes)/width+1)*width, b.Remaining)
			found := &rows{}
			blocks = append(blocks, found)
			return func() *text.Fault {
				fault := t.parse(b, room.Values, found)
				*used = found.count * width
				return fault
			}, err
		}
	})
	if err != nil {
		return part, err
	}
	cells, err := store.Finish()
	if err != nil {
		return part, err
	}
	count, err := t.dropEmptyTail(ctx, s, blocks)
	if err != nil {
		return part, err
	}
	part.Cells, part.Notes = new(dense.Of(kernel.Shape(cells.Values, count, width))), t.notes
	for _, b := range blocks {
		part.Names[0] = append(part.Names[0], b.names...)
	}
	part.Names[0] = part.Names[0][:min(count, len(part.Names[0]))]
	named := slices.Max(t.names) != ""
	for _, c := range t.chosen {
		if s.Comm.Rank() == 0 && named {
			part.Names[1] = append(part.Names[1], t.names[c])
		}
	}
	return part, part.Place(ctx, s, count, width)
}

// dropEmptyTail returns this rank's number of rows without those empty ones that end the table. Any others are missing data.
func (t *Table) dropEmptyTail(ctx context.Context, s format.Share, blocks []*rows) (int, error) {
	var all rows
	for _, b := range blocks {
		if all.firstEmpty == 0 && b.firstEmpty > 0 {
			all.firstEmpty, all.emptyPlace = all.count+b.firstEmpty, b.emptyPlace
		}
		if b.trailing < b.count {
			all.trailing = 0
		}
		all.count, all.trailing = all.count+b.count, all.trailing+b.trailing
	}
	lastWithData := []int{0}
	if all.trailing < all.count {
		lastWithData[0] = s.Comm.Rank()
	}
	err := collectives.AllReduce(ctx, s.Comm, lastWithData, collectives.Max)
	if s.Comm.Rank() >= lastWithData[0] {
		all.count -= all.trailing
	}
	if err == nil && !t.wants.Gaps && all.firstEmpty > 0 && all.firstEmpty <= all.count {
		err = all.emptyPlace.Errorf("the row is empty, and so is missing data; %s", format.MissingAdvice)
	}
	return all.count, s.Agree(ctx, err)
}

func (t *Table) parse(block text.Block, out []float64, found *rows) *text.Fault {
	b, width := block.Bytes, len(t.chosen)
	var fields [][]byte
	for at := 0; at < len(b); {
		if t.delimiter.IsBlankLine(b, at) {
			at = text.NextLine(b, at)
			continue
		}
		row := out[min(len(out), found.count*width):]
		if next, name := t.plainRow(b, at, row); next > 0 {
			t.add(found, name)
			found.trailing, at = 0, next
			continue
		}
		start := at
		fields, at = t.delimiter.Record(b, at, fields[:0])
		empty := (record{cells: fields}).filled() == 0
		switch {
		case isComment(b[start:], fields):
			at = text.NextLine(b, start)
			continue
		case empty && (len(fields) < width || len(row) < width): // too short to be a row at all
			continue
		case isTotal(fields[0]) && t.options.Totals == "skip":
			continue
		case isTotal(fields[0]) && t.options.Totals == "":
			return text.Faultf(start, "the row %q could be data or the sum of other rows; settle it with --totals skip or --totals keep", fields[0])
		case empty:
			if found.trailing++; found.firstEmpty == 0 {
				found.firstEmpty, found.emptyPlace = found.count+1, block.Place(start)
			}
			copy(row, slices.Repeat([]float64{math.NaN()}, width))
		default:
			if err := t.anyRow(fields, row); err != nil {
				return &text.Fault{At: start, Err: err}
			}
			found.trailing = 0
		}
		if t.nameFrom >= 0 && t.nameFrom < len(fields) {
			t.add(found, fields[t.nameFrom])
		} else {
			t.add(found, nil)
		}
	}
	return nil
}

func (t *Table) add(found *rows, name []byte) {
	if found.count++; t.wants.Names && t.nameFrom >= 0 {
		found.names = append(found.names, string(name))
	}
}

// plainRow is the fast way through a row whose numbers are all bare. It returns 0 for any other row.
func (t *Table) plainRow(b []byte, at int, row []float64) (next int, name []byte) {
	d, point, last := t.delimiter, t.notation.point, false
	if len(row) < len(t.chosen) || b[text.SkipBlanks(b, at)] == '#' {
		return 0, nil
	}
	for c, role := range t.roles {
		if last {
			return 0, nil
		}
		if role < 0 {
			var field []byte
			if field, at, last = d.Field(b, at); c == t.nameFrom {
				name = field
			}
			if role == blank && len(field) > 0 || c == 0 && isTotal(field) {
				return 0, nil
			}
			continue
		}
		for b[at] == ' ' {
			at++
		}
		value, end := text.Float(b, at, point)
		if end == at || value-value != 0 {
			return 0, nil
		}
		if row[role] = value; b[end] == byte(d) && d != ' ' {
			at = end + 1
			continue
		}
		if b[end] == '\r' {
			end++
		}
		if b[end] != '\n' && (d != ' ' || !text.IsBlank(b[end])) {
			return 0, nil
		}
		at, last = d.After(b, end)
	}
	if !last {
		return 0, nil
	}
	return at, name
}

func (t *Table) anyRow(fields [][]byte, row []float64) error {
	needed := len(t.roles)
	for needed > 0 && t.roles[needed-1] == blank {
		needed--
	}
	if len(fields) < needed || (record{cells: fields[needed:]}).filled() > 0 {
		return fmt.Errorf("the row has %d cells and the table has %d columns", len(fields), needed)
	}
	for c, role := range t.roles[:needed] {
		cell, column := fields[c], format.ColumnLabel
		if role == blank && len(cell) > 0 {
			return fmt.Errorf("column %s is empty at the top and has %.40q here; choose the columns with --columns", column(t.names, c), cell)
		}
		if role < 0 {
			continue
		}
		value, ok := t.notation.number(cell)
		switch {
		case ok && !math.IsInf(value, 0):
			row[role] = value
		case len(t.options.Only) > 0 && (bytes.EqualFold(cell, []byte("true")) || bytes.EqualFold(cell, []byte("false"))):
			row[role] = map[byte]float64{'t': 1, 'T': 1}[cell[0]]
		case isMissing(cell) && t.wants.Gaps:
			row[role] = math.NaN()
		default:
			return fmt.Errorf("column %s: %w", column(t.names, c), t.complaint(cell, ok))
		}
	}
	return nil
}

func (t *Table) complaint(cell []byte, overflows bool) error {
	_, otherwise := notation{'.' + ',' - t.notation.point, true}.number(cell)
	switch {
	case isMissing(cell):
		return fmt.Errorf("the cell is missing (%q); %s", cell, format.MissingAdvice)
	case overflows || infinite.Match(cell):
		return fmt.Errorf("%.40q is infinite; only finite numbers can be factored", cell)
	case complexes.Match(cell):
		return fmt.Errorf("%.40q is complex, and manyfold factors real data only", cell)
	case otherwise:
		return fmt.Errorf("%.40q is not a number with %q for decimals, which is how the first rows were read; --decimal sets that", cell, t.notation.point)
	}
	return fmt.Errorf("%.40q is not a number; correct it, or leave the column out with --exclude", cell)
}
