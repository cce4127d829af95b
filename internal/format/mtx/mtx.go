// Package mtx reads Matrix Market files.
package mtx

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/format/text"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

const comments = "%#"

// Matches reports whether a text begins with the Matrix Market banner.
func Matches(t *text.Text) bool {
	line, _ := t.Lines().Next("")
	line = bytes.TrimSpace(line)
	return bytes.HasPrefix(line, []byte("%")) && bytes.HasPrefix(bytes.ToLower(bytes.TrimLeft(line, "% ")), []byte("matrixmarket"))
}

// Matrix is an open file. It is a format.Reader.
type Matrix struct {
	text           *text.Text
	array, pattern bool
	mirror         float64 // the factor from an entry to its transpose, or 0
	shape          []int
	count, body    int
}

var mirrors = map[string]float64{"general": 0, "symmetric": 1, "hermitian": 1, "skew-symmetric": -1}

// Open reads the banner and the size line.
func Open(t *text.Text) (*Matrix, error) {
	m, lines := &Matrix{text: t}, t.Lines()
	banner, _ := lines.Next("")
	words := strings.Fields(strings.ToLower(strings.TrimLeft(string(banner), "% \t")))
	if !Matches(t) || len(words) < 4 {
		return nil, t.Errorf(max(1, lines.Number), "expected a banner such as \"%%%%MatrixMarket matrix coordinate real general\"")
	}
	words = append(words, "general")
	mirror, known := mirrors[words[4]]
	m.array, m.pattern, m.mirror = words[2] == "array", words[3] == "pattern", mirror
	switch {
	case words[3] == "complex":
		return nil, t.Errorf(lines.Number, "the matrix is complex, and manyfold factors real data only")
	case words[1] != "matrix" || !m.array && words[2] != "coordinate" || !known || m.array && m.pattern ||
		!slices.Contains([]string{"real", "double", "integer", "unsigned-integer", "pattern"}, words[3]):
		return nil, t.Errorf(lines.Number, "%.80q is not a kind of Matrix Market matrix", strings.Join(words[1:5], " "))
	}
	return m, m.readSizes(lines)
}

func (m *Matrix) readSizes(lines *text.Lines) error {
	line, _ := lines.Next(comments)
	fields, want := strings.Fields(string(line)), 3
	if m.array {
		want = 2
	}
	sizes := make([]int, 3)
	for i, field := range fields[:min(3, len(fields))] {
		n, err := strconv.ParseUint(field, 10, 62)
		if sizes[i] = int(n); err != nil {
			want = -1
		}
	}
	m.shape, m.count, m.body = sizes[:2], sizes[2], lines.Offset
	switch {
	case len(fields) != want:
		return m.text.Errorf(lines.Number, "expected the numbers of rows, columns and, unless it is an array, entries; found %.60q", line)
	case slices.Max(m.shape) > sparse.MaxSide || m.array && float64(sizes[0])*float64(sizes[1]) > 1<<56:
		return m.text.Errorf(lines.Number, "the shape %v is past the limit of %d a side", m.shape, sparse.MaxSide)
	case m.mirror != 0 && sizes[0] != sizes[1]:
		return m.text.Errorf(lines.Number, "a symmetric matrix cannot be %d×%d", sizes[0], sizes[1])
	}
	return nil
}

func (m *Matrix) Name() string { return m.text.File.Name }

func (m *Matrix) Read(ctx context.Context, s format.Share) (format.Part, error) {
	read := m.readCoordinates
	if m.array {
		read = m.readArray
	}
	entries, err := read(ctx, s)
	if err == nil && m.mirror != 0 {
		entries, err = entries.Mirrored(s.Threads, m.mirror)
	}
	return format.Part{Shape: m.shape, Entries: entries, Full: m.array}, err
}

func (m *Matrix) readCoordinates(ctx context.Context, s format.Share) (sparse.COO, error) {
	entries, err := m.text.ReadEntries(ctx, s, m.body, text.Entries{Least: 1, Most: m.shape, Pattern: m.pattern, Comments: comments})
	if err != nil {
		return entries, err
	}
	entries.Shape = m.shape
	for _, index := range entries.Index {
		sparse.Shift(s.Threads.Team, index, -1)
	}
	_, total, err := s.Prefix(ctx, entries.Len())
	return entries, cmp.Or(err, m.text.CheckCount(m.count, total))
}

// readArray reads values column by column; a symmetric array has its lower triangle only.
func (m *Matrix) readArray(ctx context.Context, s format.Share) (sparse.COO, error) {
	values, before, total, err := m.text.ReadValues(ctx, s, m.body, comments)
	if err != nil {
		return sparse.COO{}, err
	}
	rows, want := m.shape[0], m.shape[0]*m.shape[1]
	firstRow := func(int) int { return 0 }
	if m.mirror != 0 {
		want = rows * (rows + int(m.mirror)) / 2
		firstRow = func(col int) int { return col + (1-int(m.mirror))/2 }
	}
	if err := m.text.CheckCount(want, total); err != nil {
		return sparse.COO{}, err
	}
	entries := sparse.COO{Shape: m.shape, Index: [][]uint32{make([]uint32, len(values)), make([]uint32, len(values))}, Values: values}
	row, col := firstRow(0)+before, 0
	for e := range values {
		for row >= rows {
			col++
			row += firstRow(col) - rows
		}
		entries.Index[0][e], entries.Index[1][e] = uint32(row), uint32(col)
		row++
	}
	return entries, nil
}
