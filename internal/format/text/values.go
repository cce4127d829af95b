package text

import (
	"bytes"
	"context"
	"math"
	"strings"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

// ReadValues parses this rank's share of a list of numbers with any spacing. It is a collective.
// It also returns how many numbers come before this rank's, and how many there are in all.
func (t *Text) ReadValues(ctx context.Context, s format.Share, offset int, comments string) (values []float64, before, total int, err error) {
	var store sparse.Builder
	err = t.Scan(s, offset, func(b Block) func() *Fault {
		room, used := store.Reserve(0, countWords(b.Bytes), b.Remaining)
		return func() (fault *Fault) {
			*used, fault = parseValues(b.Bytes, room.Values, comments)
			return fault
		}
	})
	if err := s.Agree(ctx, err); err != nil {
		return nil, 0, 0, err
	}
	values = store.Finish(0).Values
	counts, err := collectives.Collect(ctx, s.Comm, []int{len(values)})
	for rank, count := range counts {
		if total += count[0]; rank < s.Comm.Rank() {
			before = total
		}
	}
	return values, before, total, err
}

// countWords is an upper bound that is exact for one number a line.
func countWords(b []byte) int {
	return bytes.Count(b, newline) + bytes.Count(b, []byte{' '}) + bytes.Count(b, []byte{'\t'})
}

func parseValues(b []byte, out []float64, comments string) (count int, fault *Fault) {
	for at := 0; at < len(b); {
		if at = SkipBlanks(b, at); b[at] == '\n' {
			at++
			continue
		}
		value, end := Float(b, at, '.')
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
