package dense

import "github.com/manyfold-go/manyfold/internal/kernel"

// Pass is one read of a matrix A, a panel of rows at a time. While a panel is
// in the cache it does up to three things in turn, each only if its field is set.
type Pass struct {
	X     kernel.Matrix                  // first, Y ← A·X
	Visit func(row int, y kernel.Matrix) // then this sees, changes or fills the panel's rows of Y
	Z     kernel.Matrix                  // last, Z ← Aᵀ·Y
	Y     kernel.Matrix                  // if not set, only one panel of it ever exists
}

const (
	tileCells = 48_000 // two tiles and the narrow factors fit in the second-level cache
	tileRows  = 24     // a multiple of every register tile's height
)

// Mul computes y ← a·x.
func (t *Threads) Mul(y kernel.Matrix, a Stored, x kernel.Matrix) { t.Stream(a, Pass{X: x, Y: y}) }

// MulT computes z ← aᵀ·y.
func (t *Threads) MulT(z kernel.Matrix, a Stored, y kernel.Matrix) { t.Stream(a, Pass{Y: y, Z: z}) }

// Stream runs a pass over a.
func (t *Threads) Stream(a Stored, p Pass) {
	height, width := tileShape(a)
	if p.Z.Cols == 0 {
		// Shares that shrink with the matrix keep all threads busy to the end.
		share := height * max(1, min(32, a.Rows/height/(8*t.Size())))
		t.Chunks(a.Rows, share, func(thread, lo, hi int) { p.over(a, lo, hi, height, width, &t.Scratch[thread]) })
		return
	}
	parts := min(t.Parts(a.Rows*a.Cols), max(1, a.Rows/tileRows))
	t.Sum(p.Z, parts, func(thread int, z kernel.Matrix) {
		mine := p
		mine.Z = z
		mine.over(a, a.Rows*thread/parts, a.Rows*(thread+1)/parts, height, width, &t.Scratch[thread])
	})
}

func tileShape(a Stored) (height, width int) {
	if a.ColumnMajor && a.Array.Streamed() { // every column of a tile is a read of its own
		return min(max(4, (1<<21)/max(1, a.Cols)/tileRows), 200) * tileRows, min(max(1, a.Cols), 1<<14)
	}
	if a.Cols*tileRows > 2*tileCells {
		return 4 * tileRows, 512
	}
	least := 1
	if a.ColumnMajor { // shorter runs of a column waste the address translation of their page
		least = 4
	}
	return min(max(least, tileCells/max(1, a.Cols)/tileRows), 20) * tileRows, max(1, a.Cols)
}

func (p Pass) over(a Stored, lo, hi, height, width int, scratch *Scratch) {
	forward, backward := p.X.Cols > 0, p.Z.Cols > 0
	for i := lo; i < hi; i += height {
		end := min(i+height, hi)
		var y, tile kernel.Matrix
		if p.Y.Cols > 0 {
			y = p.Y.RowRange(i, end)
		} else {
			y = kernel.Reuse(&scratch.Panel, end-i, max(p.X.Cols, p.Z.Cols))
		}
		// Each product fetches its share of the next panel, so memory and arithmetic overlap.
		var early, late kernel.Matrix
		if width >= a.Cols && !a.Array.Streamed() {
			early, late = nextPanel(a, end, min(end+height, a.Rows), forward, backward)
		}
		for j := 0; forward && (j < a.Cols || j == 0); j += width {
			tile = a.View(i, end, j, min(j+width, a.Cols)).Matrix(&scratch.Tile)
			kernel.Product{Alpha: 1, Add: j > 0, Next: early}.Run(y, tile, p.X.RowRange(j, j+tile.Cols))
		}
		if p.Visit != nil {
			p.Visit(i, y)
		}
		for j := 0; backward && j < a.Cols; j += width {
			if !forward || width < a.Cols {
				tile = a.View(i, end, j, min(j+width, a.Cols)).Matrix(&scratch.Tile)
			}
			kernel.Product{Alpha: 1, Add: true, Next: late}.Run(p.Z.RowRange(j, j+tile.Cols), tile.T(), y)
		}
	}
}

func nextPanel(a Stored, lo, hi int, forward, backward bool) (early, late kernel.Matrix) {
	middle := hi
	if !forward {
		middle = lo
	} else if backward && !a.ColumnMajor {
		middle = (lo + hi) / 2
	}
	return a.View(lo, middle, 0, a.Cols).memory(), a.View(middle, hi, 0, a.Cols).memory().T()
}
