package text

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// BlockSize is a variable so that tests can put block ends everywhere.
var BlockSize = 256 << 10

var (
	newline      = []byte{'\n'}
	errLongLine  = fmt.Errorf("a line or quoted field is longer than the limit of %d MiB", MaxLine>>20)
	errOpenQuote = errors.New("a quote is never closed")
)

// lineBlocks cuts a stream at line ends.
type lineBlocks struct {
	reader    io.Reader
	size      int
	delimiter byte // if set, a line end inside a quoted field is not one
	rest      []byte
	ended     bool
}

// next returns at least one line in the buffer, each with a line feed at its end, or io.EOF.
func (b *lineBlocks) next(buffer []byte) ([]byte, error) {
	block := buffer[:0]
	block = append(block, b.rest...)
	for {
		if have := len(block); !b.ended {
			if have > MaxLine {
				return nil, errLongLine
			}
			room := min(max(b.size, have), MaxLine+1-have)
			block = slices.Grow(block, room+1)[:have+room]
			n, err := fill(b.reader, block[have:])
			if block, b.ended = block[:have+n], errors.Is(err, io.EOF); err != nil && !b.ended {
				return nil, err
			}
		}
		if b.ended && len(block) > 0 && block[len(block)-1] != '\n' {
			block = append(block, '\n')
		}
		switch end := b.lastLineEnd(block); {
		case end > 0:
			b.rest = append(b.rest[:0], block[end:]...)
			return block[:end], nil
		case b.ended && len(block) > 0:
			return nil, errOpenQuote
		case b.ended:
			return nil, io.EOF
		}
	}
}

func (b *lineBlocks) lastLineEnd(block []byte) (end int) {
	for at := 0; ; {
		open := -1
		if b.delimiter != 0 {
			open = nextQuotedField(block, at, b.delimiter)
		}
		plain := block[at:]
		if open >= 0 {
			plain = block[at:open]
		}
		if last := bytes.LastIndexByte(plain, '\n'); last >= 0 {
			end = at + last + 1
		}
		if open < 0 {
			return end
		}
		if at = closingQuote(block, open) + 1; at == 0 {
			return end
		}
	}
}

// nextQuotedField finds a quote that begins a field. One in the middle of a field, as in 5" disk, is a plain character.
func nextQuotedField(b []byte, at int, delimiter byte) int {
	for ; ; at++ {
		offset := bytes.IndexByte(b[at:], '"')
		if offset < 0 {
			return -1
		}
		at += offset
		before := at - 1
		for before >= 0 && b[before] != delimiter && b[before] != '\n' && IsBlank(b[before]) && delimiter != ' ' {
			before--
		}
		if before < 0 || b[before] == delimiter || b[before] == '\n' || delimiter == ' ' && IsBlank(b[before]) {
			return at
		}
	}
}

// closingQuote returns the offset of the quote that ends a field, or -1.
func closingQuote(b []byte, open int) int {
	for at := open + 1; ; at += 2 {
		offset := bytes.IndexByte(b[at:], '"')
		if offset < 0 {
			return -1
		}
		if at += offset; at+1 == len(b) || b[at+1] != '"' {
			return at
		}
	}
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
