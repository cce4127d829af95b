// Package edges reads a graph's edge list as its adjacency matrix: an edge from u to v is entry (u, v).
// The nodes are those that appear, in natural order of their names.
package edges

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/format/text"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

const comments = "#%"

// Options say what the list means.
type Options struct {
	Weighted   *bool `json:"weighted,omitempty"`
	Undirected bool  `json:"undirected,omitempty"`
}

const (
	tail = `(?:source|src|from|from_?node(?:_?id)?|node_?1)`
	head = `(?:target|dst|dest|destination|to|to_?node(?:_?id)?|node_?2)`
	gap  = `["\s,;|]+`
	end  = `(?:["\s,;|]|$)`
)

var header = regexp.MustCompile(`(?i)^(?:((?:"")?[,;\t])|[#%\s]*)"?(?:` + tail + gap + head + `|(` + head + gap + tail + `))` + end)

// A line of two fields may be an edge, and nodes may be called from and to. It is never taken for a title.
var twoFields = regexp.MustCompile(`^\s*[^\s,;|]+[\s,;|]+[^\s,;|]+([\s,;|]+[-+.\deE]+)?\s*$`)

// layout is what a header says about the columns.
type layout struct {
	indexed   bool // pandas' row numbers come first
	backwards bool // the target precedes the source
}

// edge returns the fields of a record that describe its edge.
func (l layout) edge(fields [][]byte) [][]byte {
	for len(fields) > 0 && len(fields[len(fields)-1]) == 0 {
		fields = fields[:len(fields)-1]
	}
	if l.indexed && len(fields) > 0 {
		return fields[1:]
	}
	return fields
}

// findHeader looks for a line such as source,target among the comments and the first few others, which are then a title.
func findHeader(t *text.Text) (after int, l layout) {
	for lines, others := t.Lines(), 0; others < 4; {
		line, ok := lines.Next("")
		if !ok {
			break
		}
		isComment := bytes.ContainsAny(bytes.TrimSpace(line)[:1], comments)
		if match := header.FindSubmatch(line[:min(len(line), 200)]); match != nil && (others == 0 || !isComment) {
			return lines.Offset, layout{indexed: len(match[1]) > 0, backwards: len(match[2]) > 0}
		}
		if !isComment {
			if others++; twoFields.Match(line) {
				break
			}
		}
	}
	return 0, layout{}
}

// Matches reports whether a text has the header of an edge list.
func Matches(t *text.Text) bool {
	after, _ := findHeader(t)
	return after > 0
}

// List is an open edge list. It is a format.Reader.
type List struct {
	text                 *text.Text
	body                 text.Body
	fields               int
	weighted, undirected bool
	wantNames            bool
	layout
}

// Open finds the delimiter, unless one is given, and the number of fields. hasHeader may be nil.
func Open(t *text.Text, o Options, delimiter text.Delimiter, hasHeader *bool, wantNames bool) (*List, error) {
	l := &List{text: t, undirected: o.Undirected, weighted: o.Weighted != nil && *o.Weighted, wantNames: wantNames}
	skipHeader := func(t *text.Text) (offset int, found layout) {
		if hasHeader == nil || *hasHeader {
			offset, found = findHeader(t)
		}
		if lines := t.Lines(); offset == 0 && hasHeader != nil && *hasHeader {
			lines.Next(comments)
			offset = lines.Offset
		}
		return offset, found
	}
	l.body.Offset, l.layout = skipHeader(t)
	l.body.Later = func(later *text.Text) (int, error) {
		offset, found := skipHeader(later)
		if offset > 0 && found != l.layout {
			return 0, later.File.Errorf("the header differs from that of %s", l.Name())
		}
		return offset, nil
	}
	lines := t.Lines()
	line, ok := lines.Next(comments)
	for ok && lines.Offset <= l.body.Offset {
		line, ok = lines.Next(comments)
	}
	if !ok {
		return nil, t.File.Errorf("there is no data: the list has no edges")
	}
	first := append(bytes.Clone(line), '\n')
	for _, d := range []text.Delimiter{delimiter, '\t', ',', ';', '|', ' '} {
		if fields, _ := d.Record(first, 0, nil); d != 0 && l.fields < 2 && (delimiter == 0 || d == delimiter) {
			l.body.Delimiter, l.fields = d, len(l.edge(fields))
		}
	}
	switch {
	case l.fields < 2:
		return nil, t.Errorf(lines.Number, "an edge needs two nodes, and the line is %.60q", line)
	case l.fields > 2 && o.Weighted == nil:
		return nil, t.Errorf(lines.Number, "the third column could be a weight or something else, such as a time; settle it with --weighted or --unweighted")
	case l.fields == 2 && l.weighted:
		return nil, t.Errorf(lines.Number, "--weighted needs a third column")
	}
	return l, nil
}

func (l *List) Name() string { return l.text.File.Name }

var errNotNumbered = errors.New("a node is not a small whole number")

func (l *List) Read(ctx context.Context, s format.Share) (part format.Part, err error) {
	var nodes numbering = &byNumber{}
	entries, err := l.read(ctx, s, nodes)
	if err != nil {
		return part, err
	}
	count, names, err := nodes.renumber(ctx, s, entries, l.wantNames)
	if errors.Is(err, errNotNumbered) {
		nodes = &byName{}
		if entries, err = l.read(ctx, s, nodes); err == nil {
			count, names, err = nodes.renumber(ctx, s, entries, l.wantNames)
		}
	}
	if l.backwards {
		entries = entries.T()
	}
	if entries.Shape = []int{count, count}; err == nil && l.undirected {
		entries, err = entries.Mirrored(s.Threads, 1)
	}
	part = format.Part{Shape: entries.Shape, Entries: entries}
	part.Notes, part.Names = []string{fmt.Sprintf("read as the edges of a graph with %d nodes", count)}, [2][]string{names, names}
	return part, err
}

func (l *List) read(ctx context.Context, s format.Share, nodes numbering) (sparse.COO, error) {
	return l.text.Collect(ctx, s, l.body, 2, func(b text.Block) int { return b.Lines }, func(b []byte, out sparse.COO) (count int, fault *text.Fault) {
		var record [][]byte
		for at := 0; at < len(b) && !nodes.failed(); {
			start := at
			if first := b[text.SkipBlanks(b, at)]; first == '\n' || strings.IndexByte(comments, first) >= 0 {
				at = text.NextLine(b, at)
				continue
			}
			record, at = l.body.Delimiter.Record(b, at, record[:0])
			fields := l.edge(record)
			if len(fields) == 0 {
				continue
			}
			if len(fields) < 2 || len(fields[0]) == 0 || len(fields[1]) == 0 || len(fields) != l.fields && (l.fields == 2 || l.weighted) {
				return 0, text.Faultf(start, "expected two nodes, in %d fields as on the first line; found %.30q", l.fields, fields[:min(4, len(fields))])
			}
			if out.Values[count] = 1; l.weighted {
				var room [40]byte
				weight, end := text.Float(append(append(room[:0], fields[2]...), '\n'), 0, '.')
				if out.Values[count] = weight; end == 0 || end < len(fields[2]) || math.IsInf(weight, 0) {
					return 0, text.NotANumber(start, fields[2])
				}
			}
			out.Index[0][count], out.Index[1][count] = nodes.number(fields[0]), nodes.number(fields[1])
			count++
		}
		return count, nil
	})
}
