package table

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// top is what stands above a table's data.
type top struct {
	titles []record
	header *record
	data   []record
}

// lineError is a complaint about a line of the sample.
type lineError struct {
	line int
	error
}

const settleHeader = "settle it with --header or --no-header"

// findTop tells titles, header and data apart. told is the user's word on whether there is a header.
func (s sample) findTop(told *bool) (t top, err error) {
	full := slices.DeleteFunc(slices.Clone(s.records), func(r record) bool { return len(r.cells) != s.width })
	kinds := columnKinds(full[min(len(full)/2, 3):], s.width)
	rest := s.records
	for ; len(rest) > 1 && s.isTitle(rest[0], rest[1], kinds); rest = rest[1:] {
		t.titles = append(t.titles, rest[0])
	}
	var isHeader bool
	first := rest[0]
	if told != nil {
		isHeader = *told
	} else if isHeader, err = s.isHeader(first, rest[1:], kinds); err != nil {
		return t, lineError{first.line, err}
	}
	switch last := len(t.titles) - 1; {
	case !isHeader:
		t.data = rest
	case told != nil && last >= 0 && !first.afterGap && first.count(word) == 0: // what passed for a title is the header
		t.header, t.data, t.titles = &t.titles[last], rest, t.titles[:last]
	default:
		t.header, t.data = &first, rest[1:]
	}
	if t.header != nil && len(t.data) > 1 && isSecondHeader(*t.header, t.data[0], t.data[1:], kinds) {
		return t, lineError{t.data[0].line, fmt.Errorf("this row looks like a second header; --skip %d makes it the only one, and --skip %d --no-header leaves both out", t.data[0].line-1, t.data[0].line)}
	}
	return t, nil
}

// isSecondHeader recognizes a row of units, or the lower level of pandas' columns.
func isSecondHeader(header, r record, below []record, kinds []kind) bool {
	if words, numbers := r.tally(kinds); len(r.cells) == len(kinds) && words > 1 && numbers == 0 {
		return true
	}
	names := slices.DeleteFunc(slices.Clone(header.cells), func(cell []byte) bool { return len(cell) == 0 })
	repeats := len(slices.CompactFunc(slices.Clone(names), bytes.Equal)) < len(names)
	l := r.labels(below, kinds)
	return (repeats || len(header.cells[0]) == 0 && len(r.cells[0]) == 0 && kinds[0] != missing) && l.whole && l.overFractions
}

// tally counts a record's words and numbers in the columns that hold numbers.
func (r record) tally(kinds []kind) (words, numbers int) {
	for c, k := range r.kinds {
		if len(r.kinds) == len(kinds) && kinds[c] == word {
			continue
		}
		switch k {
		case word:
			words++
		case numeric:
			numbers++
		case missing:
		}
	}
	return words, numbers
}

// isTitle holds for a record with words that is sparser than the table, or stands apart above its header.
func (s sample) isTitle(r, next record, kinds []kind) bool {
	words, numbers := r.tally(kinds)
	nextWords, nextNumbers := next.tally(kinds)
	aboveWords := nextWords > nextNumbers || len(next.cells) != s.width && nextWords > 0
	switch {
	case r.count(word) == 0 || len(r.cells) == s.width && numbers > words:
		return false
	case aboveWords:
		return len(r.cells) != s.width || r.filled() < next.filled() || next.afterGap || len(next.cells) != s.width
	case len(r.cells) == s.width:
		return r.filled() == 1 && len(r.cells[0]) > 0 && s.width > 2 && words == 1
	}
	return !s.isShortHeader(r, next) && (r.filled() == 1 || next.afterGap || s.delimiter == ' ')
}

// isShortHeader recognizes the headers of R and of pandas' aligned text, which have no cell above the row names.
func (s sample) isShortHeader(r, next record) bool {
	return len(r.cells) == s.width-1 && r.count(numeric) == 0 && !next.afterGap && len(next.cells) == s.width &&
		(next.kinds[0] == word || r.quoted || r.indented && s.delimiter == ' ' && isWhole(next.cells[0]) || s.countsUp(next) && (s.delimiter != ',' || s.width > 2))
}

