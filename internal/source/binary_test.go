package source_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/manyfold-go/manyfold/internal/source"
	"github.com/manyfold-go/manyfold/internal/trial"
)

// npyFile writes the format apart from our own writer, with a header that leaves the data unaligned.
func npyFile[T int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64 | float32 | float64](code string, fortran bool, shape []int, cells ...T) string {
	sides := strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", ")
	header := fmt.Sprintf("{'shape': (%s,), 'fortran_order': %s, 'descr': '%s'}\n", sides, map[bool]string{true: "True", false: "False"}[fortran], code)
	var order binary.ByteOrder = binary.LittleEndian
	if code[0] == '>' {
		order = binary.BigEndian
	}
	out, _ := binary.Append(append(binary.LittleEndian.AppendUint32([]byte("\x93NUMPY\x02\x00"), uint32(len(header))), header...), order, cells)
	return string(out)
}

func converted[T int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64 | float32 | float64](code string) func(string, bool, []int, []float64) string {
	return func(order string, fortran bool, shape []int, cells []float64) string {
		typed := make([]T, len(cells))
		for i, v := range cells {
			typed[i] = T(v)
		}
		return npyFile(order+code, fortran, shape, typed...)
	}
}

func archive(method uint16, members ...string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for i := 0; i < len(members); i += 2 {
		member, _ := w.CreateHeader(&zip.FileHeader{Name: members[i] + ".npy", Method: method})
		_, _ = member.Write([]byte(members[i+1]))
	}
	_ = w.Close()
	return out.String()
}

func TestArraysRoundTripInEveryTypeAndLayout(t *testing.T) {
	writers := []func(string, bool, []int, []float64) string{
		converted[int8]("i1"), converted[uint8]("u1"), converted[int16]("i2"), converted[uint16]("u2"), converted[int32]("i4"),
		converted[uint32]("u4"), converted[int64]("i8"), converted[uint64]("u8"), converted[float32]("f4"), converted[float64]("f8"),
	}
	rapid.Check(t, func(t *rapid.T) {
		shape := rapid.SliceOfN(rapid.IntRange(1, 9), 2, 4).Draw(t, "shape")
		count := 1
		for _, side := range shape {
			count *= side
		}
		cells := trial.Series(count, func(i float64) float64 { return math.Mod(i*i, 127) })
		stored, fortran := slices.Clone(shape), rapid.Bool().Draw(t, "fortran")
		if fortran { // the same bytes in Fortran order are the transpose
			slices.Reverse(stored)
		}
		content := rapid.SampledFrom(writers).Draw(t, "type")(rapid.SampledFrom([]string{"<", ">"}).Draw(t, "order"), fortran, stored, cells)
		content = rapid.SampledFrom([]string{content, archive(zip.Store, "a", content), archive(zip.Deflate, "a", content)}).Draw(t, "wrapping")
		named("a", content).with(func(o *source.Options) { o.Transpose = fortran }).holds(t, matrix(count/shape[0], cells...))
	})
	named("a", npyFile[uint16](">f2", false, []int{1, 4}, 0x3c00, 0xc100, 0x0001, 0x7bff)).holds(t, matrix(4, 1, -2.5, 0x1p-24, 65504))
	named("a", npyFile[uint8]("|b1", false, []int{1, 2}, 0, 1)).holds(t, matrix(2, 0, 1))
	named("a", npyFile("<f8", false, []int{3, 1}, 1, math.NaN(), 3)).with(func(o *source.Options) { o.Missing = source.Drop }).holds(t, matrix(1, 1, 3))
}

func indices(values ...int32) string { return npyFile("<i4", false, []int{len(values)}, values...) }

func scipyFile(method uint16, layout string, data string, others ...string) string {
	return archive(method, append(others, "format", npyFile("|S3", false, nil, []byte(layout)...), "shape", npyFile[int64]("<i8", false, []int{2}, 2, 4), "data", data)...)
}

