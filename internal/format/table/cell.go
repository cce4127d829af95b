package table

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/manyfold-go/manyfold/internal/format/text"
)

// notation is how a table writes its numbers.
type notation struct {
	point   byte
	grouped bool // thousands may be set apart, as in 1,234.5
}

var (
	missingSpellings = []string{"", "na", "n/a", "nan", "-nan", "+nan", "null", "none", "nil", "#n/a", "#na", "<na>", "\\n", "missing", "?", ".", "-", "--", "–", "—"}

	groupedDigits = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(?:(?:,\d{3})+(?:\.\d*)?|(?:\.\d{3})+(?:,\d*)?|(?:[ '’\x{a0}\x{202f}]\d{3})+(?:[.,]\d*)?)$`)
	// A decorated number is neither a number nor text to be left out: 12%, $1.50, (3.2), <0.01.
	decorated        = regexp.MustCompile(`^[-+−(<>≤≥~'\p{Sc}\s\x{a0}]*\d[\d.,'’\s\x{a0}\x{202f}]*[-)%*\p{Sc}\s\x{a0}]*$`)
	totals           = regexp.MustCompile(`(?i)^((grand |sub-?)?totals?|sum|summe|gesamt):?$`)
	spreadsheetError = regexp.MustCompile(`^#[A-Z/0]+[!?]$`)
	dotted           = regexp.MustCompile(`^\d+\.\d+\.\d+(\.\d+)?$`) // dates, versions and addresses
	infinite         = regexp.MustCompile(`(?i)^[-+]?(inf|infinity|∞)$`)
	complexes        = regexp.MustCompile(`^\(?[-+]?[\d.]+(e[-+]?\d+)?[-+][\d.]+(e[-+]?\d+)?[ij]\)?$`)
)

func isMissing(cell []byte) bool {
	return len(cell) < 8 && slices.ContainsFunc(missingSpellings, func(s string) bool { return strings.EqualFold(s, string(cell)) })
}

func isTotal(cell []byte) bool {
	return len(cell) >= 3 && len(cell) <= 13 && strings.IndexByte("tgs", cell[0]|0x20) >= 0 && totals.Match(cell)
}

// number parses a whole cell.
func (n notation) number(cell []byte) (value float64, ok bool) {
	var room [48]byte
	cell = bytes.TrimSpace(cell)
	if rest, minus := bytes.CutPrefix(cell, []byte("−")); minus {
		cell = append([]byte{'-'}, rest...)
	}
	line := append(append(room[:0], cell...), '\n')
	value, end := text.Float(line, 0, n.point)
	if end == len(cell) || end == 0 || !groupedDigits.Match(cell) {
		return value, end > 0 && end == len(cell)
	}
	separator := cell[bytes.IndexFunc(cell[1:], func(r rune) bool { return r < '0' || r > '9' })+1]
	if separator == n.point || (separator == '.' || separator == ',') && !n.grouped || bytes.Count(cell, []byte{'.' + ',' - n.point}) > 0 && separator != '.'+','-n.point {
		return 0, false
	}
	return n.number(slices.DeleteFunc(slices.Clone(cell), func(c byte) bool { return c-'0' >= 10 && c != n.point && c != '-' }))
}

func anyNumber(cell []byte) (value float64, ok bool) {
	if value, ok = (notation{'.', true}).number(cell); !ok {
		value, ok = notation{',', true}.number(cell)
	}
	return value, ok
}

type kind int

const (
	missing kind = iota
	numeric      // or meant to be
	word
)

// kindOf judges a cell in any notation, so that a column in the wrong one is an error and not text to be left out.
func kindOf(cell []byte) kind {
	if _, ok := anyNumber(cell); ok {
		return numeric
	}
	switch {
	case isMissing(cell):
		return missing
	case decorated.Match(cell) && !dotted.Match(cell), infinite.Match(cell), complexes.Match(cell):
		return numeric
	}
	return word
}

func isWhole(cell []byte) bool {
	value, ok := notation{point: '.'}.number(cell)
	return ok && value == math.Trunc(value)
}

// evidence is what a table's cells say about one of the two marks.
type evidence struct{ decimal, grouping, either int }

// weigh sorts the cells that hold a mark. Three digits after it could be decimals or thousands.
func weigh(cells [][]byte, mark byte) (e evidence) {
	for _, cell := range cells {
		if bytes.IndexByte(cell, mark) < 0 {
			continue
		}
		_, asDecimal := notation{mark, true}.number(cell)
		_, asGroup := notation{'.' + ',' - mark, true}.number(cell)
		switch {
		case asDecimal && asGroup:
			e.either++
		case asDecimal:
			e.decimal++
		case asGroup:
			e.grouping++
		}
	}
	return e
}

// guessNotation reports false where 1,234 or 1.234 could be meant either way.
func guessNotation(cells [][]byte, delimiter text.Delimiter) (notation, bool) {
	points, commas := weigh(cells, '.'), weigh(cells, ',')
	forPoint, forComma := points.decimal+commas.grouping, commas.decimal+points.grouping
	switch {
	case forComma > forPoint:
		return notation{',', points.decimal == 0 && points.either+points.grouping > 0}, true
	case forPoint > 0:
		return notation{'.', commas.decimal == 0 && commas.either+commas.grouping > 0}, true
	case commas.either > 0: // semicolons are there to leave the comma for decimals
		return notation{point: ','}, delimiter == ';' && points.either == 0
	case points.either > 0 && delimiter == ';': // those who write decimal commas write 987 and 1.234
		return notation{point: '.'}, !slices.ContainsFunc(cells, func(cell []byte) bool { return len(cell) <= 3 && isWhole(cell) })
	}
	return notation{point: '.'}, true
}