// countsUp reports whether the first column numbers the records from this one on, from 0 or 1.
func (s sample) countsUp(from record) bool {
	next := slices.Index([]string{"0", "1"}, string(from.cells[0]))
	for _, r := range s.records {
		if r.line >= from.line {
			if next < 0 || string(r.cells[0]) != strconv.Itoa(next) {
				return false
			}
			next++
		}
	}
	return true
}

func (s sample) isHeader(first record, below []record, kinds []kind) (bool, error) {
	words, numbers := first.tally(kinds)
	switch {
	case words > numbers, !slices.Contains(kinds, numeric) && words > 0:
		return true, nil
	case words > 0:
		return false, errors.New("this row mixes words and numbers above columns of numbers, so it could be a header or hold a stray word; " + settleHeader)
	case len(below) == 0 || len(first.cells) != s.width:
		return false, nil
	}
	return s.isHeaderOfNumbers(first, below, kinds)
}

// labels is a row's numbers above the columns of numbers, seen as their possible names.
type labels struct {
	values        []float64 // empty unless every such cell holds one
	whole         bool
	overWhole     bool // no column below has a fraction
	overFractions bool // every column below has mostly fractions
	farOff        bool // each lies far outside its column
}

// labels skips an empty first cell.
func (r record) labels(below []record, kinds []kind) labels {
	l := labels{whole: true, overWhole: true, overFractions: true, farOff: len(below) > 1}
	for c, cell := range r.cells[:min(len(r.cells), len(kinds))] {
		if kinds[c] != numeric || c == 0 && len(cell) == 0 {
			continue
		}
		label, ok := anyNumber(cell)
		if !ok {
			return labels{}
		}
		least, most, fractions := math.Inf(1), math.Inf(-1), 0
		for _, r := range below {
			if value, ok := anyNumber(r.cells[min(c, len(r.cells)-1)]); ok && c < len(r.cells) {
				if least, most = min(least, value), max(most, value); bytes.ContainsAny(r.cells[c], ".,eE") {
					fractions++
				}
			}
		}
		l.values, l.whole = append(l.values, label), l.whole && !bytes.ContainsAny(cell, ".,eE")
		l.overWhole, l.overFractions = l.overWhole && fractions == 0, l.overFractions && 2*fractions > len(below)
		l.farOff = l.farOff && most > least && max(least-label, label-most) > 10*(most-least)
	}
	return l
}

// step returns by how much the values rise each time, NaN if that varies, and 0 if they do not always rise.
func (l labels) step() float64 {
	step := float64(min(1, len(l.values)))
	for i := 1; i < len(l.values); i++ {
		switch rise := l.values[i] - l.values[i-1]; {
		case rise <= 0:
			return 0
		case i == 1:
			step = rise
		case rise != step:
			step = math.NaN()
		}
	}
	return step
}

func (s sample) isHeaderOfNumbers(first record, below []record, kinds []kind) (bool, error) {
	l, unnamed := first.labels(below, kinds), len(first.cells[0]) == 0
	step, several := l.step(), len(l.values) > 1
	switch fromZero := l.whole && step == 1 && l.values[0] == 0; {
	case unnamed && (fromZero || len(l.values) > 0 && s.countsUp(below[0]) && (len(below) > 1 || step != 0)), fromZero && several && !l.overWhole:
		return true, nil
	case fromZero:
		return false, errors.New("this row could be pandas' column numbers or data; " + settleHeader)
	case unnamed && kinds[0] == word:
		return false, errors.New("this row has no name, so it could be a header of numbers or data; " + settleHeader)
	case several && step != 0 && l.looksLikeAScale(step, unnamed && kinds[0] != missing):
		return false, fmt.Errorf("this row, %g, %g, …, could be data, or years or the like that name the columns; %s", l.values[0], l.values[1], settleHeader)
	}
	return false, nil
}

// looksLikeAScale judges rising values.
func (l labels) looksLikeAScale(step float64, besideEmptyCorner bool) bool {
	years := step <= 25 && l.values[0] >= 1800 && l.values[len(l.values)-1] <= 2200
	return besideEmptyCorner || l.farOff || l.whole && (years || l.overFractions || step > 0 && len(l.values) > 2 && !l.overWhole)
}