func scipyForms(method uint16) []string {
	values := func(shape []int, cells ...float32) string { return npyFile("<f4", false, shape, cells...) }
	return []string{
		scipyFile(method, "csr", values([]int{4}, 2, 1, 1, 2), "indptr", indices(0, 2, 4), "indices", indices(3, 0, 1, 1)),
		scipyFile(method, "csc", values([]int{3}, 1, 3, 2), "indptr", indices(0, 1, 2, 2, 3), "indices", npyFile[int64]("<i8", false, []int{3}, 0, 1, 0)),
		scipyFile(method, "coo", values([]int{4}, 3, 1, 1, 1), "row", indices(1, 0, 0, 0), "col", indices(1, 3, 3, 0)),
		scipyFile(method, "coo", values([]int{3}, 3, 2, 1), "coords", npyFile[int32]("<i4", false, []int{2, 3}, 1, 0, 0, 1, 3, 0)),
		scipyFile(method, "bsr", values([]int{2, 2, 2}, 1, 0, 0, 3, 0, 2, 0, 0), "indptr", indices(0, 2), "indices", indices(0, 1)),
		scipyFile(method, "dia", values([]int{2, 4}, 1, 3, 9, 9, 9, 9, 9, 2), "offsets", indices(0, 3)),
	}
}

func TestEverySciPyLayout(t *testing.T) {
	for _, content := range slices.Concat(scipyForms(zip.Store), scipyForms(zip.Deflate)) {
		named("a.npz", content).holds(t, matrix(4, 1, 0, 0, 2, 0, 3, 0, 0))
	}
}

func TestBadArraysAreRefused(t *testing.T) {
	good, one := npyFile("<f8", false, []int{2, 2}, 1.0, 2, 3, 4), npyFile("<f8", false, []int{1}, 1.0)
	for content, want := range map[string]string{
		good[:len(good)-1]: "truncated", good[:20]: "truncated", good + good: "one array", "not one": "header",
		npyFile("<f8", false, []int{1 << 30, 1 << 20}, 1.0): "truncated", npyFile("<f8", false, []int{1 << 40, 1 << 40}, 1.0): "limit",
		npyFile("<c16", false, []int{1, 1}, 1.0, 0): "complex", npyFile("|O", false, []int{1, 1}, 1.0): "not a number", one: "two dimensions",
		npyFile[float64]("<f8", false, []int{0, 3}): "empty", npyFile("<f8", true, []int{2, 2}, 1, math.NaN(), 3, 4): "[1 0]",
		archive(zip.Store, "a", good, "b", good): "2 members", archive(zip.Store, "a", good)[:100]: "damaged",
		strings.Replace(archive(zip.Store, "a", good), "\xf0\x3f", "\xf1\x3f", 1):             "checksum",
		strings.Replace(scipyForms(zip.Store)[0], "\x80\x3f", "\x81\x3f", 1):                  "checksum",
		scipyFile(zip.Store, "csr", one, "indptr", indices(0, 1, 1), "indices", indices(4)):   "the index 4",
		scipyFile(zip.Store, "csr", one, "indptr", indices(0, 1, 1), "indices", indices(-1)):  "the index -1",
		scipyFile(zip.Store, "csr", one, "indptr", indices(0, 1, 0), "indices", indices(0)):   "does not rise",
		scipyFile(zip.Store, "csr", one, "indptr", indices(0, 1), "indices", indices(0)):      "do not fit",
		scipyFile(zip.Deflate, "lil", one, "indptr", indices(0, 1, 1), "indices", indices(0)): "unknown",
	} {
		named("a.npy", content).isRefused(t, want)
	}
}

type parquetRow struct {
	Index int64    `parquet:"__index_level_0__"`
	Kind  string   `parquet:"kind"`
	A     *float64 `parquet:"a,optional"`
	B     uint32   `parquet:"b,dict"`
	Price int64    `parquet:"price,decimal(2:10)"`
	Day   int32    `parquet:"day,date"`
	Wait  int64    `parquet:"wait"`
	List  []int32  `parquet:"list,list"`
}

func parquetFile(first, count int, gap bool) (content string, cells []float64) {
	var out bytes.Buffer
	w := parquet.NewGenericWriter[parquetRow](&out, parquet.MaxRowsPerRowGroup(70), parquet.PageBufferSize(64), parquet.Compression(&parquet.Snappy),
		parquet.KeyValueMetadata("pandas", `{"index_columns": ["__index_level_0__"], "columns": [{"field_name": "wait", "numpy_type": "timedelta64[s]"}]}`))
	for i := first; i < first+count; i++ {
		row := parquetRow{Index: int64(1000 + i), Kind: "x", A: new(float64(i) / 8), B: 4e9 + uint32(i%3), Price: int64(-25 * i), List: []int32{1, 2}}
		if gap && i == 100 {
			row.A = nil
		} else {
			cells = append(cells, *row.A, float64(row.B), float64(-i)/4)
		}
		_, _ = w.Write([]parquetRow{row})
	}
	_ = w.Close()
	return out.String(), cells
}

