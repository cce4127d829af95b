package partition

import (
	"context"

	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

// sparseRows multiplies eight columns at a time, so that each entry touches one cache line.
type sparseRows struct {
	block *sparse.Block
	halo  *halo
	cols  Space

	stripX, stripY, stripZ []float64
}

func (a *Matrix) setSparse(ctx context.Context, rows sparse.CSR) (err error) {
	if a.cols.Comm.Size() > 1 {
		if err := a.cols.Threads.Need("the rows of "+a.Name, sparse.Footprint(1, len(rows.Index))+2*float64(rows.Rows())); err != nil {
			return err
		}
	}
	s := &sparseRows{block: sparse.NewBlock(a.cols.Threads.Team, rows, a.colCuts, a.cols.Comm.Rank()), cols: a.cols}
	a.local = s
	s.halo, err = newHalo(ctx, a.cols, a.colCuts, s.block.Ghosts)
	return err
}

func (s *sparseRows) copyRows(to Block, row int, buffer *[]float64) {
	s.block.CopyRows(to, row, buffer)
}

func (s *sparseRows) product(ctx context.Context, x, y, z Block, u Update) error {
	t, width := s.cols.Threads, max(x.Cols, z.Cols)
	for lo := 0; lo < width; lo += kernel.Line {
		hi := min(lo+kernel.Line, width)
		pass := sparse.Pass{Update: u, X: s.strip(x, lo, hi, &s.stripX, true), Y: s.strip(y, lo, hi, &s.stripY, x.Cols == 0)}
		if x.Cols > 0 {
			if err := s.fetchGhosts(ctx, &pass, z.Cols == 0); err != nil {
				return err
			}
		}
		inPlace := isStrip(z) && len(s.block.Ghosts) == 0
		if pass.Z = z; z.Cols > 0 && !inPlace {
			pass.Z = kernel.Reuse(&s.stripZ, z.Rows+len(s.block.Ghosts), kernel.Line)
		}
		s.block.Stream(t, pass)
		if x.Cols > 0 && y.Cols > 0 && !isStrip(y) {
			t.Copy(y.ColRange(lo, hi), pass.Y.ColRange(0, hi-lo))
		}
		if z.Cols > 0 {
			if err := s.halo.add(ctx, pass.Z.RowRange(0, z.Rows), pass.Z.RowRange(z.Rows, pass.Z.Rows)); err != nil {
				return err
			}
			if !inPlace {
				t.Copy(z.ColRange(lo, hi), pass.Z.View(0, z.Rows, 0, hi-lo))
			}
		}
	}
	return nil
}

// fetchGhosts completes a pass's X. If nothing in the pass needs whole rows of Y, it does the own columns' part meanwhile.
func (s *sparseRows) fetchGhosts(ctx context.Context, pass *sparse.Pass, overlap bool) (err error) {
	var meanwhile func()
	own := *pass
	if overlap && len(s.block.Ghosts) > 0 {
		meanwhile, pass.X = func() { s.block.Stream(s.cols.Threads, own) }, Block{}
	}
	pass.GhostX, err = s.halo.fetch(ctx, own.X, meanwhile)
	return err
}

func isStrip(b Block) bool { return b.Cols == kernel.Line && b.Contiguous() }

// strip returns columns [lo, hi) of b as a contiguous strip, holding their values if filled is set.
func (s *sparseRows) strip(b Block, lo, hi int, buffer *[]float64, filled bool) Block {
	if b.Cols == 0 || isStrip(b) {
		return b
	}
	strip := kernel.Reuse(buffer, b.Rows, kernel.Line)
	if filled {
		s.cols.Threads.Copy(strip.ColRange(0, hi-lo), b.ColRange(lo, hi))
	}
	return strip
}
