// Package inspect loads an input as a job would, to show how it is understood and divided.
package inspect

import (
	"cmp"
	"context"
	"errors"

	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/job"
	"github.com/manyfold-go/manyfold/internal/source"
	"github.com/manyfold-go/manyfold/partition"
)

// Report describes an input and its partition.
type Report struct {
	job.Input
	Files  int     `json:"files"`
	Blocks []Block `json:"blocks"`
}

// Block is one worker's part: from corner Lo up to corner Hi.
type Block struct {
	Lo      []int `json:"lo"`
	Hi      []int `json:"hi"`
	Entries int   `json:"entries"`
	Bytes   int   `json:"bytes"`
}

// Input loads an input on that many ranks of this process, which together may use the given threads and memory.
func Input(ctx context.Context, name string, o source.Options, workers, threads, memory int) (Report, error) {
	files, err := source.Find(name)
	if err != nil {
		return Report{}, err
	}
	defer files.Close()
	o.Missing = cmp.Or(o.Missing, source.Ignore)
	report := Report{Files: len(files), Blocks: make([]Block, workers)}
	err = collectives.Run(ctx, workers, func(ctx context.Context, comm *collectives.Comm) (err error) {
		defer dense.CatchReadError(&err)
		g, err := partition.NewGroup(ctx, comm, max(1, threads/workers))
		if err != nil {
			return err
		}
		g.Threads.Memory = memory
		in, err := source.Open(name, files, o, false)
		if err == nil {
			err = report.load(ctx, g, name, in)
		}
		if errors.Is(err, fault.ErrElsewhere) {
			return nil
		}
		return err
	})
	return report, err
}

func (r *Report) load(ctx context.Context, g partition.Group, name string, in source.Input) error {
	var block Block
	var shape []int
	var data *partition.Data
	if in.Order > 2 {
		x, err := partition.LoadTensor(ctx, g, in.Source, 1)
		if err != nil {
			return err
		}
		shape, data = x.Shape, &x.Data
		block.Lo, block.Hi = x.Corners()
	} else {
		a, err := partition.LoadMatrix(ctx, g, in.Source, partition.AsStored)
		if err != nil {
			return err
		}
		shape, data = []int{a.Range().N, a.Domain().N}, &a.Data
		block.Lo, block.Hi = []int{a.Range().Lo, 0}, []int{a.Range().Hi, shape[1]}
	}
	block.Entries, block.Bytes = data.OwnEntries, data.OwnBytes
	if r.Blocks[g.Comm.Rank()] = block; g.Leads() {
		r.Input = job.Describe(name, in.Format, shape, data)
	}
	return nil
}
