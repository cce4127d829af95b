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
	powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22}
	smallPowers = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}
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

// Digits appends the decimal digits at an offset to value, eight at a time. More than 19 in all may overflow.
func Digits(b []byte, at int, value uint64) (_ uint64, end int) {
	for at+8 <= len(b) {
		word := binary.LittleEndian.Uint64(b[at:]) ^ 0x3030303030303030
		count := bits.TrailingZeros64((word+0x7676767676767676|word)&0x8080808080808080) / 8
		word <<= 64 - 8*count
		word = (word*10 + word>>8) & 0x00ff00ff00ff00ff
		word = (word*100 + word>>16) & 0x0000ffff0000ffff
		value, at = value*smallPowers[count]+(word*10000+word>>32)&0xffffffff, at+count
		if count < 8 {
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
// the decimal mark. Exponents may be written in Fortran's ways too.
func Float(b []byte, at int, point byte) (value float64, end int) {
	negative, start := b[at] == '-', at+signWidth[b[at]]
	mantissa, end := Digits(b, start, 0)
	digits, exponent := end-start, 0
	if b[end] == point {
		fraction := end + 1
		mantissa, end = Digits(b, fraction, mantissa)
		digits, exponent = digits+end-fraction, fraction-end
	}
	if digits == 0 {
		return 0, at
	}
	significand, written := b[start:end], 0
	if b[end]|0x21 == 'e' { // e, E, d or D
		written, end = readExponent(b, end)
	}
	exponent += written
	var exact bool
	if digits <= 19 || significantDigits(significand) <= 19 {
		value, exact = scale(mantissa, exponent)
	}
	if !exact {
		value = slowFloat(significand, point, written)
	}
	if negative {
		value = -value
	}
	return value, end
}

var signWidth = [256]int{'-': 1, '+': 1}

func readExponent(b []byte, letter int) (exponent, end int) {
	start := letter + 1 + signWidth[b[letter+1]]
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

// scale returns mantissa·10^exponent if it can tell the nearest float64 quickly.
func scale(mantissa uint64, exponent int) (value float64, exact bool) {
	if mantissa <= 1<<53 && -len(powersOfTen) < exponent && exponent < len(powersOfTen) {
		if exponent < 0 { // both operands are exact, so the one rounding is the right one
			return float64(int64(mantissa)) / powersOfTen[-exponent], true
		}
		return float64(int64(mantissa)) * powersOfTen[exponent], true
	}
	if mantissa == 0 || exponent < -widePower || exponent > widePower {
		return 0, mantissa == 0
	}
	// The top word of a product with a truncated power is at most one too small. That
	// matters only next to a halfway point (Lemire, "Number parsing at a gigabyte per second").
	power, zeros := widePowers[exponent+widePower], bits.LeadingZeros64(mantissa)
	high, _ := bits.Mul64(mantissa<<zeros, power.bits)
	spare := 10 + high>>63
	if beyondHalf := (high - 1<<(spare-1) + 1) & (1<<spare - 1); beyondHalf <= 1 {
		return 0, false
	}
	rounded := (high>>(spare-1) + 1) >> 1
	biased := uint64(power.exponent + 64 - zeros + int(spare) + 52 + 1023)
	return math.Float64frombits((biased-1)<<52 + rounded), true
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
