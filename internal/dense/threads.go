package dense

import (
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/team"
)

// Threads is a team together with each thread's scratch memory.
type Threads struct {
	*team.Team
	Scratch []Scratch
	Memory  int // the bytes that a job may use, or 0 for no limit
	Mapped  int // the bytes of input that count against it without being on the heap
	partial []kernel.Matrix
}

// Scratch is memory that one thread reuses from loop to loop.
type Scratch struct {
	Tile, Panel []float64
	sum         []float64
}

// NewThreads returns that many threads, or all that the process may use if count is not positive.
func NewThreads(count int) *Threads {
	t := team.New(count)
	return &Threads{Team: t, Scratch: make([]Scratch, t.Size()), partial: make([]kernel.Matrix, t.Size())}
}

// Sum sets z to the sum of what body adds to its zeroed matrix on each of parts threads. The order of the sum is fixed.
func (t *Threads) Sum(z kernel.Matrix, parts int, body func(thread int, z kernel.Matrix)) {
	t.Run(parts, func(thread int) {
		t.partial[thread] = z
		if thread > 0 || !z.Contiguous() {
			t.partial[thread] = kernel.Reuse(&t.Scratch[thread].sum, z.Rows, z.Cols)
		}
		t.partial[thread].Zero()
		body(thread, t.partial[thread])
	})
	t.EachPanel(z.Rows, z.Cols*parts, func(_, lo, hi int) {
		total := t.partial[0].RowRange(lo, hi)
		for _, part := range t.partial[1:parts] {
			kernel.Combine(total.Data, 1, part.RowRange(lo, hi).Data, 1)
		}
		if !z.Contiguous() {
			z.RowRange(lo, hi).CopyFrom(total)
		}
	})
	clear(t.partial)
}

// EachPanel shares out rows of the given width in cache-sized panels.
func (t *Threads) EachPanel(rows, width int, body func(thread, lo, hi int)) {
	t.Chunks(rows, PanelRows(width), body)
}

// PanelRows returns how many rows of the given width make a cache-sized panel.
func PanelRows(width int) int { return max(1, (32<<10)/max(1, width)) }

// Copy copies src, which may have any strides, to dst.
func (t *Threads) Copy(dst, src kernel.Matrix) {
	t.EachPanel(dst.Rows, dst.Cols, func(_, lo, hi int) { dst.RowRange(lo, hi).CopyFrom(src.RowRange(lo, hi)) })
}

// Update computes y ← Alpha·ax + Beta·y + Gamma·x on contiguous matrices. ax may be y if Beta is zero.
func (t *Threads) Update(y kernel.Matrix, u kernel.Update, ax, x kernel.Matrix) {
	t.EachPanel(y.Rows, y.Cols, func(_, lo, hi int) {
		out := y.RowRange(lo, hi).Data
		kernel.Combine(out, u.Alpha, ax.RowRange(lo, hi).Data, u.Beta)
		if u.Gamma != 0 {
			kernel.Combine(out, u.Gamma, x.RowRange(lo, hi).Data, 1)
		}
	})
}

// Convert copies a stored matrix into the row-major dst.
func (t *Threads) Convert(dst kernel.Matrix, src Stored) {
	t.Chunks(src.Rows, max(512, PanelRows(src.Cols)), func(thread, lo, hi int) {
		src.View(lo, hi, 0, src.Cols).CopyTo(dst.RowRange(lo, hi), &t.Scratch[thread].Tile)
	})
}
