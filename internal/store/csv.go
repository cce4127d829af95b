package store

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/file"
	"github.com/manyfold-go/manyfold/internal/format/npy"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/team"
)

// NamesFile is where workers leave the names along one mode of the input, until the tables have been made.
func NamesFile(mode int) string { return fmt.Sprint("names-", mode) }

// RemoveNames removes those files.
func (d *Dir) RemoveNames() error {
	return errors.Join(os.RemoveAll(filepath.Join(d.Path, NamesFile(0))), os.RemoveAll(filepath.Join(d.Path, NamesFile(1))))
}

var (
	// A spreadsheet that splits at semicolons or tabs, and so misses our quotes, begins a cell after those too.
	formula     = regexp.MustCompile(`(^|[;\t\r\n])([ "\p{Z}\p{Cf}]*[-+=@＝＋－＠])`)
	plainNumber = regexp.MustCompile(`^[-+]?\d+(\.\d+)?$`)
)

// AppendName adds a name to a names file, as a CSV field after its length.
// What a spreadsheet would run as a formula gets the apostrophe that marks it as text.
func AppendName(list []byte, name string) []byte {
	text := name
	if strings.ContainsAny(name, "-+=@＝＋－＠") && !plainNumber.MatchString(name) {
		text = formula.ReplaceAllString(name, "$1'$2")
	}
	if strings.IndexAny(text, "\t\r\n") == 0 {
		text = "'" + text
	}
	if strings.ContainsAny(text, "\",;\t\r\n") || strings.HasPrefix(text, "#") {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return append(binary.AppendUvarint(list, uint64(len(text))), text...)
}

// nameReader reads a names file. Without one it counts.
type nameReader struct {
	list  *bufio.Reader
	count int
	err   error
}

func (r *nameReader) next() []byte {
	if r.count++; r.list == nil {
		return strconv.AppendInt(nil, int64(r.count-1), 10)
	}
	length, err := binary.ReadUvarint(r.list)
	name := make([]byte, length)
	_, short := io.ReadFull(r.list, name)
	r.err = cmp.Or(r.err, err, short)
	return name
}

// ToCSV replaces one of a folder's arrays by a table, and returns its name. labels gives the names files
// for its rows and columns. A table has a header if it has either, and a first column of names if it has the first.
func (d *Dir) ToCSV(ctx context.Context, name string, labels [2]string) (string, error) {
	var names [2]*nameReader
	for i, label := range labels {
		if names[i] = (&nameReader{}); label != "" {
			list, err := os.Open(filepath.Join(d.Path, label))
			if err != nil {
				return "", err
			}
			defer list.Close()
			names[i].list = bufio.NewReader(list)
		}
	}
	in, err := file.Open(filepath.Join(d.Path, name))
	if err != nil {
		return "", err
	}
	defer in.Close()
	array, err := npy.Open(in)
	if err != nil {
		return "", err
	}
	table := strings.TrimSuffix(name, ".npy") + ".csv"
	out, err := os.Create(filepath.Join(d.Path, table))
	if err != nil {
		return "", err
	}
	return table, errors.Join(writeTable(ctx, out, array, names[0], names[1]), out.Close(), os.Remove(in.Name), names[0].err, names[1].err)
}

func writeTable(ctx context.Context, out io.Writer, array *npy.Array, rowNames, columnNames *nameReader) (err error) {
	defer dense.CatchReadError(&err)
	rows, cols, threads := array.Shape()[0], dense.Cells(array.Shape()[1:]), team.New(0)
	if rowNames.list != nil || columnNames.list != nil {
		var header []byte
		for col := range cols {
			if col > 0 || rowNames.list != nil {
				header = append(header, ',')
			}
			header = append(header, columnNames.next()...)
		}
		_, err = out.Write(append(header, '\n'))
	}
	var buffer []float64
	for lo, height := 0, threads.Size()*dense.PanelRows(cols); lo < rows && err == nil; lo += height {
		var names [][]byte
		hi := min(lo+height, rows)
		for row := lo; row < hi && rowNames.list != nil; row++ {
			names = append(names, rowNames.next())
		}
		cells := kernel.Shape(array.Streamed(lo*cols, hi*cols).Values(0, (hi-lo)*cols, &buffer), hi-lo, cols)
		err = cmp.Or(context.Cause(ctx), WriteRows(out, threads, cells, names))
	}
	return err
}

// WriteRows writes comma-separated rows, each after its name if there are names, with the shortest digits that read back exactly.
func WriteRows(out io.Writer, threads *team.Team, cells kernel.Matrix, names [][]byte) (err error) {
	texts := make([][]byte, threads.Size())
	threads.Split(len(texts), cells.Rows, func(thread, lo, hi int) {
		text := make([]byte, 0, 21*(hi-lo)*cells.Cols)
		for row := lo; row < hi; row++ {
			if names != nil {
				text = append(append(text, names[row]...), ',')
			}
			for _, value := range cells.Row(row) {
				text = append(AppendNumber(text, value), ',')
			}
			text[len(text)-1] = '\n'
		}
		texts[thread] = text
	})
	for i := 0; i < len(texts) && err == nil; i++ {
		_, err = out.Write(texts[i])
	}
	return err
}

// AppendNumber writes whole numbers without an exponent.
func AppendNumber(text []byte, value float64) []byte {
	if whole := int64(value); float64(whole) == value && whole > -1e15 && whole < 1e15 {
		return strconv.AppendInt(text, whole, 10)
	}
	return strconv.AppendFloat(text, value, 'g', -1, 64)
}
