package collectives

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/manyfold-go/manyfold/internal/kernel"
)

var samples = map[string]struct {
	value func(rng *rand.Rand) float64
	ratio float64
}{
	"gaussian": {(*rand.Rand).NormFloat64, 1.1},
	"float32":  {func(rng *rand.Rand) float64 { return float64(float32(rng.NormFloat64())) }, 2},
	"counts":   {func(rng *rand.Rand) float64 { return float64(rng.IntN(6)) }, 8},
	"sparse":   {func(rng *rand.Rand) float64 { return max(0, rng.NormFloat64()-1.3) }, 5},
}

func sampleFrame(name string, size int) []byte {
	rng, data := rand.New(rand.NewPCG(1, 1)), make([]float64, size/8)
	for i := range data {
		data[i] = samples[name].value(rng)
	}
	return kernel.Bytes(data)
}

func roundTrip(t *testing.T, frame []byte) (packedSize int) {
	var c codec
	packed, how := c.pack(frame)
	back := bytes.Clone(packed)
	if how != raw {
		back = make([]byte, len(frame))
		if err := new(codec).unpack(back, packed, how); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(back, frame) || len(packed) > len(frame) {
		t.Fatalf("encoding %d changed or grew a frame of %d bytes", how, len(frame))
	}
	return len(packed)
}

func TestTypicalFramesShrinkLosslessly(t *testing.T) {
	for name, sample := range samples {
		frame := sampleFrame(name, MaxFrame)
		if ratio := MaxFrame / float64(roundTrip(t, frame)); ratio < sample.ratio {
			t.Errorf("%s: ratio %.2f, want %.2f", name, ratio, sample.ratio)
		}
		for size := 2000; size < 5000; size += 37 {
			roundTrip(t, frame[:size])
		}
	}
}

func FuzzFrames(f *testing.F) {
	for name := range samples {
		packed, how := new(codec).pack(sampleFrame(name, 2048))
		f.Add(packed, uint16(2048), byte(how))
	}
	f.Fuzz(func(t *testing.T, data []byte, size uint16, how byte) {
		roundTrip(t, data)
		_ = new(codec).unpack(make([]byte, size), data, encoding(how)) // any outcome but a panic
	})
}

func BenchmarkPack(b *testing.B) {
	for name := range samples {
		frame := sampleFrame(name, MaxFrame)
		b.Run(name, func(b *testing.B) {
			var packer, unpacker codec
			b.SetBytes(MaxFrame)
			for b.Loop() {
				packed, how := packer.pack(frame)
				if err := unpacker.unpack(frame, packed, how); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
