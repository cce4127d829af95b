package npz

import (
	"archive/zip"
	"context"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/format/npy"
	"github.com/manyfold-go/manyfold/internal/kernel"
)

// verify is a collective that checks the stored members' checksums. Compressed ones are checked as they are read.
func (a archive) verify(ctx context.Context, s format.Share) error {
	for _, name := range slices.Sorted(maps.Keys(a.members)) {
		if a.members[name].Method != zip.Store {
			continue
		}
		mine, err := a.partialSum(s, name)
		if err := s.Agree(ctx, err); err != nil {
			return err
		}
		parts, err := collectives.Collect(ctx, s.Comm, []uint32{mine})
		if err != nil {
			return err
		}
		sum := a.members[name].CRC32
		for _, part := range parts {
			sum ^= part[0]
		}
		if sum != 0 {
			return a.file.Errorf("%q is damaged: it does not match its checksum", a.members[name].Name)
		}
	}
	return nil
}

// partialSum returns what this rank's bytes add to a member's CRC. That is linear,
// so each piece adds its own CRC, carried past the bytes that follow it.
func (a archive) partialSum(s format.Share, name string) (sum uint32, err error) {
	member, err := a.member(name)
	if err != nil {
		return 0, err
	}
	const piece = 512 << 10
	lo, hi := s.Range(member.Size)
	sums := make([]uint32, s.Threads.Size())
	err = s.Threads.Try(hi-lo, piece, func(thread, from, to int) error {
		bytes := kernel.Bytes(kernel.Reuse(&s.Threads.Scratch[thread].Tile, 1, (to-from)/8+1).Data)[:to-from]
		err := member.Fill(bytes, lo+from)
		sums[thread] ^= carry(crc32.ChecksumIEEE(bytes), member.Size-lo-to)
		return err
	})
	for _, part := range sums {
		sum ^= part
	}
	return sum, err
}

// carry multiplies a CRC by x^(8·bytes), modulo its polynomial. Bit 31 is the constant term.
func carry(sum uint32, bytes int) uint32 {
	times := func(a, b uint32) (product uint32) {
		for ; a != 0; a, b = a<<1, b>>1^crc32.IEEE*(b&1) {
			product ^= b * (a >> 31)
		}
		return product
	}
	for power := uint32(1) << 23; bytes > 0; bytes, power = bytes/2, times(power, power) {
		if bytes%2 == 1 {
			sum = times(sum, power)
		}
	}
	return sum
}

// checked is an archive's only array. The rank that reads its first cell verifies it.
type checked struct {
	*npy.Array
	archive archive
}

func (c checked) Box(t *dense.Threads, lo, hi []int) (dense.Box, error) {
	if slices.Max(lo) == 0 && slices.Min(hi) > 0 {
		if err := c.archive.verify(context.Background(), format.Share{Threads: t}.Alone()); err != nil {
			return dense.Box{}, err
		}
	}
	return c.Array.Box(t, lo, hi)
}
