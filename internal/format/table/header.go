package table

import (
	"bytes"
	"errors"
	"fmt"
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
	if t.data = rest; isHeader {
		t.header, t.data = &first, rest[1:]
	}
	return t, nil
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

// isShortHeader recognizes R's header, which has no cell above the row names.
func (s sample) isShortHeader(r, next record) bool {
	return len(r.cells) == s.width-1 && r.count(numeric) == 0 && !next.afterGap && len(next.cells) == s.width &&
		(next.kinds[0] == word || s.countsUp(next) && (s.delimiter != ',' || s.width > 2))
}

func (s sample) countsUp(from record) bool {
	i := 0
	for _, r := range s.records {
		if r.line >= from.line {
			if i++; string(r.cells[0]) != strconv.Itoa(i) {
				return false
			}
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

// labels returns a row's whole numbers above the columns of numbers, if it has nothing
// else there, and whether those columns hold only whole numbers too. It skips an empty first cell.
func (r record) labels(below []record, kinds []kind) (labels []int, whole bool) {
	whole = true
	for c, cell := range r.cells {
		if kinds[c] != numeric || c == 0 && len(cell) == 0 {
			continue
		}
		label, err := strconv.Atoi(string(cell))
		if err != nil {
			return nil, false
		}
		labels = append(labels, label)
		whole = whole && !slices.ContainsFunc(below, func(r record) bool {
			return c < len(r.cells) && r.kinds[c] == numeric && bytes.ContainsAny(r.cells[c], ".,eE")
		})
	}
	return labels, whole
}

func (s sample) isHeaderOfNumbers(first record, below []record, kinds []kind) (bool, error) {
	labels, whole := first.labels(below, kinds)
	unnamed := len(first.cells[0]) == 0
	step, even := evenStep(labels)
	switch fromZero := even && labels[0] == 0 && step == 1; {
	case fromZero && (unnamed || !whole && len(labels) > 1):
		return true, nil
	case fromZero:
		return false, errors.New("this row could be pandas' column numbers or data; " + settleHeader)
	case even && len(labels) > 1 && labels[0] >= 1800 && labels[len(labels)-1] <= 2200 && step <= 25:
		return false, errors.New("this row could be years that name the columns, or data; " + settleHeader)
	case even && len(labels) > 2 && !whole:
		return false, fmt.Errorf("this row, %d, %d, …, could name the columns or be data; %s", labels[0], labels[1], settleHeader)
	case unnamed && kinds[0] == word:
		return false, errors.New("this row has no name, so it could be a header of numbers or data; " + settleHeader)
	}
	return false, nil
}

// evenStep reports whether numbers rise in equal steps.
func evenStep(numbers []int) (step int, even bool) {
	if step = 1; len(numbers) > 1 {
		step = numbers[1] - numbers[0]
	}
	for i, n := range numbers {
		if n != numbers[0]+i*step {
			return 0, false
		}
	}
	return step, step > 0 && len(numbers) > 0
}
