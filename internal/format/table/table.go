// Package table reads tables of delimited text as pandas, R, NumPy and spreadsheets save them.
//
// The layout is judged from the start of the file. Where it could be meant in two ways, the error names the option that settles it.
package table

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/format/text"
)

// Options override what would be judged from the file.
type Options struct {
	Header    *bool  `json:"header,omitempty"`
	Delimiter string `json:"delimiter,omitempty"` // a key of text.Delimiters
	Decimal   string `json:"decimal,omitempty"`   // point or comma
	Skip      int    `json:"skip,omitempty"`      // lines
	Totals    string `json:"totals,omitempty"`    // skip or keep the rows that are called Total
	format.Columns
}

// Table is an open table. It is a format.Reader.
type Table struct {
	text      *text.Text
	options   Options
	wants     format.Wants
	delimiter text.Delimiter
	notation  notation
	body      int

	names    []string // of all columns, empty where there is none
	roles    []int    // for each, its place among the chosen ones, or a role
	chosen   []int
	nameFrom int // the column that names the rows, or -1
	notes    []string
}

const (
	ignored = -1 - iota
	blank   // must stay empty
)

// Open judges the layout.
func Open(t *text.Text, o Options, wants format.Wants) (*Table, error) {
	table := &Table{text: t, options: o, wants: wants, nameFrom: -1}
	err := table.judge(table.sample(t, text.Delimiters[o.Delimiter]))
	if located, ok := errors.AsType[lineError](err); ok {
		return nil, t.Errorf(located.line, "%w", located.error)
	} else if err != nil {
		return nil, t.File.Errorf("%w", err)
	}
	return table, nil
}

func (t *Table) Name() string { return t.text.File.Name }

func (t *Table) sample(from *text.Text, delimiter text.Delimiter) sample {
	offset := 0
	for skipped := 0; skipped < t.options.Skip && offset < len(from.Head); skipped++ {
		offset = text.NextLine(from.Head, offset)
	}
	if hint, ok := bytes.CutPrefix(from.Head[offset:], []byte("sep=")); ok && len(bytes.TrimRight(hint[:text.NextLine(hint, 0)], "\r\n")) == 1 {
		delimiter, offset = text.Delimiter(hint[0]), text.NextLine(from.Head, offset) // Excel's
	}
	if delimiter == 0 {
		return guessDelimiter(from.Head, offset, t.options.Decimal == "comma")
	}
	return takeSample(from.Head, offset, delimiter)
}

func (t *Table) judge(s sample) error {
	if len(s.records) == 0 {
		return errors.New("there is no data")
	}
	top, err := s.findTop(t.options.Header)
	if err != nil {
		return err
	}
	if len(top.data) == 0 {
		return errors.New("there are no rows of numbers below the header")
	}
	t.delimiter, t.body = s.delimiter, top.data[0].start
	for _, title := range top.titles {
		t.notes = append(t.notes, fmt.Sprintf("skipped line %d as a title", title.line))
	}
	kinds := columnKinds(top.data, s.width)
	if t.names, err = s.columnNames(top, kinds); err != nil {
		return err
	}
	if top.header != nil && top.header.count(word) == 0 {
		t.notes = append(t.notes, fmt.Sprintf("took line %d as a header", top.header.line))
	}
	if err := t.chooseColumns(kinds); err != nil {
		return err
	}
	return t.chooseNotation(s, top)
}

