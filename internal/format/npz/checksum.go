package npz

import (
	"archive/zip"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/format/npy"
)

// verify checks the checksums of this rank's share of the stored members. Compressed ones are checked as they are read.
func (a archive) verify(s format.Share) error {
	names := slices.Sorted(maps.Keys(a.members))
	names = slices.DeleteFunc(names, func(name string) bool { return a.members[name].Method != zip.Store })
	return s.Threads.Try(len(names), 1, func(_, i, _ int) error {
		if i%s.Comm.Size() != s.Comm.Rank() {
			return nil
		}
		return a.verifyMember(names[i])
	})
}

func (a archive) verifyMember(name string) error {
	member, err := a.member(name)
	if err != nil {
		return err
	}
	sum, buffer := uint32(0), make([]byte, min(member.Size, 256<<10))
	for at := 0; at < member.Size; at += len(buffer) {
		piece := buffer[:min(len(buffer), member.Size-at)]
		if err := member.Fill(piece, at); err != nil {
			return err
		}
		sum = crc32.Update(sum, crc32.IEEETable, piece)
	}
	if sum != a.members[name].CRC32 {
		return a.file.Errorf("%q is damaged: it does not match its checksum", a.members[name].Name)
	}
	return nil
}

// checked is an archive's only array. The rank that reads its first cell verifies it.
type checked struct {
	*npy.Array
	archive archive
}

func (c checked) Box(t *dense.Threads, lo, hi []int) (dense.Box, error) {
	if slices.Max(lo) == 0 && slices.Min(hi) > 0 {
		if err := c.archive.verify(format.Share{Threads: t}.Alone()); err != nil {
			return dense.Box{}, err
		}
	}
	return c.Array.Box(t, lo, hi)
}
