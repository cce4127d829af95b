package source_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/manyfold-go/manyfold/internal/source"
)

func gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(content))
	_ = w.Close()
	return out.String()
}

var encodings = []func(string) string{
	func(s string) string { return s },
	func(s string) string { return "\ufeff" + s },
	gzipped,
	func(s string) string {
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithLowerEncoderMem(true))
		return string(w.EncodeAll([]byte(s), nil))
	},
	func(s string) string {
		s, _ = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(s)
		return s
	},
}

var tableForms = []string{
	"1.5,2\n-3,4000.25\n5,6",
	"a,b\r\n1.5,2\r\n-3,4000.25\r\n5,6\r\n",
	"a,b\r1.5,2\r-3,4000.25\r5,6\r",
	"a;b\n1,5;2\n-3;4000,25\n5;6\n",
	"a;b\n1,5;2\n-3;4.000,25\n5;6\n;\n;\n",
	"a;b\n1,5;2\n−3;4\u00a0000,25\n5;6\n",
	"a,b\n1.5,2\n-3,\"4,000.25\"\n5,6\n",
	"a,b\n\"1,5\",2\n-3,\"4000,25\"\n5,6\n",
	"sep=|\na|b\n1.5|2\n-3|4000.25\n5|6\n",
	"a\tb\n1.5\t2\n-3\t4000.25\n5\t6\n",
	"# a b\n 1.5e0   2\n\n-3\t4.00025D+03 \n# later\n+5. 6\n",
	"1,5 2\n-3 4000,25\n5 6\n",
	"1.5, 2\n-3, 4000.25\n5, 6\n",
	",a,b\n0,1.5,2\n1,-3,4000.25\n2,5,6\n",
	"Unnamed: 0,a,b\n0,1.5,2\n1,-3,4000.25\n2,5,6\n",
	",0,1\n0,1.5,2\n1,-3,4000.25\n2,5,6\n",
	"0,1\n1.5,2\n-3,4000.25\n5,6\n",
	"\"a\" \"b\"\n\"1\" 1.5 2\n\"2\" -3 4000.25\n\"3\" 5 6\n",
	"\"a\" \"b\"\n\"x y\" 1.5 2\n\"z\" -3 4000.25\n\"w\" 5 6\n",
	"Survey of 2024\nExported, at noon, by hand\n\na,b\n1.5,2\n-3,4000.25\n5,6\n\n,\n",
	"Survey,,,\n,,,\n,a,b,\n,1.5,2,\n,-3,4000.25,\n,5,6,\n",
	"a,b\n1.5,2,\n-3,4000.25,\n5,6,\n",
	"day,a,disk,b\n2024-01-05,1.5,5\" floppy,2\n06.01.2024,-3,none at all,4000.25\n2024-01-07,5,x,6\n",
	"a,tags,b\n1.5,4;5;6,2\n-3,7;8;9,4000.25\n5,1;2;3,6\n",
	"#ff0000,1.5,2\n#00ff00,-3,4000.25\nblue,5,6\n",
	",,a,b\n1,1,1.5,2\n1,2,-3,4000.25\n2,1,5,6\n",
	" a b\n0 1.5 2\n1 -3 4000.25\n2 5 6\n",
	"     a        b\n7  1.5        2\n3   -3  4000.25\n9    5        6\n",
	",400.5,401.0\n0,1.5,2\n1,-3,4000.25\n2,5,6\n",
	"\"25\",\"7\"\n1.5,2\n-3,4000.25\n5,6\n",
	"\"2001\" \"2002\"\n\"1\" 1.5 2\n\"2\" -3 4000.25\n\"3\" 5 6\n",
	"who,a,b\n#1,1.5,2\n\"x, \"\"y\"\"\n7,8,9\n\",-3,4000.25\nz,5,6\n",
}

func TestEveryFormOfOneTable(t *testing.T) {
	for _, form := range tableForms {
		for _, encode := range encodings {
			named("t.csv", encode(form)).holds(t, matrix(2, 1.5, 2, -3, 4000.25, 5, 6))
		}
	}
	named("t.csv", "1,2,3\n4,5,6\n").holds(t, matrix(3, 1, 2, 3, 4, 5, 6))
	named("t.csv", "x\n1\n\n2.5\n").holds(t, matrix(1, 1, 2.5))
	named("t.csv", "7").holds(t, matrix(1, 7))
}

