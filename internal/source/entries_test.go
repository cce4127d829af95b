package source_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/format/text"
	"github.com/manyfold-go/manyfold/internal/source"
)

const banner = "%%MatrixMarket matrix "

var matrixMarketForms = map[string]*mat.Dense{
	banner + "coordinate real general\n% note\n\n 2 3  3\n1 1 1.5D1\n\n  2\t3   -.5 \n1 1 1": matrix(3, 16, 0, 0, 0, 0, -0.5),
	"%MatrixMarket MATRIX Coordinate Pattern\r\n2 2 1\r\n2 1\r\n":                            matrix(2, 0, 0, 1, 0),
	banner + "coordinate integer symmetric\n2 2 2\n1 1 3\n2 1 4\n":                           matrix(2, 3, 4, 4, 0),
	banner + "coordinate real skew-symmetric\n2 2 1\n2 1 4\n":                                matrix(2, 0, -4, 4, 0),
	banner + "coordinate real general\n1 2 0\n":                                              matrix(2, 0, 0),
	banner + "coordinate real general\n1 2 2\n1 1 0.25-002\n1 2 0.5+003\n":                   matrix(2, 0.0025, 500),
	banner + "array real general\n2 3\n1\n2 3\n4\n5\n6\n":                                    matrix(3, 1, 3, 5, 2, 4, 6),
	banner + "array real symmetric\n3 3\n1\n2\n3\n4\n5\n6\n":                                 matrix(3, 1, 2, 3, 2, 4, 5, 3, 5, 6),
	banner + "array integer skew-symmetric\n3 3\n1\n2\n3\n":                                  matrix(3, 0, -1, -2, 1, 0, -3, 2, 3, 0),
}

func TestMatrixMarketForms(t *testing.T) {
	for content, want := range matrixMarketForms {
		named("a.mtx", content).holds(t, want)
		named("a.txt.gz", gzipped(content)).with(func(o *source.Options) { o.Transpose = true }).holds(t, want.T())
	}
}

func TestBadEntriesAreRefusedAtTheirLine(t *testing.T) {
	general, many := banner+"coordinate real general\n", strings.Repeat("1 1 1\n", 99)
	for want, in := range map[string]input{
		"promises 5 entries and the file has 1": named("a.mtx", general+"9 9 5\n1 1 1\n"),
		"promises 900000000000000":              named("a.mtx", general+"9 9 900000000000000\n1 1 1\n"),
		"line 102: the index 10 is outside":     named("a.mtx", general+"9 9 101\n"+many+"1 10 1\n0 1 1\n"),
		"line 3: the value is NaN":              named("a.mtx", general+"9 9 1\n1 1 nan\n"),
		`line 3: "1,5" is not a number`:         named("a.mtx", general+"9 9 1\n1 1 1,5\n"),
		`line 3: "0" follows`:                   named("a.mtx", general+"9 9 1\n1 1 1 0\n"),
		"is infinite":                           named("a.mtx", general+"1 1 2\n1 1 1e308\n1 1 1e308\n"),
		"limit":                                 named("a.mtx", general+"99999999999 9 1\n1 1 1\n"),
		"complex":                               named("a.mtx", banner+"coordinate complex general\n1 1 1\n1 1 1 0\n"),
		"promises 4":                            named("a.mtx", banner+"array real general\n2 2\n1\n"),
		"banner":                                named("a.mtx", "1 1 1\n"),
		"line 100: the line ends":               named("x.tns", many+"1 1\n"),
		`"1.5" is not a whole number`:           named("x.tns", "1 1 1\n1 1.5 1\n"),
		"the index -1":                          named("x.tns", "1 1 1\n1 -1 1\n"),
		"the index 0":                           named("x.tns", "0 1 1\n").with(func(o *source.Options) { o.IndexBase = text.FromOne }),
		"promises 8":                            named("x.txt", "tensor\n3\n2 2 2\n1 2 3\n"),
		"line 3: expected the size":             named("x.txt", "sptensor\n3\n2 2\n1\n1 1 1 1\n"),
		`line 2: "3=1"`:                         named("a.svm", "1 1:1\n1 3=1\n"),
		"--weighted or --unweighted":            named("g.edges", "1 2 3\n"),
		"line 3: expected two nodes":            named("g.csv", "source,target\na,b\nc\n"),
	} {
		in.isRefused(t, want)
	}
}

func TestTensorForms(t *testing.T) {
	want := matrix(4, 1, 0, 0, 0, 0, 0, 5, 0)
	for _, in := range []input{
		named("x.tns", "# c\n1 1 1 1\n2 2 1 2\n2 2 1 3\n1 1 2 0"),
		named("x.tns", "1.0e0 1 1 1\n", "2 2 1 5\n", gzipped("1 1 2 0\n")),
		named("x.tns", "0 0 0 1\n1 1 0 5\n1 1 1 0\n"),
		named("x.tns", "1 1 1 1\n1 2 2 5\n2 2 2 0\n").with(func(o *source.Options) { o.Transpose = true }),
		named("x.txt", "sptensor\n3\n2 2 2\n2\n1 1 1 1\n2 2 1 5\n"),
		named("x.txt", "tensor\n3\n2 2 2\n1 0\n0 5\n0 0 0 0\n"),
	} {
		if got := in.holds(t, want); !slices.Equal(got.shape, []int{2, 2, 2}) {
			t.Errorf("%q has the shape %v", in.contents, got.shape)
		}
	}
	named("x.tns", "1 1 7\n").with(func(o *source.Options) { o.IndexBase = text.FromZero }).holds(t, matrix(2, 0, 0, 0, 7))
}

