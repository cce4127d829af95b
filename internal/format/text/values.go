package text

import (
	"bytes"
	"context"
	"math"
	"strings"

	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

// ReadValues parses this rank's share of a list of numbers with any spacing. It is a collective.
// It also returns how many numbers come before this rank's, and how many there are in all.
func (t *Text) ReadValues(ctx context.Context, s format.Share, offset int, comments string) (values []float64, before, total int, err error) {
	found, err := t.Collect(ctx, s, Body{Offset: offset}, 0, countWords, func(b []byte, room sparse.COO) (int, *Fault) {
		return parseValues(b, room.Values, comments)
	})
	if err == nil {
		before, total, err = s.Prefix(ctx, found.Len())
	}
	return found.Values, before, total, err
}

// countWords is an upper bound that is exact for one number a line.
func countWords(b Block) int {
	return b.Lines + bytes.Count(b.Bytes, []byte{' '}) + bytes.Count(b.Bytes, []byte{'\t'})
}

func parseValues(b []byte, out []float64, comments string) (count int, fault *Fault) {
	for at := 0; at < len(b); {
		if at = SkipBlanks(b, at); b[at] == '\n' {
			at++
			continue
		}
		value, end := Float(b, at, '.')
		if !IsBlank(b[end]) {
			if fortran, ok := fortranFloat(Word(b, at)); ok {
				value, end = fortran, at+len(Word(b, at))
			}
		}
		switch {
		case end > at && IsBlank(b[end]) && !math.IsInf(value, 0) && count < len(out):
			out[count], at = value, end
			count++
		case strings.IndexByte(comments, b[at]) >= 0:
			at = NextLine(b, at)
		default:
			return 0, NotANumber(at, Word(b, at))
		}
	}
	return count, nil
}
