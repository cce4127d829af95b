package kernel

import "golang.org/x/sys/unix"

// adviseHugePages is advice only: where it is refused, the memory is merely slower.
// The runtime starts large objects on a page boundary, as madvise requires.
func adviseHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }

func adviseDiscard(memory []byte) { _ = unix.Madvise(memory, unix.MADV_DONTNEED) }
