// Package shards stacks matrices from several files. Each rank reads whole files.
package shards

import (
	"context"
	"fmt"
	"slices"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/random"
	"github.com/manyfold-go/manyfold/internal/sparse"
)

// Stack is row blocks, one after another. It is a format.Reader.
type Stack struct {
	Label  string
	Blocks []format.Source
	Sizes  []int // of their files, by which they are shared out
}

func (st Stack) Name() string { return st.Label }

func (st Stack) Read(ctx context.Context, s format.Share) (whole format.Part, err error) {
	parts, first, err := st.readMine(ctx, s)
	if err := s.Agree(ctx, err); err != nil {
		return whole, err
	}
	// Every block must be like the first: in its columns, their names, and being dense or sparse.
	likeness, rows := make([]int, 3*len(st.Blocks)), 0
	for i, p := range parts {
		copy(likeness[3*(first+i):], []int{p.Shape[1], namesDigest(p.Names[1]), map[bool]int{true: 1}[p.Cells != nil]})
		whole.Names[0], rows = append(whole.Names[0], p.Names[0]...), rows+p.Shape[0]
		if p.Kind.Epsilon() >= whole.Kind.Epsilon() || i == 0 {
			whole.Kind = p.Kind
		}
	}
	if err := collectives.AllReduce(ctx, s.Comm, likeness, collectives.Sum); err != nil {
		return whole, err
	}
	for i, block := range st.Blocks {
		if cols := likeness[3*i]; !slices.Equal(likeness[3*i:3*i+3], likeness[:3]) {
			return whole, fault.Inputf("%s, with %d columns, is not like %s, with %d: blocks must have the same columns, and be all dense or all sparse", block.Name(), cols, st.Blocks[0].Name(), likeness[0])
		}
	}
	if err := whole.Place(ctx, s, rows, likeness[0]); err != nil {
		return whole, err
	}
	if first == 0 && len(parts) > 0 {
		whole.Notes, whole.Names[1] = parts[0].Notes, parts[0].Names[1]
	}
	if likeness[2] == 1 {
		return whole, stackCells(s, &whole, parts, rows)
	}
	return whole, stackEntries(s, &whole, parts)
}

// readMine reads the blocks that begin in this rank's share of the bytes. Rank 0 has the first.
func (st Stack) readMine(ctx context.Context, s format.Share) (parts []format.Part, first int, err error) {
	total := 0
	for _, size := range st.Sizes {
		total += size + s.Capacity[s.Comm.Size()]
	}
	lo, hi := s.Range(total)
	for i, start := 0, 0; i < len(st.Blocks) && start < hi; i, start = i+1, start+st.Sizes[i]+s.Capacity[s.Comm.Size()] {
		if start < lo {
			first++
			continue
		}
		part, err := format.ReadPart(ctx, s.Alone(), st.Blocks[i])
		if err == nil && len(part.Shape) != 2 {
			err = format.NotAMatrix(st.Blocks[i].Name(), part.Shape)
		}
		if err != nil {
			return nil, 0, err
		}
		if part.Full {
			part.Cells = new(part.TakeEntries(s.Threads).Dense().Matrix())
		}
		parts = append(parts, part)
	}
	return parts, first, nil
}

func namesDigest(names []string) int { return int(random.New(0, fmt.Sprintf("%q", names)) >> 1) }

func stackCells(s format.Share, whole *format.Part, parts []format.Part, rows int) error {
	if err := s.Threads.Need("the blocks", float64(rows)*float64(whole.Shape[1])); err != nil {
		return err
	}
	cells, at := kernel.NewMatrix(rows, whole.Shape[1]), 0
	for i := range parts {
		block := *parts[i].Cells
		s.Threads.Convert(cells.RowRange(at, at+block.Rows), block)
		parts[i], at = format.Part{}, at+block.Rows
	}
	whole.Cells = new(dense.Of(cells))
	return nil
}

func stackEntries(s format.Share, whole *format.Part, parts []format.Part) (err error) {
	if whole.Shape[0] > sparse.MaxSide {
		return fault.Inputf("the blocks have %d rows in all, past the limit of %d for sparse data", whole.Shape[0], sparse.MaxSide)
	}
	lists, at := make([]sparse.COO, len(parts)), whole.FirstRow
	for i := range parts {
		lists[i] = parts[i].TakeEntries(s.Threads)
		sparse.Shift(s.Threads.Team, lists[i].Index[0], at)
		at += parts[i].Shape[0]
	}
	whole.Entries, err = sparse.Concat(s.Threads, whole.Shape, lists...)
	return err
}
