package text

import (
	"context"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

// Entries describes lines that each hold some indices and then a value.
type Entries struct {
	Least    int   // the smallest index allowed
	Most     []int // the largest, for each index on a line
	Pattern  bool  // lines have no value, and stand for 1
	Comments string
}

// ReadEntries is a collective that parses this rank's share of the text after an offset. The indices are as written, and the shape is not set.
func (t *Text) ReadEntries(ctx context.Context, s format.Share, offset int, layout Entries) (sparse.COO, error) {
	return t.Collect(ctx, s, Body{Offset: offset}, len(layout.Most), func(b Block) int { return b.Lines }, layout.parse)
}

// Collect is Scan for parsers that turn a block into entries with the given number of indices. most bounds how many a block has.
func (t *Text) Collect(ctx context.Context, s format.Share, body Body, order int, most func(Block) int, parse func([]byte, sparse.COO) (int, *Fault)) (sparse.COO, error) {
	var store *sparse.Builder
	err := t.Scan(ctx, s, body, func() Plan {
		store = sparse.NewBuilder(s.Threads, t.File.Name, order)
		return func(b Block) (func() *Fault, error) {
			room, used, err := store.Reserve(most(b), b.Remaining)
			return func() (fault *Fault) {
				*used, fault = parse(b.Bytes, room)
				return fault
			}, err
		}
	})
	if err != nil {
		return sparse.COO{}, err
	}
	return store.Finish()
}

func (l Entries) parse(b []byte, out sparse.COO) (count int, fault *Fault) {
	for at := 0; at < len(b); {
		if b[at]-'0' >= 10 {
			if at = SkipBlanks(b, at); b[at] == '\n' || strings.IndexByte(l.Comments, b[at]) >= 0 {
				at = NextLine(b, at)
				continue
			}
		}
		for mode, most := range l.Most {
			index, end := Digits(b, at, 0)
			if uint(end-at-1) > 17 || !IsBlank(b[end]) || index > uint64(most) || index < uint64(l.Least) {
				if index, end, fault = l.unusualIndex(b, at, mode); fault != nil {
					return 0, fault
				}
			}
			if out.Index[mode][count], at = uint32(index), end+1; b[end] != ' ' || IsBlank(b[at]) {
				at = SkipBlanks(b, end)
			}
		}
		out.Values[count] = 1
		if !l.Pattern {
			value, end := Float(b, at, '.')
			if end == at || !IsBlank(b[end]) || math.IsInf(value, 0) {
				if value, end, fault = l.unusualValue(b, at); fault != nil {
					return 0, fault
				}
			}
			out.Values[count], at = value, SkipBlanks(b, end)
		}
		switch {
		case b[at] == '\n':
			at++
		case strings.IndexByte(l.Comments, b[at]) >= 0:
			at = NextLine(b, at)
		default:
			return 0, Faultf(at, "%.40q follows the %d numbers that a line should have", Word(b, at), l.fields())
		}
		count++
	}
	return count, nil
}

func (l Entries) fields() int {
	if l.Pattern {
		return len(l.Most)
	}
	return len(l.Most) + 1
}

// unusualIndex also takes whole numbers written as floats, as numpy.savetxt writes them.
func (l Entries) unusualIndex(b []byte, at, mode int) (index uint64, end int, fault *Fault) {
	value, end := Float(b, at, '.')
	switch {
	case b[at] == '\n':
		fault = l.badValue(b, at)
	case end == at || !IsBlank(b[end]) || value != math.Trunc(value):
		fault = Faultf(at, "%.40q is not a whole number, as an index must be", Word(b, at))
	case value < float64(l.Least) || value > float64(l.Most[mode]):
		fault = Faultf(at, "the index %.40s is outside %d to %d", Word(b, at), l.Least, l.Most[mode])
	}
	return uint64(value), end, fault
}

// Fortran leaves out the letter before an exponent of three digits.
var bareExponent = regexp.MustCompile(`^([-+]?\d*\.\d+)([-+]\d{3})$`)

// fortranFloat reads a word such as 0.25-102.
func fortranFloat(word []byte) (value float64, ok bool) {
	value, err := strconv.ParseFloat(string(bareExponent.ReplaceAll(word, []byte("${1}e$2"))), 64)
	return value, err == nil && bareExponent.Match(word)
}

func (l Entries) unusualValue(b []byte, at int) (value float64, end int, fault *Fault) {
	if value, ok := fortranFloat(Word(b, at)); ok {
		return value, at + len(Word(b, at)), nil
	}
	return 0, 0, l.badValue(b, at)
}

func (l Entries) badValue(b []byte, at int) *Fault {
	if b[at] == '\n' {
		return Faultf(at, "the line ends before the %d numbers that it should have", l.fields())
	}
	return NotANumber(at, Word(b, at))
}

// NotANumber words the fault of a word that stands where a finite number should.
func NotANumber(at int, word []byte) *Fault {
	switch value, _ := strconv.ParseFloat(string(word), 64); {
	case math.IsInf(value, 0):
		return Faultf(at, "the value %.40q is infinite; only finite numbers can be factored", word)
	case math.IsNaN(value):
		return Faultf(at, "the value is NaN; only finite numbers can be factored")
	}
	return Faultf(at, "%.40q is not a number", word)
}

// CheckCount compares the number of entries that a header gave with the number read.
func (t *Text) CheckCount(promised, found int) error {
	if promised != found {
		return t.File.Errorf("the header promises %d entries and the file has %d; it may be truncated", promised, found)
	}
	return nil
}
