package collectives

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/klauspost/compress/huff0"
	"github.com/klauspost/compress/s2"
)

// Compression says when frames are compressed. It is always lossless, and a frame that does not shrink goes as it is.
type Compression int

const (
	Auto   Compression = iota // only on links slow enough for it to pay
	Always                    // on every link
	Never
)

const (
	smallestPacked = 2 << 10
	// slowLink, in bytes per second, is where the time saved on the wire stops covering the time spent packing.
	slowLink = 320e6
	// probeAfter bytes have gone to a peer, measuring the link costs little in comparison.
	probeAfter = 4 << 20
)

func (e *endpoint) compresses(ctx context.Context, to, size int) bool {
	if size < smallestPacked || e.compression != Auto {
		return e.compression == Always
	}
	l := &e.links[to]
	if l.bulkBytes < probeAfter {
		if l.bulkBytes += size; l.bulkBytes >= probeAfter {
			l.slow = e.transport.Bandwidth(ctx, to) < slowLink
		}
	}
	return l.slow
}

type encoding uint8

const (
	raw     encoding = iota
	matches          // s2, for frames that are mostly zero
	planes           // the n-th bytes of all words together, each plane Huffman coded if that helps
)

const word = 8

// codec holds the scratch of one direction.
type codec struct {
	planes, out []byte
	huffman     huff0.Scratch
}

// pack returns the frame's shortest form, which is valid until the next call.
func (c *codec) pack(frame []byte) ([]byte, encoding) {
	if len(frame) < smallestPacked {
		return frame, raw
	}
	how := planes
	if mostlyZero(frame) {
		c.out, how = s2.Encode(c.out[:cap(c.out)], frame), matches
	} else {
		c.packPlanes(frame)
	}
	if len(c.out) >= len(frame) {
		return frame, raw
	}
	return c.out, how
}

func mostlyZero(frame []byte) bool {
	zeros, sampled := 0, 0
	for at := 0; at+word <= len(frame); at += 61 * word {
		sampled++
		if binary.LittleEndian.Uint64(frame[at:]) == 0 {
			zeros++
		}
	}
	return 4*zeros > 3*sampled
}

// packPlanes writes each plane after its length. The full length means stored as it is, and 1 means one repeated byte.
func (c *codec) packPlanes(frame []byte) {
	n := len(frame) / word
	all := grown(&c.planes, n*word)
	transpose(all, frame, n, true)
	c.out = c.out[:0]
	for p := range word {
		plane := all[p*n : (p+1)*n]
		c.huffman.Reuse, c.huffman.WantLogLess = huff0.ReusePolicyNone, 5
		coded, _, err := huff0.Compress4X(plane, &c.huffman)
		if errors.Is(err, huff0.ErrUseRLE) {
			coded = plane[:1]
		} else if err != nil || len(coded) >= n {
			coded = plane
		}
		c.out = append(binary.LittleEndian.AppendUint32(c.out, uint32(len(coded))), coded...)
	}
	c.out = append(c.out, frame[n*word:]...)
}

var errFrameLength = errors.New("its parts do not add up to its length")

// unpack fills the whole frame, or fails. It allocates nothing that packed could inflate.
func (c *codec) unpack(frame, packed []byte, how encoding) error {
	switch how {
	case matches:
		if n, err := s2.DecodedLen(packed); err != nil || n != len(frame) {
			return errFrameLength
		}
		_, err := s2.Decode(frame, packed)
		return err
	case planes:
		return c.unpackPlanes(frame, packed)
	default:
		return fmt.Errorf("unknown encoding %d", how)
	}
}

func (c *codec) unpackPlanes(frame, packed []byte) error {
	n := len(frame) / word
	all := grown(&c.planes, n*word)
	for p := range word {
		if len(packed) < 4 || int(binary.LittleEndian.Uint32(packed)) > len(packed)-4 {
			return errFrameLength
		}
		end := 4 + int(binary.LittleEndian.Uint32(packed))
		if err := c.unpackPlane(all[p*n:(p+1)*n:(p+1)*n], packed[4:end]); err != nil {
			return err
		}
		packed = packed[end:]
	}
	if len(packed) != len(frame)%word {
		return errFrameLength
	}
	transpose(frame, all, n, false)
	copy(frame[n*word:], packed)
	return nil
}

func (c *codec) unpackPlane(plane, coded []byte) error {
	switch len(coded) {
	case len(plane):
		copy(plane, coded)
	case 1:
		for i := range plane {
			plane[i] = coded[0]
		}
	default:
		table, rest, err := huff0.ReadTable(coded, &c.huffman)
		if err != nil {
			return err
		}
		decoded, err := table.Decoder().Decompress4X(plane, rest)
		if err != nil {
			return err
		}
		if len(decoded) != len(plane) {
			return errFrameLength
		}
	}
	return nil
}

// transpose turns n words into eight planes of n bytes, or back.
func transpose(to, from []byte, n int, toPlanes bool) {
	fromStep, fromNext, toStep, toNext := word, word, n, 1
	if !toPlanes {
		fromStep, fromNext, toStep, toNext = n, 1, word, word
	}
	i := 0
	for ; i+word <= n; i += word {
		in, out := from[i*fromNext:], to[i*toNext:]
		load := func(k int) uint64 { return binary.LittleEndian.Uint64(in[k*fromStep:]) }
		a, b, c, d, e, f, g, h := load(0), load(1), load(2), load(3), load(4), load(5), load(6), load(7)
		const halves, pairs, bytes = 0x00000000ffffffff, 0x0000ffff0000ffff, 0x00ff00ff00ff00ff
		a, e = swapBits(a, e, 32, halves)
		b, f = swapBits(b, f, 32, halves)
		c, g = swapBits(c, g, 32, halves)
		d, h = swapBits(d, h, 32, halves)
		a, c = swapBits(a, c, 16, pairs)
		b, d = swapBits(b, d, 16, pairs)
		e, g = swapBits(e, g, 16, pairs)
		f, h = swapBits(f, h, 16, pairs)
		for k, pair := range [4][2]uint64{{a, b}, {c, d}, {e, f}, {g, h}} {
			x, y := swapBits(pair[0], pair[1], 8, bytes)
			binary.LittleEndian.PutUint64(out[2*k*toStep:], x)
			binary.LittleEndian.PutUint64(out[(2*k+1)*toStep:], y)
		}
	}
	for ; i < n; i++ {
		for p := range word {
			if toPlanes {
				to[p*n+i] = from[i*word+p]
			} else {
				to[i*word+p] = from[p*n+i]
			}
		}
	}
}

// swapBits exchanges the masked bits of y with the bits of x that lie shift places higher.
func swapBits(x, y uint64, shift uint, mask uint64) (uint64, uint64) {
	t := (x>>shift ^ y) & mask
	return x ^ t<<shift, y ^ t
}