func TestParquet(t *testing.T) {
	content, cells := parquetFile(0, 200, false)
	if got := named("t.parquet", content).holds(t, matrix(3, cells...)); got.names[0][199] != "1199" || !slices.Equal(got.names[1], []string{"a", "b", "price"}) {
		t.Errorf("names %q", got.names)
	}
	more, moreCells := parquetFile(200, 9, false)
	named("t.parquet", content, more).holds(t, matrix(3, append(cells, moreCells...)...))
	named("t.parquet", content[:len(content)/2]).isRefused(t, "truncated")
	named("t.parquet", content).with(func(o *source.Options) { o.Only = []string{"day"} }).isRefused(t, "does not hold numbers")
	content, cells = parquetFile(0, 200, true)
	named("t.parquet", content).isRefused(t, `column "a", row 100`)
	named("t.parquet", content).with(func(o *source.Options) { o.Missing = source.Drop }).holds(t, matrix(3, cells...))
}

func TestShardsStackInOrder(t *testing.T) {
	want, market := matrix(2, 1, 2, 3, 4, 5, 6), banner+"coordinate real general\n"
	top, bottom := npyFile("<f8", false, []int{2, 2}, 1.0, 2, 3, 4), npyFile("<f8", false, []int{1, 2}, 5.0, 6)
	for _, in := range []input{
		named("a", top, npyFile[float64]("<f8", false, []int{0, 2}), bottom),
		named("a", npyFile[int16]("<i2", true, []int{2, 2}, 1, 3, 2, 4), bottom),
		named("a", "x,y\n1,2\n", gzipped("x,y\n3,4"), "x,y\n", "5,6\n"),
		named("a", market+"1 2 2\n1 1 1\n1 2 2\n", market+"2 2 4\n2 2 6\n1 1 3\n1 2 4\n2 1 5\n"),
	} {
		in.holds(t, want)
	}
	named("a", top, npyFile("<f8", false, []int{1, 1}, 5.0)).isRefused(t, "same columns")
	named("a", "x,y\n1,2\n", "y,x\n3,4\n").isRefused(t, "header differs")

	folder := folderWith(t, map[string]string{"part-10.npy": bottom, "part-2.npy": top, "_SUCCESS": "", ".part-2.npy.crc": "x"})
	for _, name := range []string{folder, filepath.Join(folder, "part-*")} {
		if got, err := trial.Read(trial.Open(t, name), 2); err != nil || !mat.Equal(got, want) {
			t.Errorf("%s: %v, %v", name, got, err)
		}
	}
	if _, err := source.Find(folderWith(t, map[string]string{"a.npy": top, "README.md": "x"})); err == nil || !strings.Contains(err.Error(), "different kinds") {
		t.Error(err)
	}
}

func FuzzNPY(f *testing.F) {
	fuzz(f, "a.npy", npyFile("<f8", false, []int{2, 2}, 1.0, 2, 3, 4), npyFile[int16](">i2", true, []int{1, 2, 2}, 1, 2, 3, 4))
}

// FuzzNPZ changes the members and not the archive, whose checksums would turn nearly everything away.
func FuzzNPZ(f *testing.F) {
	for _, content := range scipyForms(zip.Store) {
		var members []string
		r, _ := zip.NewReader(strings.NewReader(content), int64(len(content)))
		for _, member := range r.File {
			offset, _ := member.DataOffset()
			members = append(members, strings.TrimSuffix(member.Name, ".npy"), content[offset:][:member.UncompressedSize64])
		}
		f.Add(strings.Join(members, "\xfe\xfe"), false)
	}
	f.Fuzz(func(t *testing.T, members string, compress bool) {
		content := members
		if parts := strings.Split(members, "\xfe\xfe"); len(parts)%2 == 0 && !slices.ContainsFunc(parts, func(s string) bool { return len(s) > 9999 }) {
			content = archive(map[bool]uint16{true: zip.Deflate}[compress], parts...)
		}
		checkAnything(t, named("a.npz", content))
	})
}
