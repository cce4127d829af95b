package table

import (
	"bytes"
	"slices"

	"github.com/manyfold-go/manyfold/internal/format/text"
)

// The layout is judged from the first sampleCells cells, and at least sampleRecords records, within the text's head.
const sampleCells, sampleRecords = 6000, 12

// record is a row of the sample that is not empty.
type record struct {
	cells      [][]byte
	kinds      []kind
	line       int
	start, end int
	afterGap   bool
	quoted     bool // every cell is
	indented   bool
}

// sample is the start of a table, split by one delimiter.
type sample struct {
	delimiter text.Delimiter
	records   []record
	width     int    // of most records
	comment   []byte // the last one before the first record
}

// isComment tells a comment from a row that begins with #N/A, a colour or a rank. cells are the line's, were it a row.
func isComment(line []byte, cells [][]byte) bool {
	at := text.SkipBlanks(line, 0)
	if line[at] != '#' || isMissing(cells[0]) || spreadsheetError.Match(cells[0]) {
		return false
	}
	return text.IsBlank(line[at+1]) || !slices.ContainsFunc(cells[1:], func(cell []byte) bool { return kindOf(cell) == numeric })
}

func takeSample(head []byte, offset int, d text.Delimiter) sample {
	s, widths, cells, gap := sample{delimiter: d}, map[int]int{}, 0, false
	line := bytes.Count(head[:offset], []byte{'\n'}) + 1
	for at := offset; at < len(head) && (cells < sampleCells || len(s.records) < sampleRecords); {
		r := record{line: line, start: at, afterGap: gap}
		r.cells, r.end = d.Record(head, at, nil)
		comment := isComment(head[at:], r.cells)
		if comment {
			if r.end = text.NextLine(head, at); len(s.records) == 0 {
				s.comment = head[text.SkipBlanks(head, at)+1 : r.end]
			}
		}
		line, at = line+bytes.Count(head[at:r.end], []byte{'\n'}), r.end
		if gap = comment || r.filled() == 0; gap {
			continue
		}
		for _, cell := range r.cells {
			r.kinds = append(r.kinds, kindOf(cell))
		}
		r.quoted, r.indented = bytes.Count(head[r.start:r.end], []byte{'"'}) >= 2*r.filled(), head[r.start] == ' '
		s.records, cells = append(s.records, r), cells+len(r.cells)
		if widths[len(r.cells)] += 1 + 3*min(1, r.count(numeric)); widths[len(r.cells)] >= widths[s.width] {
			s.width = len(r.cells)
		}
	}
	if len(s.records) > 1 && s.records[0].quoted && !s.records[1].quoted && !bytes.Contains(bytes.Join(s.records[0].cells, nil), []byte{','}) { // as R writes names that are numbers
		for c, cell := range s.records[0].cells {
			if len(cell) > 0 {
				s.records[0].kinds[c] = word
			}
		}
	}
	return s
}

func (r record) filled() (count int) {
	for _, cell := range r.cells {
		count += min(1, len(cell))
	}
	return count
}

func (r record) count(k kind) (count int) {
	for _, have := range r.kinds {
		if have == k {
			count++
		}
	}
	return count
}

// numbers counts the cells that are plainly numbers in records of the usual width, and the cells of those records that are not.
func (s sample) numbers() (plain, other int) {
	for i, r := range s.records {
		for c := 0; len(r.cells) == s.width && c < s.width; c++ {
			_, point := notation{point: '.'}.number(r.cells[c])
			_, comma := notation{point: ','}.number(r.cells[c])
			if point || comma {
				plain++
			} else if r.kinds[c] != missing && i > 0 {
				other++
			}
		}
	}
	return plain, other
}

// numericRecords counts the records of the usual width that hold a number.
func (s sample) numericRecords() (count int) {
	for _, r := range s.records {
		if len(r.cells) == s.width && r.count(numeric) > 0 {
			count++
		}
	}
	return count
}

// allNumbers reports whether the records below the first hold nothing but numbers.
func (s sample) allNumbers() bool {
	plain, other := s.numbers()
	return plain > 0 && other == 0 && len(s.records[len(s.records)-1].cells) == s.width
}

// yieldsTo reports whether another delimiter is the one that the header uses.
func (s sample) yieldsTo(other sample) bool {
	hasHeader := func(s sample) bool {
		return slices.ContainsFunc(s.records[:min(5, len(s.records))], func(r record) bool { return len(r.cells) == s.width && r.count(numeric) == 0 })
	}
	return hasHeader(other) && !hasHeader(s) && !s.allNumbers()
}

// guessDelimiter takes the first that cuts most records into several cells with
// numbers among them. Tabs and semicolons come first, as they are seldom there for any other reason.
func guessDelimiter(head []byte, offset int, decimalComma bool) sample {
	var candidates []sample
	most := 0
	for _, d := range []text.Delimiter{'\t', ';', '|', ','} {
		if bytes.IndexByte(head[offset:], byte(d)) < 0 || d == ',' && decimalComma && bytes.IndexByte(head, '"') < 0 {
			continue
		}
		if s := takeSample(head, offset, d); s.width > 1 {
			candidates, most = append(candidates, s), max(most, s.numericRecords())
		}
	}
	candidates = slices.DeleteFunc(candidates, func(s sample) bool { return 3*s.numericRecords() < 2*most })
	for i, s := range candidates {
		if slices.ContainsFunc(candidates[i+1:], s.yieldsTo) {
			continue
		}
		if plain, other := s.numbers(); s.delimiter == ',' && other > 0 || plain == 0 { // 1,5 2,5 or a mixture of tabs and spaces
			if spaced := takeSample(head, offset, ' '); spaced.width > 1 && spaced.allNumbers() {
				return spaced
			}
		}
		return s
	}
	return takeSample(head, offset, ' ')
}

// columnKinds returns numeric for a column in which words do not outnumber numbers, and missing for an empty one.
func columnKinds(records []record, width int) []kind {
	kinds := make([]kind, width)
	for c := range kinds {
		var counts [3]int
		for _, r := range records {
			if len(r.cells) > c && len(r.cells[c]) > 0 {
				counts[r.kinds[c]]++
			}
		}
		switch {
		case counts[word] > counts[numeric]:
			kinds[c] = word
		case counts[numeric]+counts[missing] > 0:
			kinds[c] = numeric
		}
	}
	return kinds
}
