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

	headSize = 1 << 20
)

// Text is a file of lines, perhaps compressed or with a byte order mark.
type Text struct {
	File *file.File
	// Head is the start of the text as UTF-8, in whole lines. It is all of the text if Whole is set.
	Head  []byte
	Whole bool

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
	if t.Head, err = blocks.next(nil); err != nil && !errors.Is(err, io.EOF) {
		return nil, t.failure(err, 1)
	}
	t.Whole = blocks.ended && len(blocks.rest) == 0
	if bytes.IndexByte(t.Head, 0) >= 0 {
		return nil, f.Errorf("this is not text, nor a binary format that manyfold reads")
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
	s := &stream{raw: countingReader{Reader: bufio.NewReaderSize(t.File.Reader(0), 1<<18)}}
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
	s.Reader = reader
	switch {
	case begins("\xef\xbb\xbf"):
		s.skipped, _ = reader.Discard(3)
	case begins("\xff\xfe"), begins("\xfe\xff"):
		s.Reader, s.transformed = transform.NewReader(reader, unicode.BOMOverride(transform.Nop)), true
	}
	return s, nil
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
