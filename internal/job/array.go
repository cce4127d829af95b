package job

import (
	"math"
	"sync/atomic"

	"github.com/manyfold-go/manyfold/algorithms/qr"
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
	integers   bool // the block's bits are those of int64
	axes       [2]axis
}

// axis says which of the input's modes an array's rows or columns run along.
type axis int

const (
	none axis = iota
	inputRows
	inputColumns
)

func (a array) along(rows, cols axis) array {
	a.axes = [2]axis{rows, cols}
	return a
}

func tall(name string, x partition.Tall) array {
	return array{name: name, shape: []int{x.N, x.Cols}, block: x.Block, row: x.Lo}
}

func leaders(name string, m kernel.Matrix) array {
	return array{name: name, shape: []int{m.Rows, m.Cols}, block: m, leaderOnly: true}
}

func vector(name string, values []float64) array {
	return array{name: name, shape: []int{len(values)}, block: kernel.Shape(values, len(values), 1), leaderOnly: true}
}

func (a array) file() string { return a.name + ".npy" }

func (a array) header() []byte {
	if a.integers {
		return npy.Encode("<i8", a.shape)
	}
	return npy.Encode("<f8", a.shape)
}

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

// streamRows returns a function that writes an array's rows, or its columns, as they are made.
func (r *run) streamRows(a array, rows partition.Space, asColumns bool) qr.Emit {
	var written atomic.Int64
	start := len(a.header())
	return func(thread, row int, block partition.Block) error {
		r.Progress(Progress{Phase: Writing, Error: math.NaN(), Fraction: float64(written.Add(int64(block.Rows))) / float64(rows.Owned())})
		buffer := &rows.Threads.Scratch[thread].Tile
		if asColumns {
			return a.writeTile(r.Output, start, block.T(), 0, row, buffer)
		}
		return a.writeTile(r.Output, start, block, row, 0, buffer)
	}
}
