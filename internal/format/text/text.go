// Package text cuts a text file into blocks of whole lines for ranks and threads to parse, and reads numbers fast.
package text

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/file"
)

const (
	// MaxLine is the longest line that is read, in bytes.
	MaxLine = 64 << 20
	// Compressed text may expand maxExpansion times beyond its first freeExpansion bytes.
	maxExpansion, freeExpansion = 1100, 64 << 20
	maxZstdWindow               = 128 << 20

	// The head has this many bytes, and more if it takes them to reach this many lines.
	headSize, headLines = 1 << 20, 8
)

// Text is a file of lines, perhaps compressed or with a byte order mark.
type Text struct {
	File *file.File
	// Others are further files whose lines follow.
	Others []*file.File
	// Head is the start of the text as UTF-8, in whole lines.
	Head []byte

	seekable bool // offsets in the text are offsets in the file, apart from skip
	skip     int
}

// Open reads the head of a file.
func Open(f *file.File) (*Text, error) {
	t := &Text{File: f}
	s, err := t.stream()
	if err != nil {
		return nil, err
	}
	t.seekable, t.skip = !s.transformed, s.skipped
	blocks := lineBlocks{reader: s, size: headSize}
	if t.seekable {
		blocks.size = min(headSize, f.Size+1)
	}
	for lines := 0; err == nil && (lines < 3 || lines < headLines && len(t.Head) < MaxLine/2); lines = bytes.Count(t.Head, newline) {
		var block []byte
		if block, err = blocks.next(nil); err != nil && !errors.Is(err, io.EOF) {
			return nil, t.failure(err, lines+1)
		}
		t.Head = append(t.Head, block...)
	}
	if bytes.IndexByte(t.Head, 0) >= 0 {
		return nil, f.Errorf("this is not text in UTF-8 or with a byte order mark, nor a binary format that manyfold reads")
	}
	return t, nil
}

// stream is the decoded text from its start.
type stream struct {
	io.Reader
	raw         countingReader
	decoded     int
	transformed bool
	skipped     int
}

type countingReader struct {
	io.Reader
	count int
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count += n
	return n, err
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if s.decoded += n; s.decoded > freeExpansion+maxExpansion*s.raw.count {
		return n, fmt.Errorf("the text expands more than the limit of %d times; if it is genuine, decompress it first", maxExpansion)
	}
	return n, err
}

func (t *Text) stream() (*stream, error) {
	s := &stream{raw: countingReader{Reader: bufio.NewReaderSize(t.File.Reader(0), min(t.File.Size, 1<<18))}}
	reader, err := bufio.NewReader(&s.raw), error(nil)
	begins := func(magic string) bool {
		start, _ := reader.Peek(len(magic)) // a failed read comes up again in the next one
		return string(start) == magic
	}
	var plain io.Reader = reader
	switch {
	case begins("\x1f\x8b"):
		plain, err = gzip.NewReader(reader)
	case begins("\x28\xb5\x2f\xfd"):
		plain, err = zstd.NewReader(reader, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	}
	if err != nil {
		return nil, t.failure(err, 1)
	}
	s.transformed, reader = plain != io.Reader(reader), bufio.NewReader(plain)
	switch {
	case begins("\xef\xbb\xbf"):
		s.skipped, _ = reader.Discard(3)
	case begins("\xff\xfe"), begins("\xfe\xff"):
		reader, s.transformed = bufio.NewReader(transform.NewReader(reader, unicode.BOMOverride(transform.Nop))), true
	}
	start, _ := reader.Peek(reader.Size())
	if s.Reader = reader; !bytes.Contains(start, newline) && bytes.ContainsRune(start[:max(0, len(start)-1)], '\r') {
		s.Reader, s.transformed = returnsAsLineFeeds{reader}, true
	}
	return s, nil
}

// returnsAsLineFeeds reads the line ends of a spreadsheet's "Macintosh" format.
type returnsAsLineFeeds struct{ io.Reader }

func (r returnsAsLineFeeds) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte{'\r'}, newline))
	return n, err
}

func (t *Text) failure(err error, line int) error {
	if fault.IsInput(err) {
		return err
	}
	return t.File.Errorf("cannot read on from line %d: %w", line, err)
}

// Errorf returns an input error that names the file and a line.
func (t *Text) Errorf(line int, format string, args ...any) error {
	return t.File.Errorf("line %d: %w", line, fmt.Errorf(format, args...))
}

// Lines walks the head of a text.
type Lines struct {
	text   *Text
	Number int // of the line last returned
	Offset int // just past it
}

// Lines starts at the first line.
func (t *Text) Lines() *Lines { return &Lines{text: t} }

// Next returns the next line that is not blank and does not begin with one of the comment characters.
func (l *Lines) Next(comments string) (line []byte, ok bool) {
	for line := range bytes.Lines(l.text.Head[l.Offset:]) {
		l.Number, l.Offset = l.Number+1, l.Offset+len(line)
		if trimmed := bytes.TrimSpace(line); len(trimmed) > 0 && !bytes.ContainsAny(trimmed[:1], comments) {
			return bytes.TrimRight(line, "\r\n"), true
		}
	}
	return nil, false
}
