// Package random gives numbers that depend on a seed, a purpose and a global
// index alone, so that they are the same however the data is divided.
package random

import (
	"hash/fnv"
	"math"
	"math/bits"
)

// Stream is an unbounded table of random numbers.
type Stream uint64

// New returns the stream for a seed and a purpose.
func New(seed uint64, purpose string) Stream {
	h := fnv.New64a()
	h.Write([]byte(purpose))
	return Stream(mix(mix(seed) + h.Sum64()))
}

// Sub returns the i-th of a family of independent streams.
func (s Stream) Sub(i int) Stream { return Stream(mix(^s.Bits(i))) }

// Bits returns the i-th 64-bit word. It is SplitMix64, entered at any place.
func (s Stream) Bits(i int) uint64 { return mix(uint64(s) + uint64(i)*0x9e3779b97f4a7c15) }

// Uniform returns the i-th number in the open interval (0, 1).
func (s Stream) Uniform(i int) float64 { return (float64(int64(s.Bits(i)>>12)) + 0.5) * 0x1p-52 }

// Centred returns the i-th uniform number with mean 0 and variance 1.
func (s Stream) Centred(i int) float64 { return (s.Uniform(i) - 0.5) * 3.4641016151377544 }

// Normal returns the i-th standard normal number.
func (s Stream) Normal(i int) float64 { return math.Sqrt2 * math.Erfinv(2*s.Uniform(i)-1) }

// Below returns the i-th integer in [0, n).
func (s Stream) Below(i, n int) int {
	high, _ := bits.Mul64(s.Bits(i), uint64(n))
	return int(high)
}

func mix(z uint64) uint64 {
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