func TestAnAmbiguousTableNamesTheFlagThatSettlesIt(t *testing.T) {
	header := func(on bool) func(*source.Options) { return func(o *source.Options) { o.Header = &on } }
	decimal := func(mark string) func(*source.Options) { return func(o *source.Options) { o.Decimal = mark } }
	missing := func(m source.Missing) func(*source.Options) { return func(o *source.Options) { o.Missing = m } }
	for _, c := range []struct {
		content, says string
		settle        func(*source.Options)
		want          *mat.Dense
	}{
		{"0,1,2\n5,0,3\n", "--no-header", header(true), matrix(3, 5, 0, 3)},
		{"0,1,2\n5,0,3\n", "--header", header(false), matrix(3, 0, 1, 2, 5, 0, 3)},
		{"land,2019,2020\nx,1.5,2\ny,3,4\n", "years", header(true), matrix(2, 1.5, 2, 3, 4)},
		{"400,410,420\n0.5,0.25,1\n", "--header", header(true), matrix(3, 0.5, 0.25, 1)},
		{"gene,0,6,24\nb,5.5,6.5,1.5\nc,8.5,1.5,2.5\n", "--header", header(true), matrix(3, 5.5, 6.5, 1.5, 8.5, 1.5, 2.5)},
		{"wl,400.5,401.5\nb,5,6\nc,8,9\n", "--header", header(true), matrix(2, 5, 6, 8, 9)},
		{",x,x\n,1,2\n0,0.5,1.5\n1,2.5,3.5\n", "--skip 1", func(o *source.Options) { o.Skip = 1 }, matrix(2, 0.5, 1.5, 2.5, 3.5)},
		{"x,y\nkg,cm\n1,2\n3,4\n", "--skip 1", func(o *source.Options) { o.Skip = 1 }, matrix(2, 1, 2, 3, 4)},
		{"#N/A,1\n3,4\n5,7\n", "line 1", missing(source.Drop), matrix(2, 3, 4, 5, 7)},
		{"7,5\n1,05\n", "--decimal comma", decimal("comma"), matrix(1, 7.5, 1.05)},
		{"t,5\n1,2\n3,4\n", "line 1", header(true), matrix(2, 1, 2, 3, 4)},
		{"a\tb\n1,234\t5\n", "--decimal", decimal("point"), matrix(2, 1234, 5)},
		{"a\tb\n1,234\t5\n", "--decimal", decimal("comma"), matrix(2, 1.234, 5)},
		{"a;b\n1.234;987\n", "--decimal", decimal("comma"), matrix(2, 1234, 987)},
		{"x\n1,5\n2,25\n", "--decimal comma", decimal("comma"), matrix(1, 1.5, 2.25)},
		{"a,b\n1,2\n3,NA\n5,8\n", `line 3: column "b"`, missing(source.Drop), matrix(2, 1, 2, 5, 8)},
		{"a,b\n1,2\n3,\n5,6\n7,4\n", "--missing mean", missing(source.Mean), matrix(2, 1, 2, 3, 4, 5, 6, 7, 4)},
		{"a,b\n1,2\n,\n5,8\n,\n", "line 3: the row is empty", missing(source.Drop), matrix(2, 1, 2, 5, 8)},
		{"a,b\n1,5%\n3,7%\n", "--exclude", func(o *source.Options) { o.Exclude = []string{"b"} }, matrix(1, 1, 3)},
		{"a,b,c\n1,x,2\n3,4,5\n6,7,8\n", `line 2: column "b": "x"`, func(o *source.Options) { o.Only = []string{"c", "1"} }, matrix(2, 2, 1, 5, 3, 8, 6)},
		{"n,a\nx,1\ny,2\nTotal,3\n", "--totals", func(o *source.Options) { o.Totals = "skip" }, matrix(1, 1, 2)},
		{"n,a\nx,1\nTotal,3\n", "line 3", func(o *source.Options) { o.Totals = "keep" }, matrix(1, 1, 3)},
		{"3 2 1\n1 2\n3 4\n5 6\n", "line 1", func(o *source.Options) { o.Skip = 1 }, matrix(2, 1, 2, 3, 4, 5, 6)},
	} {
		named("t.csv", c.content).isRefused(t, c.says)
		named("t.csv", c.content).with(c.settle).holds(t, c.want)
	}
}

