// Package export writes generated data to a file.
package export

import (
	"archive/zip"
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/format/npy"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/sparse"
	"github.com/manyfold-go/manyfold/internal/store"
)

// File writes a source in the format that the path's extension names. The file appears whole or not at all.
func File(ctx context.Context, t *dense.Threads, source format.Source, path string, force bool) error {
	if _, err := os.Lstat(path); err == nil && !force {
		return fault.Inputf("%s exists; replace it with --force", path)
	}
	write, err := writerFor(ctx, t, source, filepath.Ext(path))
	if err != nil {
		return err
	}
	draft, err := os.Create(store.Beside(path, fmt.Sprint("partial-", os.Getpid())))
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	out := bufio.NewWriterSize(draft, 1<<20)
	if err := errors.Join(cmp.Or(write(out), out.Flush(), context.Cause(ctx)), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

func writerFor(ctx context.Context, t *dense.Threads, source format.Source, extension string) (func(io.Writer) error, error) {
	grid, isDense := source.(format.Grid)
	isMatrix := format.OrderOf(source) == 2
	switch {
	case isDense && (extension == ".npy" || extension == ".csv" && isMatrix):
		return func(out io.Writer) error { return writeDense(ctx, out, t, grid, extension == ".csv") }, nil
	case isDense:
		return nil, fault.Inputf("%s is dense, so the file must be .npy or, for a matrix, .csv", source.Name())
	case extension != ".tns" && (!isMatrix || extension != ".mtx" && extension != ".npz"):
		return nil, fault.Inputf("%s is sparse, so the file must be .tns or, for a matrix, .mtx or .npz", source.Name())
	}
	part, err := source.(format.Reader).Read(ctx, format.Share{Threads: t}.Alone())
	if err != nil {
		return nil, err
	}
	entries := part.TakeEntries(t)
	if err := t.Need(source.Name(), 2*sparse.Footprint(len(entries.Shape), entries.Len())+float64(entries.Shape[0])); err != nil {
		return nil, err
	}
	if extension == ".npz" {
		return func(out io.Writer) error { return writeCSR(out, entries.CSR(t.Team)) }, nil
	}
	return func(out io.Writer) error { return writeEntries(ctx, out, entries.Sorted(t.Team), extension == ".mtx") }, nil
}

// writeDense makes a few slices of the first mode at a time.
func writeDense(ctx context.Context, out io.Writer, t *dense.Threads, grid format.Grid, asText bool) (err error) {
	shape := grid.Shape()
	if !asText {
		_, err = out.Write(npy.Encode("<f8", shape))
	}
	lo, hi, width := make([]int, len(shape)), slices.Clone(shape), dense.Cells(shape[1:])
	for height := max(1, (1<<21)/width); lo[0] < shape[0] && err == nil; lo[0] = hi[0] {
		hi[0] = min(lo[0]+height, shape[0])
		var box dense.Box
		if box, err = grid.Box(t, lo, hi); cmp.Or(err, context.Cause(ctx)) != nil {
			return err
		}
		if asText {
			err = store.WriteRows(out, t.Team, box.Matrix().Matrix(nil), nil)
		} else {
			_, err = out.Write(box.Array.Bytes)
		}
	}
	return err
}

func writeEntries(ctx context.Context, out io.Writer, entries sparse.COO, matrixMarket bool) (err error) {
	var line []byte
	if matrixMarket {
		line = fmt.Appendf(nil, "%%%%MatrixMarket matrix coordinate real general\n%d %d %d\n", entries.Shape[0], entries.Shape[1], entries.Len())
	}
	for mode, side := range entries.Shape {
		if !matrixMarket && int(sparse.Largest(entries.Index[mode]))+1 < side && line == nil {
			for _, side := range entries.Shape { // a .tns file has no header, so a zero in the last cell marks the shape
				line = fmt.Append(line, side, " ")
			}
			line = append(line, "0\n"...)
		}
	}
	_, err = out.Write(line)
	for e := 0; e < entries.Len() && err == nil && ctx.Err() == nil; e++ {
		line = line[:0]
		for _, index := range entries.Index {
			line = append(strconv.AppendUint(line, uint64(index[e])+1, 10), ' ')
		}
		line = append(store.AppendNumber(line, entries.Values[e]), '\n')
		_, err = out.Write(line)
	}
	return err
}

func writeCSR(out io.Writer, a sparse.CSR) error {
	archive, indexType := zip.NewWriter(out), "<i4"
	if a.Cols > 1<<31 {
		indexType = "<u4"
	}
	for _, member := range []struct {
		name, kind string
		shape      []int
		data       []byte
	}{
		{"indices", indexType, []int{len(a.Index)}, kernel.Bytes(a.Index)}, {"indptr", "<i8", []int{len(a.Starts)}, kernel.Bytes(a.Starts)},
		{"format", "|S3", nil, []byte("csr")}, {"shape", "<i8", []int{2}, kernel.Bytes([]int{a.Rows(), a.Cols})}, {"data", "<f8", []int{len(a.Index)}, a.Values.Bytes},
	} {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: member.name + ".npy", Method: zip.Store})
		for _, bytes := range [][]byte{npy.Encode(member.kind, member.shape), member.data} {
			if err == nil {
				_, err = w.Write(bytes)
			}
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}
