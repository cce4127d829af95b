package lanczos

import (
	"fmt"

	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/random"
	"github.com/manyfold-go/manyfold/partition"
)

// basis is orthonormal vectors, kept in panels as wide as the operator's blocks.
type basis struct {
	partition.Space
	name   string
	width  int
	panels []partition.Tall // allocated on first use

	seeds random.Stream
	drawn int
}

// panel returns the panel that starts at a column.
func (b *basis) panel(column int) partition.Tall {
	for len(b.panels) <= column/b.width {
		b.panels = append(b.panels, b.New(b.width))
	}
	return b.panels[column/b.width]
}

func (b *basis) nextStream() random.Stream {
	b.drawn++
	return b.seeds.Sub(b.drawn)
}

// combine sets the targets, side by side, to the basis's first y.Rows vectors times y. They may be its own panels.
func (b *basis) combine(y kernel.Matrix, targets ...partition.Tall) {
	const rows = 192
	b.Threads.Chunks(b.Owned(), 8*rows, func(thread, first, end int) {
		for lo := first; lo < end; lo += rows {
			hi := min(lo+rows, end)
			joined := kernel.Reuse(&b.Threads.Scratch[thread].Tile, hi-lo, y.Rows)
			for column := 0; column < y.Rows; column += b.width {
				joined.ColRange(column, column+b.width).CopyFrom(b.panels[column/b.width].RowRange(lo, hi))
			}
			product, column := kernel.Reuse(&b.Threads.Scratch[thread].Panel, hi-lo, y.Cols), 0
			kernel.Mul(product, joined, y)
			for _, target := range targets {
				target.RowRange(lo, hi).CopyFrom(product.ColRange(column, column+target.Cols))
				column += target.Cols
			}
		}
	})
}

// compress replaces the first y.Rows vectors by their y.Cols combinations, and moves the next pending ones up behind them.
func (b *basis) compress(y kernel.Matrix, pending int) {
	kept, from := y.Cols/b.width, y.Rows/b.width
	b.combine(y, b.panels[:kept]...)
	for p := range pending / b.width {
		b.panels[kept+p], b.panels[from+p] = b.panels[from+p], b.panels[kept+p]
	}
}

// list names the panels of the first columns for a checkpoint.
func (b *basis) list(columns int, into map[string]partition.Tall) {
	for column := 0; column < columns; column += b.width {
		into[fmt.Sprint(b.name, "_", column)] = b.panel(column)
	}
}
