package text

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/manyfold-go/manyfold/internal/file"
	"github.com/manyfold-go/manyfold/internal/format"
)

// Block is whole lines, each ending in a line feed.
type Block struct {
	Bytes []byte
	Lines int
	// Remaining estimates how many blocks of this size, this one included, are left for this rank.
	Remaining float64

	start Place
}

// Place is a line of a file.
type Place struct {
	part *part
	line int // within the part, from 1
}

// Place returns the line that holds an offset.
func (b Block) Place(at int) Place {
	return Place{b.start.part, b.start.line + bytes.Count(b.Bytes[:at], newline)}
}

// Errorf returns an input error that names the place.
func (p Place) Errorf(format string, args ...any) error {
	return p.part.text.Errorf(p.part.linesBefore()+p.line, format, args...)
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
type Plan func(Block) (parse func() *Fault, err error)

// Body says where the data lies.
type Body struct {
	Offset int // in the head of the first file
	// Later, if set, returns the offset in each further file. Otherwise they are data from their start.
	Later func(*Text) (int, error)
	// Delimiter, if set, says that fields may be quoted and may then hold line ends.
	Delimiter Delimiter
}

// Scan is a collective in which each rank parses its share of the text. It fails with the earliest fault.
//
// Ranks seek to their shares. If that cuts a quoted field, they get a second plan and read from the start.
func (t *Text) Scan(ctx context.Context, s format.Share, body Body, newPlan func() Plan) error {
	err := t.scanFiles(ctx, s, body, newPlan(), true)
	if body.Delimiter != 0 && s.Comm.Size() > 1 {
		if miscut, lost := s.Any(ctx, errors.Is(err, errOpenQuote)); lost == nil && miscut {
			err = t.scanFiles(ctx, s, body, newPlan(), false)
		}
	}
	return s.Agree(ctx, err)
}

func (t *Text) scanFiles(ctx context.Context, s format.Share, body Body, plan Plan, maySeek bool) (err error) {
	files, total := append([]*file.File{t.File}, t.Others...), 0
	for _, f := range files {
		total += f.Size + 1
	}
	lo, hi := s.Range(total)
	for i := 0; i < len(files) && hi > 0 && err == nil; i, lo, hi = i+1, lo-files[i].Size-1, hi-files[i].Size-1 {
		if lo > files[i].Size || lo == hi {
			continue
		}
		p := &part{text: t, offset: body.Offset, lo: max(lo, 0), hi: min(hi, files[i].Size+1), later: max(0, hi-files[i].Size-1)}
		if i > 0 {
			if p.text, err = Open(files[i]); err == nil && body.Later != nil {
				p.offset, err = body.Later(p.text)
			} else {
				p.offset = 0
			}
		}
		if err == nil {
			err = p.open(byte(body.Delimiter), maySeek)
		}
		if err == nil {
			err = p.parse(ctx, s, plan)
		}
	}
	return err
}

// parse has each thread take the next block under a lock, and parse it outside.
func (p *part) parse(ctx context.Context, s format.Share, plan Plan) (err error) {
	var mu sync.Mutex
	var first *Fault
	next, firstPlace := Place{p, 1}, Place{}
	take := func(buffer []byte) (b Block, parse func() *Fault) {
		mu.Lock()
		defer mu.Unlock()
		if first != nil || err != nil {
			return b, nil
		}
		if b.Bytes, b.Remaining, err = p.next(buffer); err != nil {
			if !errors.Is(err, io.EOF) {
				err = p.text.failure(err, p.linesBefore()+next.line)
			}
			return b, nil
		}
		b.start, b.Lines = next, bytes.Count(b.Bytes, newline)
		if next.line += b.Lines; ctx.Err() != nil {
			err = context.Cause(ctx)
		} else if parse, err = plan(b); err == nil {
			return b, parse
		}
		return b, nil
	}
	s.Threads.Run(s.Threads.Size(), func(int) {
		for b, parse := take(nil); parse != nil; b, parse = take(b.Bytes) {
			if fault := parse(); fault != nil {
				mu.Lock()
				if place := b.Place(fault.At); first == nil || place.line < firstPlace.line {
					first, firstPlace = fault, place
				}
				mu.Unlock()
			}
		}
	})
	switch {
	case first != nil:
		return firstPlace.Errorf("%w", first.Err)
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}
