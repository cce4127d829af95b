// Package libsvm reads LIBSVM and SVMlight files. The labels are not part of the matrix.
package libsvm

import (
	"bytes"
	"context"
	"math"
	"regexp"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/format/text"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

var firstLine = regexp.MustCompile(`^\s*[-+\d.,eE]+(\s+qid:\d+)?(\s+\d+:[-+\d.eE]+){2,}\s*(#|$)`)

// Matches reports whether a text begins with a label and several index:value pairs.
func Matches(t *text.Text) bool {
	line, _ := t.Lines().Next("#")
	return bytes.Contains(line, []byte{':'}) && firstLine.Match(line)
}

// Matrix is an open file. It is a format.Reader.
type Matrix struct {
	Text *text.Text
	Base text.IndexBase
}

func (m Matrix) Name() string { return m.Text.File.Name }

func (m Matrix) Read(ctx context.Context, s format.Share) (part format.Part, err error) {
	store := sparse.NewBuilder(s.Threads, m.Name(), 1)
	var blocks []*[]int
	err = m.Text.Scan(ctx, s, text.Body{}, func() text.Plan {
		return func(b text.Block) (func() *text.Fault, error) {
			room, used, err := store.Reserve(bytes.Count(b.Bytes, []byte{':'}), b.Remaining)
			lengths := new([]int)
			blocks = append(blocks, lengths)
			return func() (fault *text.Fault) {
				*used, fault = m.parse(b.Bytes, room, lengths)
				return fault
			}, err
		}
	})
	if err != nil {
		return part, err
	}
	entries, err := store.Finish()
	if err != nil {
		return part, err
	}
	shape, err := m.Base.Rebase(ctx, s, entries.Index)
	if err != nil {
		return part, err
	}
	part.Rows = &sparse.CSR{Cols: shape[0], Starts: []int{0}, Index: entries.Index[0], Values: dense.Float64s(entries.Values)}
	for _, lengths := range blocks {
		for _, length := range *lengths {
			part.Rows.Starts = append(part.Rows.Starts, part.Rows.Starts[part.Rows.Rows()]+length)
		}
	}
	return part, part.Place(ctx, s, part.Rows.Rows(), shape[0])
}

func (m Matrix) parse(b []byte, out sparse.COO, lengths *[]int) (count int, fault *text.Fault) {
	for at := 0; at < len(b); at = text.NextLine(b, at) {
		if at = text.SkipBlanks(b, at); b[at] == '\n' || b[at] == '#' {
			continue
		}
		if label := text.Word(b, at); bytes.IndexByte(label, ':') < 0 {
			if _, end := text.Float(b, at, '.'); end == at {
				return 0, text.Faultf(at, "%.40q is not a label", label)
			}
			at = text.SkipBlanks(b, at+len(label))
		}
		if bytes.HasPrefix(b[at:], []byte("qid:")) {
			at = text.SkipBlanks(b, at+len(text.Word(b, at)))
		}
		before := count
		for ; b[at] != '\n' && b[at] != '#'; count++ {
			index, colon := text.Digits(b, at, 0)
			if colon == at || b[colon] != ':' {
				return 0, text.Faultf(at, "%.40q is not of the form index:value", text.Word(b, at))
			}
			if colon-at > 18 || index >= sparse.MaxSide || int(index) < m.Base.Least() {
				return 0, text.Faultf(at, "the index %.40s is outside %d to %d", b[at:colon], m.Base.Least(), sparse.MaxSide-1)
			}
			value, end := text.Float(b, colon+1, '.')
			if end == colon+1 || !text.IsBlank(b[end]) && b[end] != '#' || math.IsInf(value, 0) {
				return 0, text.NotANumber(at, text.Word(b, colon+1))
			}
			out.Index[0][count], out.Values[count], at = uint32(index), value, text.SkipBlanks(b, end)
		}
		*lengths = append(*lengths, count-before)
	}
	return count, nil
}