// columnNames also takes them from a comment, as numpy.savetxt writes its header.
func (s sample) columnNames(t top, kinds []kind) ([]string, error) {
	var cells [][]byte
	if t.header != nil {
		cells = t.header.cells
	} else if s.comment != nil {
		if cells, _ = s.delimiter.Record(s.comment, 0, nil); len(cells) != s.width {
			cells = nil
		}
	}
	if t.header != nil && len(cells) == s.width-1 && kinds[s.width-1] != missing && s.isShortHeader(*t.header, t.data[0]) {
		cells = slices.Insert(slices.Clone(cells), 0, nil)
	}
	names := make([]string, max(s.width, len(cells)))
	for c, cell := range cells {
		names[c] = string(cell)
	}
	unnamedData := len(cells) < s.width && slices.ContainsFunc(kinds[len(cells):], func(k kind) bool { return k != missing })
	if t.header != nil && (unnamedData || slices.ContainsFunc(names[s.width:], func(name string) bool { return name != "" })) {
		return nil, lineError{t.header.line, fmt.Errorf("the header has %d cells and the rows have %d; check --delimiter and --decimal, or leave the line out with --skip", len(cells), s.width)}
	}
	return names[:s.width], nil
}

func (t *Table) chooseColumns(kinds []kind) (err error) {
	isUnnamed := func(name string) bool { return name == "" || strings.HasPrefix(name, "Unnamed: ") }
	reasons, firstNamed := make([]string, len(kinds)), slices.IndexFunc(t.names, func(name string) bool { return !isUnnamed(name) })
	t.roles = slices.Repeat([]int{ignored}, len(kinds))
	for c, k := range kinds {
		switch {
		case k == missing && isUnnamed(t.names[c]):
			reasons[c], t.roles[c] = "empty", blank
		case c < firstNamed:
			reasons[c] = "index"
		case k == word:
			reasons[c] = "text"
		}
		if t.nameFrom < 0 && reasons[c] != "" && t.roles[c] != blank {
			t.nameFrom = c
		}
	}
	chosen, notes, err := t.options.Choose(t.names, reasons)
	t.chosen, t.notes = chosen, append(t.notes, notes...)
	for place, c := range chosen {
		t.roles[c] = place
	}
	return err
}

func (t *Table) chooseNotation(s sample, top top) error {
	if t.options.Decimal != "" {
		t.notation = notation{point: map[string]byte{"point": '.', "comma": ','}[t.options.Decimal], grouped: true}
		return nil
	}
	var cells [][]byte
	for _, r := range top.data {
		for _, c := range t.chosen {
			if c < len(r.cells) {
				cells = append(cells, r.cells[c])
			}
		}
	}
	var sure bool
	if t.notation, sure = guessNotation(cells, s.delimiter); !sure {
		at := slices.IndexFunc(cells, func(cell []byte) bool { return bytes.ContainsAny(cell, ".,") })
		return fmt.Errorf("%q could have decimals or thousands; settle it with --decimal point or --decimal comma", cells[at])
	}
	// Pairs of whole numbers may be one column with decimal commas, if one name stands above them or a zero leads the second.
	oneName := len(top.titles) > 0 && !top.data[0].afterGap
	leadingZero := slices.ContainsFunc(top.data, func(r record) bool { return len(r.cells) == 2 && len(r.cells[1]) > 1 && r.cells[1][0] == '0' })
	if (oneName || leadingZero) && top.header == nil && t.options.Delimiter == "" && s.delimiter == ',' && s.width == 2 &&
		!slices.ContainsFunc(cells, func(cell []byte) bool { return !isWhole(cell) || bytes.ContainsAny(cell, ".eE") }) {
		return lineError{top.data[0].line, errors.New("this could be two columns, or one with a decimal comma; settle it with --delimiter comma or --decimal comma")}
	}
	return nil
}

// laterBody finds the data in a further file, which has the first one's header or none.
func (t *Table) laterBody(later *text.Text) (int, error) {
	s := t.sample(later, t.delimiter)
	if len(s.records) == 0 {
		return len(later.Head), nil
	}
	for _, r := range s.records[:min(len(s.records), 1+len(t.notes))] {
		if names := t.names[max(0, len(t.names)-len(r.cells)):]; slices.EqualFunc(r.cells, names, func(cell []byte, name string) bool { return string(cell) == name }) {
			return r.end, nil
		}
	}
	first := s.records[0]
	if first.count(numeric) == 0 && first.count(word) > 0 {
		return 0, later.Errorf(first.line, "the header differs from that of %s", t.Name())
	}
	return first.start, nil
}
