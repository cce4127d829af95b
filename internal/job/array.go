package job

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/format/npy"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/store"
	"github.com/manyfold-go/manyfold/partition"
)

// array is a .npy file in row-major order, and the block of it that this rank writes.
type array struct {
	name       string
	shape      []int
	block      kernel.Matrix
	row, col   int
	leaderOnly bool
}

func tall(name string, x partition.Tall) array {
	return array{name: name, shape: []int{x.N, x.Cols}, block: x.Block, row: x.Lo}
}

func transposed(name string, x partition.Tall) array {
	return array{name: name, shape: []int{x.Cols, x.N}, block: x.T(), col: x.Lo}
}

func leaders(name string, m kernel.Matrix) array {
	return array{name: name, shape: []int{m.Rows, m.Cols}, block: m, leaderOnly: true}
}

func vector(name string, values []float64) array {
	return array{name: name, shape: []int{len(values)}, block: kernel.Shape(values, len(values), 1), leaderOnly: true}
}

func (a array) file() string   { return a.name + ".npy" }
func (a array) header() []byte { return npy.Encode("<f8", a.shape) }

func (a array) write(w store.Writer, g partition.Group) error {
	if g.Leads() {
		if err := w.WriteAt(a.file(), a.header(), 0); err != nil {
			return err
		}
	} else if a.leaderOnly {
		return nil
	}
	const piece = 1 << 17
	b, start := a.block, len(a.header())
	height, width := max(1, piece/max(1, b.Cols)), b.Cols
	if b.ColStride != 1 { // transposed in tiles that share their cache lines
		height, width = kernel.Line, piece/kernel.Line
	}
	return g.Threads.Try(b.Rows, height, func(thread, lo, hi int) (err error) {
		for col := 0; col < b.Cols && err == nil; col += width {
			err = a.writeTile(w, start, b.View(lo, hi, col, min(col+width, b.Cols)), a.row+lo, a.col+col, &g.Threads.Scratch[thread].Tile)
		}
		return err
	})
}

func (a array) writeTile(w store.Writer, start int, tile kernel.Matrix, row, col int, buffer *[]float64) error {
	if !tile.Contiguous() {
		packed := kernel.Reuse(buffer, tile.Rows, tile.Cols)
		packed.CopyFrom(tile)
		tile = packed
	}
	cols, cells := dense.Cells(a.shape[1:]), tile.Data[:tile.Rows*tile.Cols]
	run := tile.Cols
	if run == cols {
		run = len(cells)
	}
	for i := 0; i*run < len(cells); i++ {
		if err := w.WriteAt(a.file(), kernel.Bytes(cells[i*run:(i+1)*run]), start+8*((row+i)*cols+col)); err != nil {
			return err
		}
	}
	return nil
}

// streamRows returns a function that writes rows of an array as they are made. Several threads may call it.
func (r *run) streamRows(a array, rows partition.Space) func(row int, block partition.Block) error {
	var written atomic.Int64
	buffers, start := sync.Pool{New: func() any { return new([]float64) }}, len(a.header())
	return func(row int, block partition.Block) error {
		buffer := buffers.Get().(*[]float64)
		defer buffers.Put(buffer)
		r.Progress(Progress{Phase: Writing, Error: math.NaN(), Fraction: float64(written.Add(int64(block.Rows))) / float64(rows.Owned())})
		return a.writeTile(r.Output, start, block, row, 0, buffer)
	}
}
