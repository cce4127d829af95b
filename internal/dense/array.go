// Package dense holds dense data in the type and layout it was stored in, and multiplies it on a team of threads.
package dense

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/manyfold-go/manyfold/internal/file"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/team"
)

// Kind is an element type.
type Kind uint8

const (
	Float64 Kind = iota
	Float32
	Float16
	Int64
	Int32
	Int16
	Int8
	Uint64
	Uint32
	Uint16
	Uint8
	Bool
)

var kinds = [...]struct {
	name    string
	size    int
	epsilon float64
	read    func(to []float64, from []byte)
}{
	Float64: {"float64", 8, 0x1p-52, func(to []float64, from []byte) { copy(to, kernel.Cast[float64](from)) }},
	Float32: {"float32", 4, 0x1p-23, func(to []float64, from []byte) { kernel.Widen(to, kernel.Cast[float32](from)) }},
	Float16: {"float16", 2, 0x1p-10, readHalves},
	Int64:   {"int64", 8, 0, read[int64]},
	Int32:   {"int32", 4, 0, read[int32]},
	Int16:   {"int16", 2, 0, read[int16]},
	Int8:    {"int8", 1, 0, read[int8]},
	Uint64:  {"uint64", 8, 0, read[uint64]},
	Uint32:  {"uint32", 4, 0, read[uint32]},
	Uint16:  {"uint16", 2, 0, read[uint16]},
	Uint8:   {"uint8", 1, 0, read[uint8]},
	Bool:    {"bool", 1, 0, readBools},
}

func (k Kind) String() string { return kinds[k].name }

// Size returns the bytes in one element.
func (k Kind) Size() int { return kinds[k].size }

// Epsilon returns the relative rounding of a stored value.
func (k Kind) Epsilon() float64 { return kinds[k].epsilon }

// Array is a flat run of numbers that is converted to float64 only as it is used.
// They lie in Bytes or, if the array is streamed, in a file.
type Array struct {
	Kind      Kind
	BigEndian bool
	Exponent  int // values are read multiplied by 2^Exponent
	Bytes     []byte

	file           *file.File
	offset, length int // in bytes
}

// Float64s wraps a slice without copying it.
func Float64s(data []float64) Array { return Array{Bytes: kernel.Bytes(data)} }

// Over returns a streamed array of a's type. A failure to read it is a panic that CatchReadError turns back into an error.
func (a Array) Over(f *file.File, offset, count int) Array {
	a.Bytes, a.file, a.offset, a.length = nil, f, offset, count*a.Kind.Size()
	return a
}

// ReadError is the panic of a streamed array. Like a fault in a mapped file, it arises far below any code that could handle it.
type ReadError struct{ Err error }

func (e ReadError) Error() string { return e.Err.Error() }

// CatchReadError, when deferred, stores the error of a streamed array.
func CatchReadError(err *error) {
	if crash := team.Recovered(recover()); crash != nil {
		read, ok := errors.AsType[ReadError](crash)
		if !ok {
			panic(crash)
		}
		*err = read.Err
	}
}

// Streamed reports whether each use reads a file.
func (a Array) Streamed() bool { return a.file != nil }

// Len returns the number of elements.
func (a Array) Len() int { return (len(a.Bytes) + a.length) / a.Kind.Size() }

// Slice returns elements [lo, hi).
func (a Array) Slice(lo, hi int) Array {
	if a.Streamed() {
		return a.Over(a.file, a.offset+lo*a.Kind.Size(), hi-lo)
	}
	a.Bytes = a.Bytes[lo*a.Kind.Size() : hi*a.Kind.Size()]
	return a
}

// Like returns a new array of n zeros in a's type.
func (a Array) Like(n int) Array {
	return Array{Kind: a.Kind, BigEndian: a.BigEndian, Exponent: a.Exponent, Bytes: kernel.Alloc[byte](n * a.Kind.Size())}
}

// CopyBytes copies all elements as they are stored.
func (a Array) CopyBytes(to []byte) {
	if !a.Streamed() {
		copy(to, a.Bytes)
	} else if err := a.file.Fill(to[:a.length], a.offset); err != nil {
		panic(ReadError{err})
	}
}

// Native reports whether the bytes can be used as float64 without conversion.
func (a Array) Native() bool {
	return a.Kind == Float64 && !a.BigEndian && a.Exponent == 0 && !a.Streamed()
}

// At converts one element.
func (a Array) At(i int) float64 {
	one := make([]float64, 1)
	a.Read(one, i)
	return one[0]
}

// Values returns elements [lo, hi), in place if they are native and otherwise in the buffer.
func (a Array) Values(lo, hi int, buffer *[]float64) []float64 {
	if a.Native() {
		return kernel.Cast[float64](a.Slice(lo, hi).Bytes)
	}
	values := kernel.Reuse(buffer, 1, hi-lo).Data
	a.Read(values, lo)
	return values
}

// Read converts len(to) elements, starting with element from.
func (a Array) Read(to []float64, from int) {
	a = a.Slice(from, from+len(to))
	// Bytes that need staging go at the end of to, where a forward conversion never overtakes them.
	bytes, staged := a.Bytes, kernel.Bytes(to)[len(to)*(8-a.Kind.Size()):]
	if a.Streamed() {
		a.CopyBytes(staged)
		bytes = staged
	}
	if a.BigEndian {
		bytes = swapped(staged, bytes, a.Kind.Size())
	}
	kinds[a.Kind].read(to, bytes)
	if a.Exponent != 0 {
		kernel.Combine(to, math.Ldexp(1, a.Exponent), to, 0)
	}
}

func swapped(out, bytes []byte, size int) []byte {
	big, little := binary.BigEndian, binary.LittleEndian
	for i := 0; i < len(bytes); i += size {
		switch size {
		case 8:
			little.PutUint64(out[i:], big.Uint64(bytes[i:]))
		case 4:
			little.PutUint32(out[i:], big.Uint32(bytes[i:]))
		case 2:
			little.PutUint16(out[i:], big.Uint16(bytes[i:]))
		default:
			out[i] = bytes[i]
		}
	}
	return out
}

func read[T kernel.Number](to []float64, from []byte) {
	for i, v := range kernel.Cast[T](from)[:len(to)] {
		to[i] = float64(v)
	}
}

func readBools(to []float64, from []byte) {
	for i, v := range from[:len(to)] {
		to[i] = float64(min(v, 1))
	}
}

// readHalves moves the bits into a float32 and corrects the exponent's bias, which also gets subnormals right.
func readHalves(to []float64, from []byte) {
	for i, half := range kernel.Cast[uint16](from)[:len(to)] {
		bits := uint32(half&0x8000)<<16 | uint32(half&0x7fff)<<13
		if half&0x7c00 == 0x7c00 {
			bits |= 0x7f800000
		}
		to[i] = float64(math.Float32frombits(bits)) * 0x1p112
	}
}
