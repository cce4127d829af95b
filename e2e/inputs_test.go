package e2e

import (
	"encoding/csv"
	"encoding/json"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/manyfold-go/manyfold/internal/inspect"
	"github.com/manyfold-go/manyfold/internal/trial"
)

func (s *site) table(name string) [][]string {
	s.Helper()
	records, err := csv.NewReader(strings.NewReader(s.text(name))).ReadAll()
	must(s.T, err)
	return records
}

func firstColumn(records [][]string) (names []string) {
	for _, record := range records[1:] {
		names = append(names, record[0])
	}
	return names
}

const survey = ",=SUM(A1),\"b, c\",kind\n@cmd,1,2,x\ngone,3,,x\n-5,4,9,x\n\" +x\",7,1,x\n\"a;=1\",2,2,x\n\"two\nlines\",5,3,x\n"

func TestNamesReachTablesAndStayText(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.write("t.csv", survey)
	rows, columns := []string{"'@cmd", "-5", "'+x", "a;'=1", "two\nlines"}, []string{"'=SUM(A1)", "b, c"}
	for _, where := range []string{"", "--workers 3"} {
		s.start("svd t.csv --missing drop --save-as csv -o svd --force %s", where).exits(0, `left out column 1 \(index\), "kind" \(text\)`, "dropped 1 of 6 rows")
		s.start("cp t.csv -k 1 --missing drop --save-as csv -o cp --force %s", where).exits(0)
		s.start("qr t.csv --exclude 3 --transpose --save-as csv -o qr --force %s", where).exits(0)
		for name, names := range map[string][2][]string{
			"U": {firstColumn(s.table("svd/U.csv")), rows}, "Vt": {s.table("svd/Vt.csv")[0], columns},
			"factor_0": {firstColumn(s.table("cp/factor_0.csv")), rows}, "factor_1": {firstColumn(s.table("cp/factor_1.csv")), columns},
			"Q": {firstColumn(s.table("qr/Q.csv")), columns[:1]}, "R": {s.table("qr/R.csv")[0], slices.Insert(slices.Clone(rows), 1, "gone")},
			"dropped rows": {s.table("svd/dropped_rows.csv")[0], {"1"}}, "files": {s.result("svd").Files, {"U.csv", "S.csv", "Vt.csv", "dropped_rows.csv"}},
		} {
			if !slices.Equal(names[0], names[1]) {
				t.Errorf("%s %s: %q, want %q", name, where, names[0], names[1])
			}
		}
	}
}

func TestInfo(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.write("t.csv", survey)
	said := strings.Join(strings.Fields(s.start("info t.csv").exits(0).stdout.String()), " ")
	for _, want := range []string{"6×2, dense", `columns "=SUM(A1)", "b, c"`, "missing cells 1", `"kind" (text)`, "[0:6, 0:2] 12 96 B"} {
		if !strings.Contains(said, want) {
			t.Errorf("no %q in %s", want, said)
		}
	}
	var report inspect.Report
	must(t, json.Unmarshal([]byte(s.start("info gen:cp:10x80x90 --workers 4 --json").exits(0).stdout.String()), &report))
	if last := report.Blocks[3]; !slices.Equal(last.Lo, []int{0, 40, 45}) || last.Bytes != 8*10*40*45 {
		t.Errorf("%+v", report)
	}
	s.holdsOnly("t.csv")
}

func TestGenWritesWhatASpecStandsFor(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for name, spec := range map[string]string{
		"a.npy": "lowrank:90000x30", "a.csv": "lowrank:50x7", "g.mtx": "graph:300", "g.npz": "graph:300", "m.tns": "mesh:4x5", "s.tns": "sparsecp:900x800,entries=5",
	} {
		s.start("gen gen:%s -o %s", spec, name).exits(0)
		want, err := trial.Read(trial.Open(t, "gen:"+spec), 3)
		if must(t, err); trial.Gap(s.load(name), want) != 0 {
			t.Errorf("%s differs from %s", name, spec)
		}
	}
	s.start("gen gen:mesh:3x3 -o g.mtx").exits(2, "--force")
	s.start("gen gen:mesh:3x3 -o m.npy").exits(2, "sparse")
}

func TestAFileEightTimesTheMemoryIsStreamed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start("gen gen:lowrank:800000x40,rank=30 -o tall.npy").exits(0)
	s.start("gen gen:lowrank:40000x800,rank=30 -o broad.npy").exits(0)
	s.start("gen gen:cp:320x320x313,rank=3 -o cube.npy").exits(0)
	for _, args := range []string{"qr tall.npy", "svd tall.npy -k 10", "svd broad.npy -k 3", "svd broad.npy -k 3 --transpose", "cp cube.npy -k 3 --tol 0 --iters 3"} {
		s.start("%s -o whole --force", args).exits(0)
		// A child's peak starts at its parent's, so a small shell goes in between and reports it.
		capped := s.under("sh", "-c", `"$@" & while grep VmHWM /proc/$!/status 2>/dev/null; do sleep 0.02; done; wait $!`, "sh")
		lines := strings.Fields(capped.start("%s -o streamed --force --memory 32MB --quiet", args).exits(0).stdout.String())
		if kilobytes, _ := strconv.Atoi(append([]string{"0", ""}, lines...)[len(lines)]); kilobytes > 64_000 || kilobytes == 0 && runtime.GOOS == "linux" {
			t.Errorf("%s peaked at %d kB", args, kilobytes)
		}
		s.sameValues(s.result("streamed"), s.result("whole"))
		if first := s.result("whole").Files[0]; first != "weights.npy" && trial.Gap(s.load("streamed/"+first), s.load("whole/"+first)) > 1e-6 {
			t.Errorf("%s: %s differs", args, first)
		}
	}
}
