package text

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/manyfold-go/manyfold/internal/format"
)

// blockSize is a variable so that tests can put block ends everywhere.
var blockSize = 256 << 10

var (
	newline     = []byte{'\n'}
	errLongLine = fmt.Errorf("a line is longer than the limit of %d MiB", MaxLine>>20)
)

// lineBlocks cuts a stream at line ends.
type lineBlocks struct {
	reader io.Reader
	size   int
	rest   []byte
	ended  bool
}

// next returns at least one line in the buffer, each with a line feed at its end, or io.EOF.
func (b *lineBlocks) next(buffer []byte) ([]byte, error) {
	block := append(buffer[:0], b.rest...)
	b.rest = b.rest[:0]
	for !b.ended {
		have := len(block)
		if have > MaxLine {
			return nil, errLongLine
		}
		room := max(b.size, have)
		block = slices.Grow(block, room+1)[:have+room]
		n, err := fill(b.reader, block[have:])
		if block, b.ended = block[:have+n], errors.Is(err, io.EOF); err != nil && !b.ended {
			return nil, err
		}
		if end := bytes.LastIndexByte(block, '\n') + 1; end > 0 && !b.ended {
			b.rest = append(b.rest, block[end:]...)
			return block[:end], nil
		}
	}
	if len(block) == 0 {
		return nil, io.EOF
	}
	if block[len(block)-1] != '\n' {
		block = append(block, '\n')
	}
	return block, nil
}

// fill is io.ReadFull, except that a decompressor's io.ErrUnexpectedEOF stays apart from a clean end.
func fill(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.Read(p[n:])
		n += more
	}
	return n, err
}

// Block is whole lines, each ending in a line feed.
type Block struct {
	Bytes []byte
	Lines int
	// Remaining estimates how many blocks of this size, this one included, are left for this rank.
	Remaining float64
}

// Fault is a parser's complaint about the line that holds an offset in its block.
type Fault struct {
	At  int
	Err error
}

// Faultf formats a Fault.
func Faultf(at int, format string, args ...any) *Fault {
	return &Fault{at, fmt.Errorf(format, args...)}
}

// Plan is called for each of a rank's blocks in order, one at a time. What it returns runs alongside other blocks' parsers.
type Plan func(Block) (parse func() *Fault)

// Scan parses this rank's share of the text after an offset in the head, and returns the earliest fault.
func (t *Text) Scan(s format.Share, offset int, plan Plan) error {
	part, err := t.part(s, offset)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	var first *Fault
	lines, firstLine := 0, 0
	take := func(buffer []byte) (block []byte, linesBefore int, parse func() *Fault) {
		mu.Lock()
		defer mu.Unlock()
		if first != nil || err != nil {
			return nil, 0, nil
		}
		var remaining float64
		if block, remaining, err = part.next(buffer); err != nil {
			return nil, 0, nil
		}
		linesBefore = lines
		lines += bytes.Count(block, newline)
		return block, linesBefore, plan(Block{block, lines - linesBefore, remaining})
	}
	s.Threads.Run(s.Threads.Size(), func(int) {
		for block, before, parse := take(nil); parse != nil; block, before, parse = take(block) {
			if fault := parse(); fault != nil {
				mu.Lock()
				if line := before + bytes.Count(block[:fault.At], newline) + 1; first == nil || line < firstLine {
					first, firstLine = fault, line
				}
				mu.Unlock()
			}
		}
	})
	switch {
	case first != nil:
		return t.Errorf(part.linesBefore()+firstLine, "%w", first.Err)
	case !errors.Is(err, io.EOF):
		return t.failure(err, part.linesBefore()+lines+1)
	}
	return nil
}

// part is one rank's lines.
type part struct {
	next        func(buffer []byte) (block []byte, remaining float64, err error)
	linesBefore func() int
}

func (t *Text) part(s format.Share, offset int) (part, error) {
	offset = min(offset, len(t.Head))
	if !t.seekable {
		return t.streamedPart(s, offset)
	}
	start := min(t.skip+offset, t.File.Size)
	lo, hi := s.Range(t.File.Size - start)
	lo, err := t.lineStart(start, start+lo)
	if err != nil {
		return part{}, err
	}
	if hi, err = t.lineStart(start, start+hi); err != nil {
		return part{}, err
	}
	blocks := lineBlocks{reader: t.File.Section("", lo, hi-lo).Reader(0), size: blockSize}
	left := hi - lo
	return part{
		next: func(buffer []byte) ([]byte, float64, error) {
			block, err := blocks.next(buffer)
			if errors.Is(err, io.EOF) && left > 0 {
				err = errors.New("the file shrank while it was being read")
			}
			left -= len(block)
			return block, float64(left)/float64(len(block)) + 1, err
		},
		linesBefore: func() int { return t.linesBefore(lo) },
	}, nil
}

// lineStart returns the first offset from at on that begins a line.
func (t *Text) lineStart(start, at int) (int, error) {
	if at == start || at == t.File.Size {
		return at, nil
	}
	blocks := lineBlocks{reader: t.File.Reader(at - 1), size: 4096}
	block, err := blocks.next(nil)
	if err != nil {
		return 0, t.failure(err, t.linesBefore(at)+1)
	}
	return min(at+bytes.IndexByte(block, '\n'), t.File.Size), nil
}

// linesBefore is for error messages, which are worth a second read.
func (t *Text) linesBefore(offset int) (lines int) {
	reader, buffer := t.File.Section("", 0, offset).Reader(0), make([]byte, 1<<20)
	for {
		n, err := reader.Read(buffer)
		if lines += bytes.Count(buffer[:n], newline); err != nil {
			return lines
		}
	}
}

// streamedPart serves text that can only be decoded from its start. A block
// belongs to the rank in whose share of the file the decoder stood when it began.
func (t *Text) streamedPart(s format.Share, offset int) (part, error) {
	decoded, err := t.stream()
	if err != nil {
		return part{}, err
	}
	if _, err := io.CopyN(io.Discard, decoded, int64(offset)); err != nil && !errors.Is(err, io.EOF) {
		return part{}, t.failure(err, 1)
	}
	lo, hi := s.Range(t.File.Size + 1)
	blocks, skipped := lineBlocks{reader: decoded, size: blockSize}, bytes.Count(t.Head[:offset], newline)
	return part{
		next: func(buffer []byte) ([]byte, float64, error) {
			for {
				position := decoded.raw.count
				if position >= hi {
					return nil, 0, io.EOF
				}
				block, err := blocks.next(buffer)
				if err != nil || position >= lo {
					expansion := float64(decoded.decoded) / float64(decoded.raw.count)
					return block, float64(hi-position)*expansion/float64(len(block)) + 1, err
				}
				skipped, buffer = skipped+bytes.Count(block, newline), block
			}
		},
		linesBefore: func() int { return skipped },
	}, nil
}
