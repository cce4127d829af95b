package text

import (
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var decimalSyntax = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eEdD][-+]?\d+)?`)

func checkFloat(t *testing.T, s string) {
	got, end := Float([]byte(s+"\n"), 0, '.')
	number := decimalSyntax.FindString(s)
	want, _ := strconv.ParseFloat(strings.NewReplacer("d", "e", "D", "e").Replace(number), 64)
	if end != len(number) || math.Float64bits(got) != math.Float64bits(want) {
		t.Fatalf("%q: %v up to byte %d, want %v up to %d", s, got, end, want, len(number))
	}
}

func TestFloatsRoundAsStrconvDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		value := rng.NormFloat64() * math.Pow(10, float64(rng.IntN(160)-80))
		checkFloat(t, strconv.FormatFloat(value, "efg"[rng.IntN(3)], rng.IntN(24)-1, 64))
		halfway := new(big.Float).SetPrec(80).Add(big.NewFloat(value/2), big.NewFloat(math.Nextafter(value, 0)/2))
		checkFloat(t, halfway.Text('e', 15+rng.IntN(5)))
	}
}

func FuzzFloat(f *testing.F) {
	for _, seed := range []string{"1.5", "-.5e-3", "9007199254740993", "1e999", "4.9e-324", "0.000000000000000000000123", "18446744073709551616", "1D+2", "1e", "+"} {
		f.Add(seed)
	}
	f.Fuzz(checkFloat)
}

func BenchmarkFloat(b *testing.B) {
	for _, digits := range []int{6, 17} {
		var line []byte
		for range 1000 {
			line = append(strconv.AppendFloat(line, rand.NormFloat64(), 'g', digits, 64), '\n')
		}
		b.Run(strconv.Itoa(digits), func(b *testing.B) {
			b.SetBytes(int64(len(line)))
			for b.Loop() {
				for at := 0; at < len(line); at++ {
					_, at = Float(line, at, '.')
				}
			}
		})
	}
}
