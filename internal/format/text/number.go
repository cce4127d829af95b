package text

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

// The functions here read from a block whose last byte is a line feed, so they need no other check for its end.

var (
	toTop       = [16]uint64{0, 1 << 56, 1 << 48, 1 << 40, 1 << 32, 1 << 24, 1 << 16, 1 << 8, 1}
	smallPowers = [16]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}
)

// IsBlank reports whether c is white space, a line end included.
func IsBlank(c byte) bool { return c <= ' ' }

// SkipBlanks returns the offset of the next byte that is a line feed or is not white space.
func SkipBlanks(b []byte, at int) int {
	for b[at] <= ' ' && b[at] != '\n' {
		at++
	}
	return at
}

// Word returns the bytes up to the next white space.
func Word(b []byte, at int) []byte {
	end := at
	for !IsBlank(b[end]) {
		end++
	}
	return b[at:end]
}

// NextLine returns the offset after the next line feed.
func NextLine(b []byte, at int) int { return at + bytes.IndexByte(b[at:], '\n') + 1 }

// countDigits takes eight bytes less '0' each, and returns how many digits they begin with.
func countDigits(word uint64) uint {
	return uint(bits.TrailingZeros64((word+0x7676767676767676|word)&0x8080808080808080)) / 8
}

// appendDigits appends the first count of those digits to value.
func appendDigits(value, word uint64, count uint) uint64 {
	word *= toTop[count&15]
	word = (word * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	word = (word * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return value*smallPowers[count&15] + word*(10000<<32+1)>>32
}

// Digits appends the decimal digits at an offset to value. More than 19 in all may overflow.
// It works on whole words, and does not branch on lengths from 8 to 23, which vary from number to number.
func Digits(b []byte, at int, value uint64) (_ uint64, end int) {
	const zeros = 0x3030303030303030
	if at+24 <= len(b) {
		window := (*[24]byte)(b[at:])
		first := binary.LittleEndian.Uint64(window[:]) ^ zeros
		if count := countDigits(first); count < 8 {
			return appendDigits(value, first, count), at + int(count)
		}
		second, third := binary.LittleEndian.Uint64(window[8:])^zeros, binary.LittleEndian.Uint64(window[16:])^zeros
		middle := countDigits(second)
		last := countDigits(third) * (middle / 8)
		value, at = appendDigits(appendDigits(appendDigits(value, first, 8), second, middle), third, last), at+int(8+middle+last)
		if last < 8 {
			return value, at
		}
	}
	for ; b[at]-'0' < 10; at++ {
		value = value*10 + uint64(b[at]-'0')
	}
	return value, at
}

// Float reads the decimal number at an offset, correctly rounded, and returns
// the offset after it. That is the offset given if there is no number. point is
// the decimal mark. An exponent may begin with D, as Fortran's do.
func Float(b []byte, at int, point byte) (value float64, end int) {
	sign := signs[b[at]]
	start := at + int(sign&1)
	mantissa, end := uint64(b[start]-'0'), start+1
	if mantissa > 9 || b[end] != point {
		mantissa, end = Digits(b, start, 0)
	}
	digits, exponent := end-start, 0
	if b[end] == point {
		fraction := end + 1
		mantissa, end = Digits(b, fraction, mantissa)
		digits, exponent = digits+end-fraction, fraction-end
	}
	if digits == 0 {
		return 0, at
	}
	last, written := end, 0
	if b[end]|0x21 == 'e' { // e, E, d or D
		written, end = readExponent(b, end)
	}
	magnitude, exact := scale(mantissa, exponent+written)
	if !exact || digits > 19 && significantDigits(b[start:last]) > 19 {
		magnitude = math.Float64bits(slowFloat(b[start:last], point, written))
	}
	return math.Float64frombits(magnitude | uint64(sign>>1)<<63), end
}

// signs has the length of a sign in its low bit, and whether it is negative in the next.
var signs = [256]uint8{'-': 3, '+': 1}

func readExponent(b []byte, letter int) (exponent, end int) {
	start := letter + 1 + int(signs[b[letter+1]]&1)
	for end = start; b[end]-'0' < 10; end++ {
		exponent = min(exponent*10+int(b[end]-'0'), 1<<30)
	}
	switch {
	case end == start:
		return 0, letter
	case b[letter+1] == '-':
		return -exponent, end
	}
	return exponent, end
}

func significantDigits(significand []byte) int { return len(bytes.TrimLeft(significand, "0.,")) }

// scale returns the bits of mantissa·10^exponent if it can tell the nearest float64 quickly.
func scale(mantissa uint64, exponent int) (value uint64, exact bool) {
	if mantissa == 0 || exponent < -widePower || exponent > widePower {
		return 0, mantissa == 0
	}
	// The top word of a product with a truncated power is at most one too small. That
	// matters only next to a halfway point (Lemire, "Number parsing at a gigabyte per second").
	power, zeros := widePowers[exponent+widePower], bits.LeadingZeros64(mantissa)
	high, _ := bits.Mul64(mantissa<<(zeros&63), power.bits)
	spare := 10 + high>>63
	if beyondHalf := (high - 1<<(spare-1) + 1) & (1<<spare - 1); beyondHalf <= 1 {
		return 0, false
	}
	rounded := (high>>(spare-1) + 1) >> 1
	biased := uint64(power.exponent + 64 - zeros + int(spare) + 52 + 1023)
	return (biased-1)<<52 + rounded, true
}

func slowFloat(significand []byte, point byte, exponent int) float64 {
	digits := bytes.Replace(significand, []byte{point}, []byte{'.'}, 1)
	// The syntax has been checked, and an overflow gives the infinity that callers test for.
	value, _ := strconv.ParseFloat(string(digits)+"e"+strconv.Itoa(exponent), 64)
	return value
}

// widePowers[widePower+e] is 10^e, rounded down to bits·2^exponent with the top bit set.
const widePower = 64

var widePowers = func() (table [2*widePower + 1]struct {
	bits     uint64
	exponent int
}) {
	up, down, ten := new(big.Float).SetPrec(256).SetInt64(1), new(big.Float).SetPrec(64).SetMode(big.ToZero), big.NewFloat(10)
	for e := range widePower + 1 {
		for place, power := range map[int]*big.Float{widePower + e: up, widePower - e: down.Quo(big.NewFloat(1), up)} {
			table[place].exponent = power.MantExp(nil) - 64
			table[place].bits, _ = new(big.Float).SetMantExp(power, -table[place].exponent).Uint64()
		}
		up.Mul(up, ten)
	}
	return table
}()
