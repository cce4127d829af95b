package file

import "crypto/sha256"

// Stamp identifies a local file's contents without reading them all.
type Stamp struct {
	Size, Modified int64
	Sample         [sha256.Size]byte // a hash of its two ends
}

// Stamp describes the file as it is now. The file must have come from Open.
func (f *File) Stamp() (Stamp, error) {
	info, err := f.whole.Stat()
	if err != nil {
		return Stamp{}, err
	}
	size := int(info.Size())
	end := min(size, 64<<10)
	ends := make([]byte, 2*end)
	if err = f.Fill(ends[:end], 0); err == nil {
		err = f.Fill(ends[end:], size-end)
	}
	return Stamp{info.Size(), info.ModTime().UnixNano(), sha256.Sum256(ends)}, err
}