func TestLIBSVMForms(t *testing.T) {
	want := matrix(3, 0.5, 0, 2, 0, 0, 0, 0, -1, 0)
	named("a.svm", "# c\n+1 qid:3 1:0.5 3:2 # x:y\n-1\n\n2,3 2:-1").holds(t, want)
	named("a", "1 0:0.5 2:2\n0\n", "1 1:-1\n").holds(t, want) // the 0 in the first file decides for both
}

func TestEdgeLists(t *testing.T) {
	want, weighted := matrix(3, 0, 2, 0, 0, 0, 1, 1, 0, 1), func(on bool) func(*source.Options) { return func(o *source.Options) { o.Weighted = &on } }
	for names, in := range map[string]input{
		"2 10 11":        named("g.edges", "% c\n2 10\n10 11\n2 10\n11 2\n11 11\n"),
		"0 5 9000000000": named("g.txt", "# FromNodeId\tToNodeId\n0\t5\n0\t5\n5\t9000000000\n9000000000\t0\n9000000000\t9000000000\n"),
		"n2 n10 x, y":    named("g.csv", "Who writes to whom\n\nsource,target,w\nn2,n10,2\nn10,\"x, y\",1\n\"x, y\",n2,1\n\"x, y\",\"x, y\",1\n").with(weighted(true)),
		"01 1 a":         named("g.txt", "01 1 1700\n01 1 1701\n1 a 9\n", "a 01 9\na a 9\n").with(weighted(false)),
		"1 2 3":          named("g.csv", ",source,target\n0,1,2\n1,1,2\n2,2,3\n3,3,1\n4,3,3\n"),
		"a b c":          named("g.csv", "target,source\nb,a\nb,a\nc,b\na,c\nc,c\n"),
	} {
		if got := in.holds(t, want); strings.Join(got.names[0], " ") != names {
			t.Errorf("nodes %q, want %s", got.names[0], names)
		}
	}
	named("g.txt", "a b\nb b\n").with(func(o *source.Options) { o.Undirected = true }).holds(t, matrix(2, 0, 1, 1, 1))
	named("g.edges", "0,0,\"\n0\",00").with(weighted(false)).holds(t, matrix(1, 1))
	named("g.csv", "from,to\n1,5\n").with(func(o *source.Options) { o.Format = source.Table }).holds(t, matrix(2, 1, 5))
}

func TestSparseTextRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows, cols := rapid.IntRange(1, 40).Draw(t, "rows"), rapid.IntRange(1, 40).Draw(t, "cols")
		want, lines, byRow := mat.NewDense(rows, cols, nil), []string{fmt.Sprintln(rows, cols, 0)}, make([]string, rows)
		byRow[0] = fmt.Sprint(" ", cols, ":0")
		for range rapid.IntRange(0, 400).Draw(t, "count") {
			i, j, v := rapid.IntRange(1, rows).Draw(t, "i"), rapid.IntRange(1, cols).Draw(t, "j"), float64(rapid.Int16().Draw(t, "v"))/64
			want.Set(i-1, j-1, want.At(i-1, j-1)+v)
			lines, byRow[i-1] = append(lines, fmt.Sprintln(i, j, v)), byRow[i-1]+fmt.Sprint(" ", j, ":", v)
		}
		encode, body := rapid.SampledFrom(encodings).Draw(t, "encoding"), strings.Join(lines, "")
		named("a.mtx", encode(banner+"coordinate real general\n"+fmt.Sprintln(rows, cols, len(lines))+body)).holds(t, want)
		named("a.tns", encode(body)).holds(t, want)
		named("a.svm", encode("1"+strings.Join(byRow, "\n1"))).holds(t, want)
	})
}

func FuzzMatrixMarket(f *testing.F) {
	fuzz(f, "a.mtx", slices.Collect(maps.Keys(matrixMarketForms))...)
}

func FuzzTensor(f *testing.F) {
	fuzz(f, "x.tns", "1 1 1 1\n2 2 1 2.5\n", "0 1 2\n", "sptensor\n3\n2 2 2\n1\n1 1 1 1\n", "tensor\n3\n1 2 1\n1 0\n")
}

func FuzzLIBSVM(f *testing.F) { fuzz(f, "a.svm", "+1 qid:3 1:0.5 3:2 # x\n-1\n2,3 0:-1\n") }

func FuzzEdges(f *testing.F) {
	fuzz(f, "g.edges", "1 2\n2 30\n", "source,target,w\na,\"b\nc\",2\n", "# FromNodeId\tToNodeId\n1\t2\n")
}

func FuzzSpec(f *testing.F) {
	for _, seed := range []string{"lowrank:9x4,rank=2,noise=0", "cp:2x3x4,decay=1", "sparsecp:9x9,entries=20", "graph:30,degree=3,communities=4", "mesh:3x4"} {
		f.Add(seed)
	}
	large := regexp.MustCompile(`\d{3}|\d[eEpP_]|(x\d+){3}`)
	f.Fuzz(func(t *testing.T, spec string) {
		if _, err := source.Find("gen:" + spec); err != nil && !fault.IsInput(err) {
			t.Fatal(err)
		} else if err == nil && !large.MatchString(spec) {
			checkAnything(t, named("gen:"+spec))
		}
	})
}
