package format

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Columns is the user's choice among a table's columns, each by its name or else by its position from 1, or a range such as 2-5.
type Columns struct {
	Only    []string `json:"columns,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
}

// Choose returns the columns to use, in order. Unless told which, it takes those that hold numbers,
// and notes the others. leftOut gives the reason for each that does not, and is empty for those that do.
func (c Columns) Choose(names, leftOut []string) (chosen []int, notes []string, err error) {
	excluded, err := resolve(c.Exclude, names)
	if err == nil {
		chosen, err = resolve(c.Only, names)
	}
	if err != nil {
		return nil, nil, err
	}
	var omitted []string
	for column := 0; len(c.Only) == 0 && column < len(names); column++ {
		if leftOut[column] == "" {
			chosen = append(chosen, column)
		} else if !slices.Contains(excluded, column) {
			omitted = append(omitted, fmt.Sprintf("%s (%s)", ColumnLabel(names, column), leftOut[column]))
		}
	}
	if len(omitted) > 0 {
		notes = append(notes, "left out column "+Few(omitted))
	}
	if chosen = slices.DeleteFunc(chosen, func(column int) bool { return slices.Contains(excluded, column) }); len(chosen) == 0 {
		return nil, nil, fmt.Errorf("there is no data: no column of numbers remains%s; --format edges reads a list of edges", strings.Join(slices.Insert(notes, 0, ""), "; "))
	}
	return chosen, notes, nil
}

func resolve(wanted, names []string) (columns []int, err error) {
	seen := make([]bool, len(names))
	for _, word := range wanted {
		first := slices.Index(names, word) + 1
		last := first
		if first > 0 && slices.Contains(names[first:], word) {
			return nil, fmt.Errorf("several columns are called %q; choose by position", word)
		}
		if first == 0 {
			from, to, isRange := strings.Cut(word, "-")
			first, _ = strconv.Atoi(from)
			if last = first; isRange {
				last, _ = strconv.Atoi(to)
			}
		}
		if first < 1 || last < first || last > len(names) {
			labels := make([]string, len(names))
			for column := range labels {
				labels[column] = ColumnLabel(names, column)
			}
			return nil, fmt.Errorf("there is no column %q; there are %s", word, Few(labels))
		}
		for column := first - 1; column < last; column++ {
			if !seen[column] {
				columns, seen[column] = append(columns, column), true
			}
		}
	}
	return columns, nil
}

// ColumnLabel is how messages refer to a column.
func ColumnLabel(names []string, column int) string {
	if names[column] == "" {
		return strconv.Itoa(column + 1)
	}
	return fmt.Sprintf("%.40q", names[column])
}

// Few lists the first few words.
func Few(words []string) string {
	const shown = 12
	if len(words) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(words[:shown], ", "), len(words)-shown)
	}
	return strings.Join(words, ", ")
}

// MissingAdvice ends the message about a missing cell.
const MissingAdvice = "--missing drop leaves such rows out, and --missing mean fills in the column's mean"

// Natural orders names as people do: part-2 before part-10.
func Natural(a, b string) int {
	for x, y := a, b; ; {
		if x == "" || y == "" {
			return cmp.Or(len(x)-len(y), strings.Compare(a, b))
		}
		p, q := leadingRun(x), leadingRun(y)
		x, y = x[len(p):], y[len(q):]
		order := strings.Compare(p, q)
		if isDigit(p[0]) && isDigit(q[0]) {
			p, q = strings.TrimLeft(p, "0"), strings.TrimLeft(q, "0")
			order = cmp.Or(len(p)-len(q), strings.Compare(p, q))
		}
		if order != 0 {
			return order
		}
	}
}

func isDigit(c byte) bool { return c-'0' < 10 }

// leadingRun returns the digits that s begins with, or else its first byte.
func leadingRun(s string) string {
	end := 1
	for isDigit(s[0]) && end < len(s) && isDigit(s[end]) {
		end++
	}
	return s[:end]
}
