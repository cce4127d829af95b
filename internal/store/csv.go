package store

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/file"
	"github.com/manyfold-go/manyfold/internal/format/npy"
	"github.com/manyfold-go/manyfold/internal/team"
)

// ToCSV replaces one of a folder's arrays by a table with the shortest digits that read back exactly, and returns its name.
func (d *Dir) ToCSV(ctx context.Context, name string) (string, error) {
	table := strings.TrimSuffix(name, ".npy") + ".csv"
	in, err := file.Open(filepath.Join(d.Path, name))
	if err != nil {
		return "", err
	}
	defer in.Close()
	array, err := npy.Open(in)
	if err != nil {
		return "", err
	}
	out, err := os.Create(filepath.Join(d.Path, table))
	if err != nil {
		return "", err
	}
	return table, errors.Join(writeCSV(ctx, out, array), out.Close(), os.Remove(in.Name))
}

func writeCSV(ctx context.Context, out *os.File, array *npy.Array) error {
	const piece = 1 << 15
	threads, cols := team.New(0), dense.Cells(array.Shape()[1:])
	texts := make([][]byte, threads.Size())
	for first := 0; first < array.Len(); first += piece * len(texts) {
		cells, err := array.Range(first, min(first+piece*len(texts), array.Len()))
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		threads.Split(len(texts), cells.Len(), func(thread, lo, hi int) {
			text := texts[thread][:0]
			for i, value := range cells.Values(lo, hi, new([]float64)) {
				end := byte(',')
				if (first+lo+i+1)%cols == 0 {
					end = '\n'
				}
				text = append(strconv.AppendFloat(text, value, 'g', -1, 64), end)
			}
			texts[thread] = text
		})
		for _, text := range texts {
			if _, err := out.Write(text); err != nil {
				return err
			}
		}
	}
	return nil
}
