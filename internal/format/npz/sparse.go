package npz

import (
	"context"
	"io"
	"math"
	"strings"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/format/npy"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/sparse"
	"github.com/manyfold-go/manyfold/internal/team"
)

// scipy is a sparse array written by scipy.sparse.save_npz.
type scipy struct {
	archive
	shape []int
	data  *npy.Array
	read  func(*scipy, format.Share) (format.Part, error)
}

var layouts = map[string]func(*scipy, format.Share) (format.Part, error){
	"csr": (*scipy).csr, "csc": (*scipy).csc, "bsr": (*scipy).bsr, "coo": (*scipy).coo, "dia": (*scipy).dia,
}

func openSparse(a archive) (format.Source, error) {
	layout, err := a.word("format")
	if err != nil {
		return nil, err
	}
	m := &scipy{archive: a, read: layouts[layout]}
	if m.read == nil {
		return nil, a.file.Errorf("the sparse layout %q is unknown; save the matrix as CSR", layout)
	}
	if m.shape, err = a.integers("shape", kernel.MaxOrder, 0, sparse.MaxSide); err != nil {
		return nil, err
	}
	if len(m.shape) != 2 && (layout != "coo" || len(m.shape) < 2) {
		return nil, a.file.Errorf("the shape %v is not that of a matrix", m.shape)
	}
	m.data, err = a.array("data")
	return m, err
}

func (m *scipy) Name() string { return m.file.Name }

func (m *scipy) Order() int { return len(m.shape) }

func (m *scipy) Read(ctx context.Context, s format.Share) (format.Part, error) {
	if err := m.verify(ctx, s); err != nil {
		return format.Part{}, err
	}
	part, err := m.read(m, s)
	part.Shape, part.Kind = m.shape, m.data.Kind()
	return part, s.Agree(ctx, err)
}

// word reads a short string, stored as bytes or as UCS-4.
func (a archive) word(name string) (string, error) {
	member, err := a.member(name)
	if err != nil {
		return "", err
	}
	r := member.Reader(0)
	if _, err := npy.ReadHeader(r); err != nil {
		return "", member.Errorf("%w", err)
	}
	text, err := io.ReadAll(io.LimitReader(r, 64))
	return strings.ReplaceAll(string(text), "\x00", ""), err
}

// integers reads a whole short array of integers in [least, most].
func (a archive) integers(name string, maxCount, least, most int) ([]int, error) {
	array, err := a.array(name)
	if err != nil {
		return nil, err
	}
	if array.Len() > maxCount {
		return nil, a.file.Errorf("%s has %d elements, more than can be right", name, array.Len())
	}
	return integersOf(team.New(1), array, least, most)
}

func integersOf(t *team.Team, array *npy.Array, least, most int) ([]int, error) {
	out := kernel.Alloc[int](array.Len())
	return out, array.EachPiece(t, len(out), 1<<16, func(_, lo, hi int) error {
		values := kernel.Cast[float64](out[lo:hi])
		array.Streamed(lo, hi).Read(values, 0)
		for i, v := range values {
			if v != math.Trunc(v) || v < float64(least) || v > float64(most) {
				return fault.Inputf("%s: element %d is %g, outside %d to %d", array.Name(), lo+i, v, least, most)
			}
			out[lo+i] = int(v)
		}
		return nil
	})
}

// indices reads elements [lo, hi) as coordinates below limit. They are copied even if they
// need no conversion: the kernels trust them, and a mapped file could change after the check.
func (a archive) indices(t *dense.Threads, array *npy.Array, lo, hi, limit int) ([]uint32, error) {
	if err := t.Need(array.Name(), float64(hi-lo)/2); err != nil {
		return nil, err
	}
	out, stored := kernel.Alloc[uint32](hi-lo), array.Streamed(lo, hi)
	usual, piece := stored.Kind == dense.Int32 && !stored.BigEndian && limit <= math.MaxInt32, 1<<16
	return out, array.EachPiece(t.Team, hi-lo, piece, func(thread, from, to int) error {
		if usual {
			if stored.Slice(from, to).CopyBytes(kernel.Bytes(out[from:to])); int(sparse.Largest(out[from:to])) < limit {
				return nil
			}
		}
		for e, v := range stored.Values(from, to, &t.Scratch[thread].Tile) {
			if !(v >= 0 && v < float64(limit)) || v != math.Trunc(v) {
				return fault.Inputf("%s: element %d is the index %g, outside 0 to %d", array.Name(), lo+from+e, v, limit-1)
			}
			out[from+e] = uint32(v)
		}
		return nil
	})
}
