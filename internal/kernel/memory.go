package kernel

import "unsafe"

// Number is any element type that manyfold keeps in bulk.
type Number interface {
	~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~int | ~float32 | ~float64
}

const hugePage = 2 << 20

// Alloc returns n zeros that start on a cache line and, if they are many, lie on huge pages.
func Alloc[T Number](n int) []T {
	size := int(unsafe.Sizeof(T(0)))
	all := make([]T, n+64/size)
	skip := int(-uintptr(unsafe.Pointer(&all[0]))&63) / size
	out := all[skip : skip+n : skip+n]
	if n*size >= hugePage {
		adviseHugePages(Bytes(all))
	}
	return out
}

// Bytes views a slice's memory.
func Bytes[T Number](s []T) []byte { return Cast[byte](s) }

// Cast views a slice's memory as elements of another type. The start need not be aligned.
func Cast[To, From Number](s []From) []To {
	n := len(s) * int(unsafe.Sizeof(From(0))) / int(unsafe.Sizeof(To(0)))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(&s[0])), n)
}

// Discard gives the huge pages within a slice back to the system at once. Their contents are lost.
func Discard[T Number](s []T) {
	bytes := Bytes(s)
	if len(bytes) >= 2*hugePage {
		skip := int(-uintptr(unsafe.Pointer(&bytes[0])) & (hugePage - 1))
		adviseDiscard(bytes[skip : skip+(len(bytes)-skip)/hugePage*hugePage])
	}
}
