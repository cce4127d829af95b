package text

import (
	"bytes"
	"errors"
	"io"
)

// part is one rank's lines of one file: those that begin in its bytes [lo, hi).
type part struct {
	text           *Text
	offset, lo, hi int
	later          int // this rank's bytes in further files

	next        func(buffer []byte) (block []byte, remaining float64, err error)
	linesBefore func() int
}

func (p *part) open(delimiter byte, maySeek bool) error {
	p.offset = min(p.offset, len(p.text.Head))
	if p.text.seekable && maySeek {
		return p.seek(delimiter)
	}
	return p.stream(delimiter)
}

func (p *part) seek(delimiter byte) error {
	t := p.text
	start := min(t.skip+p.offset, t.File.Size)
	lo, err := t.lineStart(start, p.lo)
	if err != nil {
		return err
	}
	hi, err := t.lineStart(start, p.hi)
	if err != nil {
		return err
	}
	blocks, left := lineBlocks{reader: t.File.Section("", lo, hi-lo).Reader(0), size: BlockSize, delimiter: delimiter}, hi-lo
	p.linesBefore = func() int { return t.linesBefore(lo) }
	p.next = func(buffer []byte) ([]byte, float64, error) {
		block, err := blocks.next(buffer)
		if errors.Is(err, io.EOF) && left > 0 {
			err = errors.New("the file shrank while it was being read")
		}
		left -= len(block)
		return block, float64(left+p.later)/float64(len(block)) + 1, err
	}
	return nil
}

// lineStart returns the first offset that begins a line and is before neither start nor at.
func (t *Text) lineStart(start, at int) (int, error) {
	if at <= start || at >= t.File.Size {
		return min(max(at, start), t.File.Size), nil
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
	reader, buffer := t.File.Section("", 0, offset).Reader(0), make([]byte, min(offset+1, 1<<20))
	for {
		n, err := reader.Read(buffer)
		if lines += bytes.Count(buffer[:n], newline); err != nil {
			return lines
		}
	}
}

// stream serves text that can only be decoded from its start. A block
// belongs to the rank in whose bytes the decoder stood when the block began.
func (p *part) stream(delimiter byte) error {
	t := p.text
	decoded, err := t.stream()
	if err != nil {
		return err
	}
	if _, err := io.CopyN(io.Discard, decoded, int64(p.offset)); err != nil && !errors.Is(err, io.EOF) {
		return t.failure(err, 1)
	}
	blocks, skipped := lineBlocks{reader: decoded, size: BlockSize, delimiter: delimiter}, bytes.Count(t.Head[:p.offset], newline)
	p.linesBefore = func() int { return skipped }
	p.next = func(buffer []byte) ([]byte, float64, error) {
		for position := decoded.raw.count; position < p.hi; position = decoded.raw.count {
			block, err := blocks.next(buffer)
			if err != nil || position >= p.lo {
				expansion := float64(decoded.decoded) / float64(decoded.raw.count)
				return block, float64(p.hi-position+p.later)*expansion/float64(len(block)) + 1, err
			}
			skipped, buffer = skipped+bytes.Count(block, newline), block
		}
		return nil, 0, io.EOF
	}
	return nil
}