func TestABadTableIsRefusedAtItsLine(t *testing.T) {
	long := "a,b\n" + strings.Repeat("1.5,2\n", 5000)
	for content, want := range map[string]string{
		long + "3,4x\n1,y\n": `line 5002: column "b": "4x"`, long + "3\n": "line 5002: the row has 1", long + "3,4,5\n": "line 5002: the row has 3",
		long + "3,1e999\n": "infinite", long + "3,-Inf\n": "infinite", long + "3,\"4,5\"\n": "--decimal", long + "3,\"4\n": "line 5002", long + "a,b\n": "line 5002",
		gzipped(long + "3,4x\n"): "line 5002", gzipped(long)[:60]: "unexpected EOF", "(1+2j) (3+0j)\n": "complex", "a,b\n": "no ", "\n\n": "no data",
		"a,b\n#DIV/0!,1\n3,4\n5,6\n": "line 2",
		"\x00\x01\x02":               "not text", "a,b\n2,2,3\n4,5,6\n": "the header has 2 cells",
	} {
		named("t.csv", content).isRefused(t, want)
	}
	named("t.csv", "a,b\n1,2\n").with(func(o *source.Options) { o.Only = []string{"c"} }).isRefused(t, `no column "c"; there are "a", "b"`)
	named("t.csv", "a,b\n1,NA\n2,NA\n").with(func(o *source.Options) { o.Missing = source.Mean }).isRefused(t, `"b" has no values`)
}

func TestBombsAreRefused(t *testing.T) {
	named("t.csv", strings.Repeat("1", 65<<20)).isRefused(t, "limit of 64 MiB")
	w, _ := zstd.NewWriter(nil)
	named("t.csv", strings.Repeat(string(w.EncodeAll(bytes.Repeat([]byte("7"), 8<<20), nil)), 1000)).isRefused(t, "limit")
}

func TestTablesRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows, cols := rapid.IntRange(1, 12).Draw(t, "rows"), rapid.IntRange(1, 4).Draw(t, "cols")
		cells := rapid.SliceOfN(rapid.Float64Range(-1e15, 1e15), rows*cols, rows*cols).Draw(t, "cells")
		names := rapid.SliceOfN(rapid.StringMatching(`n([a-z ü]{0,9}|"[a-z ,;"\n\t0-9]{0,60})m`), rows+cols, rows+cols).Draw(t, "names")
		var out bytes.Buffer
		w := csv.NewWriter(&out)
		w.Comma = rapid.SampledFrom([]rune(",;\t")).Draw(t, "delimiter")
		_ = w.Write(append([]string{""}, names[rows:]...))
		for i := range rows {
			record := []string{names[i]}
			for _, v := range cells[i*cols : (i+1)*cols] {
				record = append(record, strconv.FormatFloat(v, 'e', -1, 64))
				if w.Comma == ';' {
					record[len(record)-1] = strings.Replace(record[len(record)-1], ".", ",", 1)
				}
			}
			_ = w.Write(record)
		}
		w.Flush()
		in := named("t.csv", rapid.SampledFrom(encodings).Draw(t, "encoding")(out.String()))
		want, wantNames := mat.Matrix(matrix(cols, cells...)), [2][]string{names[:rows], names[rows:]}
		if in.options.Transpose = rapid.Bool().Draw(t, "transpose"); in.options.Transpose {
			want, wantNames = want.T(), [2][]string{names[rows:], names[:rows]}
		}
		if got := in.holds(t, want); !slices.Equal(got.names[0], wantNames[0]) || !slices.Equal(got.names[1], wantNames[1]) {
			t.Fatalf("names %q, want %q", got.names, wantNames)
		}
	})
}

func TestRowsLongerThanTheHead(t *testing.T) {
	const cols = 60_000
	var header []string
	for c := range cols {
		header = append(header, strconv.Itoa(c))
	}
	row := strings.Repeat(",0.50000000000000000000", cols)[1:] + "\n"
	named("t.csv", strings.Join(header, ",")+"\n"+row+row).holds(t, matrix(cols, slices.Repeat([]float64{0.5}, 2*cols)...))
}

func TestTrueAndFalseAreNumbersIfChosen(t *testing.T) {
	named("t.csv", "a,z\n2,True\n3,FALSE\n").with(func(o *source.Options) { o.Only = []string{"a", "z"} }).holds(t, matrix(2, 2, 1, 3, 0))
}

func TestLeftOutColumnsAreNoted(t *testing.T) {
	if got := named("t.csv", "Title\n\n,kind,a\n0,x,1\n1,y,2\n").holds(t, matrix(1, 1, 2)); got.notes != `skipped line 1 as a title; left out column 1 (index), "kind" (text)` {
		t.Error(got.notes)
	}
}

func FuzzTable(f *testing.F) {
	fuzz(f, "t.csv", append(tableForms, gzipped(tableForms[1]), "a,b\n1,NA\n2,3\n")...)
}
