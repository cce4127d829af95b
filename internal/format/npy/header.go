// Package npy reads and writes NumPy's .npy format.
package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/manyfold-go/manyfold/internal/dense"
)

// Magic begins every .npy file.
const Magic = "\x93NUMPY"

const maxHeader = 1 << 20

// Header describes the array that follows it.
type Header struct {
	Type    string // NumPy's code, such as <f8
	Fortran bool
	Shape   []int
	Size    int // of the header itself, in bytes
}

var (
	typeField  = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([^'"]*)['"]|(\[))`)
	orderField = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeField = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\sL,]*)\)`)

	errTruncated = errors.New("the .npy header is truncated")
)

// ReadHeader reads up to the first byte of the data.
func ReadHeader(r io.Reader) (h Header, err error) {
	start := make([]byte, len(Magic)+6)
	if _, err := io.ReadFull(r, start[:10]); err != nil {
		return h, errTruncated
	}
	h.Size = 10
	switch version := start[6]; {
	case string(start[:6]) != Magic:
		return h, errors.New("this is not a .npy array: it does not begin as one")
	case version < 1 || version > 3:
		return h, fmt.Errorf(".npy version %d is unknown", version)
	case version > 1:
		if _, err := io.ReadFull(r, start[10:]); err != nil {
			return h, errTruncated
		}
		h.Size = 12
	}
	length := binary.LittleEndian.Uint32(start[8:])
	if length > maxHeader {
		return h, fmt.Errorf("the .npy header claims %d bytes; the limit is %d", length, maxHeader)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return h, errTruncated
	}
	h.Size += len(text)
	return h, h.parse(string(text))
}

func (h *Header) parse(text string) error {
	kind, order, shape := typeField.FindStringSubmatch(text), orderField.FindStringSubmatch(text), shapeField.FindStringSubmatch(text)
	if kind == nil || order == nil || shape == nil {
		return fmt.Errorf("the .npy header %.80q lacks a type, an order or a shape", strings.TrimSpace(text))
	}
	if kind[2] != "" {
		return errors.New("the array has named fields; save it as a plain array of numbers")
	}
	h.Type, h.Fortran = kind[1], order[1] == "True"
	cells := 1.0
	for side := range strings.FieldsFuncSeq(shape[1], func(r rune) bool { return r < '0' || r > '9' }) {
		n, err := strconv.Atoi(side)
		if cells *= math.Max(1, float64(n)); err != nil || cells > 1<<56 {
			return fmt.Errorf("the shape (%.80s) is past the limit of 2^56 cells", shape[1])
		}
		h.Shape = append(h.Shape, n)
	}
	return nil
}

var kinds = map[string]dense.Kind{
	"f8": dense.Float64, "f4": dense.Float32, "f2": dense.Float16, "b1": dense.Bool,
	"i8": dense.Int64, "i4": dense.Int32, "i2": dense.Int16, "i1": dense.Int8,
	"u8": dense.Uint64, "u4": dense.Uint32, "u2": dense.Uint16, "u1": dense.Uint8,
}

// Element returns an empty array of the header's type.
func (h Header) Element() (dense.Array, error) {
	code := strings.TrimLeft(h.Type, "<>|=")
	kind, known := kinds[code]
	switch {
	case known:
		return dense.Array{Kind: kind, BigEndian: strings.HasPrefix(h.Type, ">")}, nil
	case code == "f16" || code == "f12":
		return dense.Array{}, errors.New("the array is long double, whose bits depend on the machine that wrote it; convert it with astype(float)")
	case strings.HasPrefix(code, "c"):
		return dense.Array{}, errors.New("the array is complex, and manyfold factors real data only")
	}
	return dense.Array{}, fmt.Errorf("the array's type %.20q is not a number; convert it with astype(float)", h.Type)
}

// Encode returns the header of a row-major array, padded so that the data starts on a cache line.
func Encode(typeCode string, shape []int) []byte {
	var sides []string
	for _, n := range shape {
		sides = append(sides, strconv.Itoa(n)+",")
	}
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", typeCode, strings.Join(sides, " "))
	text += strings.Repeat(" ", 63-(10+len(text))%64) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(Magic+"\x01\x00"), uint16(len(text))), text...)
}
