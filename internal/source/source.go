// Package source recognizes an input, opens it with the reader for its format, and prepares it as the options say.
package source

import (
	"slices"
	"strings"

	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/file"
	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/format/edges"
	"github.com/manyfold-go/manyfold/internal/format/gen"
	"github.com/manyfold-go/manyfold/internal/format/libsvm"
	"github.com/manyfold-go/manyfold/internal/format/mtx"
	"github.com/manyfold-go/manyfold/internal/format/npy"
	"github.com/manyfold-go/manyfold/internal/format/npz"
	"github.com/manyfold-go/manyfold/internal/format/parquet"
	"github.com/manyfold-go/manyfold/internal/format/shards"
	"github.com/manyfold-go/manyfold/internal/format/table"
	"github.com/manyfold-go/manyfold/internal/format/text"
	"github.com/manyfold-go/manyfold/internal/format/tns"
)

// Options settle what a file leaves open, and say what to do with it.
type Options struct {
	Format    Format         `json:"text_format,omitempty"`
	IndexBase text.IndexBase `json:"index_base,omitempty"`
	Transpose bool           `json:"transpose,omitempty"`
	Missing   Missing        `json:"missing,omitempty"`
	TableOptions
	EdgeOptions
}

type (
	TableOptions = table.Options
	EdgeOptions  = edges.Options
)

// Format names a kind of input.
type Format string

const (
	Table        Format = "table"
	Edges        Format = "edges"
	LIBSVM       Format = "libsvm"
	FROSTT       Format = "tns"
	MatrixMarket Format = "mtx"
	Toolbox      Format = "tensor toolbox"
	NPY          Format = "npy"
	NPZ          Format = "npz"
	Parquet      Format = "parquet"
	Generated    Format = "generated"
)

// Input is an opened input.
type Input struct {
	format.Source
	Format Format
	Order  int
}

// Open opens the files that Files found for a name. Row names are kept only if wanted.
func Open(name string, files []*file.File, o Options, wantNames bool) (in Input, err error) {
	opener := opener{o, format.Wants{Gaps: o.Missing != Refuse, Names: wantNames}}
	if IsGenerated(name) {
		in.Format = Generated
		in.Source, err = gen.Open(name)
	} else {
		in, err = opener.openAll(name, files)
	}
	switch {
	case err != nil:
		return in, err
	case len(o.Only)+len(o.Exclude) > 0 && in.Format != Table && in.Format != Parquet:
		return in, fault.Inputf("--columns and --exclude choose among the columns of a table, and %s is read as %s", name, in.Format)
	case (o.Weighted != nil || o.Undirected) && in.Format != Edges:
		return in, fault.Inputf("--weighted, --unweighted and --undirected describe an edge list, and %s is read as %s", name, in.Format)
	}
	if in.Order = format.OrderOf(in.Source); o.Transpose {
		in.Source = transpose(in.Source)
	}
	in.Source = o.Missing.apply(in.Source)
	return in, nil
}

type opener struct {
	Options
	wants format.Wants
}

// openAll joins several files. Those made of independent lines become one text, and the others are stacked.
func (o opener) openAll(name string, files []*file.File) (Input, error) {
	first, err := o.open(files[0], files[1:])
	if err != nil || len(files) == 1 || slices.Contains([]Format{Table, Edges, LIBSVM, FROSTT}, first.Format) {
		return first, err
	}
	stack := shards.Stack{Label: name}
	var arrays []*npy.Array
	for _, f := range files {
		block, err := o.open(f, nil)
		if err != nil {
			return block, err
		}
		if array, ok := block.Source.(*npy.Array); ok {
			arrays = append(arrays, array)
		}
		stack.Blocks, stack.Sizes = append(stack.Blocks, block.Source), append(stack.Sizes, f.Size)
	}
	if len(arrays) == len(files) {
		if whole := npy.Stack(name, arrays); whole != nil {
			return Input{Source: whole, Format: NPY}, nil
		}
	}
	return Input{Source: stack, Format: first.Format}, nil
}

// open recognizes a binary format by its first bytes.
func (o opener) open(f *file.File, others []*file.File) (in Input, err error) {
	if f.Size == 0 {
		return in, f.Errorf("the file is empty")
	}
	start := make([]byte, min(8, f.Size))
	if err := f.Fill(start, 0); err != nil {
		return in, err
	}
	switch begins := func(magic string) bool { return strings.HasPrefix(string(start), magic) }; {
	case begins(npz.Magic) && slices.Contains([]string{".xlsx", ".ods"}, extension(f.Name)):
		return in, f.Errorf("manyfold does not read workbooks; save the sheet as CSV")
	case begins(npz.Magic):
		in.Format = NPZ
		in.Source, err = npz.Open(f)
	case begins(npy.Magic), extension(f.Name) == ".npy":
		in.Format = NPY
		in.Source, err = npy.Open(f)
	case begins(parquet.Magic) && !slices.Contains([]string{".csv", ".tsv", ".txt"}, extension(f.Name)):
		in.Format = Parquet
		in.Source, err = parquet.Open(f, o.Columns, o.wants)
	default:
		return o.openText(f, others)
	}
	return in, err
}

func (o opener) openText(f *file.File, others []*file.File) (in Input, err error) {
	t, err := text.Open(f)
	if err != nil {
		return in, err
	}
	switch in.Format = o.textFormat(t); in.Format {
	case MatrixMarket:
		in.Source, err = mtx.Open(t)
		return in, err
	case Toolbox:
		in.Source, err = tns.OpenToolbox(t, o.IndexBase)
		return in, err
	case FROSTT:
		in.Source, err = tns.Open(t, o.IndexBase)
	case LIBSVM:
		in.Source = libsvm.Matrix{Text: t, Base: o.IndexBase}
	case Edges:
		in.Source, err = edges.Open(t, o.EdgeOptions, text.Delimiters[o.Delimiter], o.Header, o.wants.Names)
	default:
		in.Source, err = table.Open(t, o.TableOptions, o.wants)
	}
	t.Others = others
	return in, err
}

var byExtension = map[string]Format{
	".mtx": MatrixMarket, ".tns": FROSTT, ".libsvm": LIBSVM, ".svm": LIBSVM, ".svmlight": LIBSVM, ".edges": Edges, ".edgelist": Edges, ".el": Edges,
}

// textFormat goes by a signature, then by what the user says, then by the extension, and last by how the text looks.
func (o opener) textFormat(t *text.Text) Format {
	switch named := byExtension[extension(t.File.Name)]; {
	case mtx.Matches(t):
		return MatrixMarket
	case o.Format != "":
		return o.Format
	case tns.IsToolbox(t):
		return Toolbox
	case named != "":
		return named
	case libsvm.Matches(t):
		return LIBSVM
	case o.Weighted != nil, o.Undirected, edges.Matches(t) && len(o.Only)+len(o.Exclude) == 0:
		return Edges
	}
	return Table
}
