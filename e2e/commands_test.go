package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manyfold-go/manyfold/internal/trial"
)

// endless runs until it is stopped.
const endless = "cp gen:cp:40x40x40,noise=3 -k 8 --tol 0 --iters 1000000000"

func TestOutputsMultiplyBackToTheInput(t *testing.T) {
	t.Parallel()
	s, a := newSite(t), trial.Symmetric(trial.Series(150, func(i float64) float64 { return max(0, 6-i) }))
	s.save("A.npy", a)
	for _, where := range []string{"", "--workers 3", "--workers 2 --compress always --threads 3"} {
		products := map[string]func() *mat.Dense{
			"qr": func() *mat.Dense { return trial.Product(s.load("A.qr/Q.npy"), s.load("A.qr/R.npy")) },
			"svd -k 6": func() *mat.Dense {
				return trial.Product(s.load("A.svd/U.npy"), trial.Diagonal(s.result("A.svd").Values), s.load("A.svd/Vt.npy"))
			},
			"eig -k 6": func() *mat.Dense {
				return trial.Product(s.load("A.eig/vectors.npy"), trial.Diagonal(s.result("A.eig").Values), s.load("A.eig/vectors.npy").T())
			},
			"cp -k 6": func() *mat.Dense {
				return trial.Product(s.load("A.cp/factor_0.npy"), trial.Diagonal(s.result("A.cp").Values), s.load("A.cp/factor_1.npy").T())
			},
		}
		for command, product := range products {
			p := s.start("%s A.npy --force %s", command, where).exits(0)
			if gap := trial.Gap(product(), a); gap > 1e-9 || !strings.Contains(p.stdout.String(), "converged") {
				t.Errorf("%s %s: off by %g:\n%s", command, where, gap, p.stdout.String())
			}
			p.leavesNoProcess()
		}
	}
	s.holdsOnly("A.npy", "A.qr", "A.svd", "A.eig", "A.cp")
}

func TestTheResultFile(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	p := s.start("svd gen:lowrank:900x400 -k 3 --workers 2 --json --values-only --tol 0 --iters 4").exits(0)
	if p.stdout.String() != s.text("lowrank.svd/result.json") {
		t.Errorf("--json printed\n%s", p.stdout.String())
	}
	var fields map[string]json.RawMessage
	must(t, json.Unmarshal([]byte(p.stdout.String()), &fields))
	for name, want := range map[string]string{"format": "1", "command": `"svd"`, "converged": "null", "workers": "2", "restarts": "0", "resumed_from": "0", "iterations": "4"} {
		if string(fields[name]) != want {
			t.Errorf("%s is %s, want %s", name, fields[name], want)
		}
	}
	r := s.result("lowrank.svd")
	if r.Messages == 0 || r.WireBytes <= r.Bytes || r.Seconds.Compute <= 0 || len(r.Residuals) != 3 || !slices.Equal(r.Files, []string{"S.npy"}) {
		t.Errorf("%+v", r)
	}
}

func TestCSVHoldsTheSameNumbers(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start("qr gen:lowrank:30000x3 -o binary --workers 2").exits(0)
	s.start("qr gen:lowrank:30000x3 -o text --workers 2 --save-as csv --quiet").exits(0)
	want, row := s.load("binary/Q.npy"), 0
	for line := range strings.Lines(s.text("text/Q.csv")) {
		for col, field := range strings.Split(strings.TrimSpace(line), ",") {
			if value, err := strconv.ParseFloat(field, 64); err != nil || value != want.At(row, col) {
				t.Fatalf("row %d is %q", row, line)
			}
		}
		row++
	}
	if row != 30000 || s.exists("text/Q.npy") {
		t.Errorf("%d rows", row)
	}
}

func TestAnUnfinishedRunExits3WithItsResults(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, args := range []string{"cp gen:cp:9x9x9 -k 4", "eig gen:mesh:50x50 -k 4", "svd gen:graph:2000 -k 4"} {
		s.start("%s --iters 2 -o out --force --quiet", args).exits(3, "not converged.*--iters")
		if r := s.result("out"); *r.Converged || r.Error <= 1e-6 || !s.exists("out/"+r.Files[1]) {
			t.Errorf("%+v", r)
		}
	}
}

func TestBadInputExits2WithOneMessage(t *testing.T) {
	t.Parallel()
	s, a := newSite(t), trial.Gaussian(1, 60, 60)
	s.save("good.npy", a)
	s.write("short.npy", s.text("good.npy")[:9000])
	a.Set(58, 2, math.NaN())
	s.save("nan.npy", a)
	s.write("late.mtx", "%%MatrixMarket matrix coordinate real general\n9 9 901\n"+strings.Repeat("1 1 1\n", 900)+"2 2 x\n")
	s.write("vast.tns", "4000000000 4000000000 4000000000 1\n")
	for args, want := range map[string]string{
		"svd absent.npy": "absent.npy: no such file", "svd short.npy": "short.npy.*truncated", "qr nan.npy": `\[58 2\].*NaN`,
		"svd late.mtx": "line 903", "svd good.npy -k 61": "1 to 60", "eig good.npy -k 2": "not symmetric",
		"cp vast.tns -k 900": "not enough memory", "svd gen:lowrank:9x9,rnak=2": "rnak", "qr gen:cp:3x3x3": "two dimensions",
		"svd good.npy --tol 2": "tolerance", "eig gen:mesh:40x40 -k 2 --tol 0": "number of iterations",
		"eig gen:mesh:99x99x99 -k 20 --memory 100MB": "needs about",
	} {
		for _, where := range []string{"", "--workers 3"} {
			if said := s.start("%s -o out %s", args, where).exits(2, want).stderr.String(); strings.Count(said, "\n") != 1 {
				t.Errorf("%s %s said:\n%s", args, where, said)
			}
		}
	}
	for args, want := range map[string]string{"svd": "one input", "eig good.npy": "rank", "svd good.npy -k 0": "1 or more", "svd good.npy --method x": "lanczos", "sdv": "svd"} {
		s.start("%s", args).exits(2, want, "--help")
	}
	s.holdsOnly("good.npy", "short.npy", "nan.npy", "late.mtx", "vast.tns")
}

func TestOnlyAResultIsEverReplaced(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const small = "svd gen:lowrank:20x9"
	must(t, os.Mkdir(s.path("out"), 0o777))
	s.start(small + " -o out").exits(0)
	first := s.text("out/result.json")
	s.start(small+" -o out").exits(2, "--force")
	s.start(small+" -o out --force -k 10").exits(2, "rank")
	s.write("out/notes.txt", "mine")
	s.write("file", "mine")
	s.write("foreign/result.json", `{"score": 3}`)
	for out, want := range map[string]string{"out": "notes.txt", "file": "cannot hold", "foreign": "not part of a result", ".": "not part of a result"} {
		s.start(small+" --force -o %s", out).exits(2, want)
	}
	if s.text("out/result.json") != first || s.text("out/notes.txt")+s.text("file") != "minemine" {
		t.Error("something was overwritten")
	}
	must(t, os.Remove(s.path("out/notes.txt")))
	s.start("qr out/U.npy -o out --force").exits(0)
	if s.exists("out/U.npy") || !s.exists("out/Q.npy") {
		t.Error("the result was not replaced whole")
	}
	running := s.start(endless + " -o busy")
	running.says("computing")
	s.start(small+" -o busy").exits(2, "another job")
}

func TestInterruptLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	for _, where := range []string{"", "--workers 3"} {
		s := newSite(t)
		p := s.start("%s -o out %s", endless, where)
		s.eventually("the job to start", patience, func() bool { return s.exists(".out.partial") && len(p.group()) > strings.Count(where, "3")*3 })
		must(t, syscall.Kill(-p.cmd.Process.Pid, syscall.SIGINT)) // to the whole group, as a terminal does
		p.exits(130).leavesNoProcess()
		s.holdsOnly()
	}
}

func TestLocalJobsListenOnNothingPublic(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/proc/net/tcp"); err != nil {
		t.Skip("needs /proc")
	}
	s := newSite(t)
	for where, want := range map[string]int{"-o a": 0, "-o b --workers 2": 2} {
		p := s.start("%s %s", endless, where)
		p.says("computing")
		var sockets []string
		for _, id := range p.group() {
			sockets = append(sockets, internetSockets(id)...)
		}
		if len(sockets) != want || slices.ContainsFunc(sockets, func(s string) bool { return !strings.HasPrefix(s, "udp 0100007F:") }) {
			t.Errorf("%s: sockets %q", where, sockets)
		}
		p.stop()
	}
	entries, err := os.ReadDir(s.temp)
	must(t, err)
	if info, err := entries[0].Info(); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the sockets' folder is %v", info)
	}
}

func internetSockets(id int) (found []string) {
	files, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", id))
	for _, f := range files {
		target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%s", id, f.Name()))
		for _, kind := range []string{"tcp", "tcp6", "udp", "udp6"} {
			table, _ := os.ReadFile("/proc/net/" + kind)
			for line := range strings.Lines(string(table)) {
				if fields := strings.Fields(line); target == "socket:["+fields[9]+"]" {
					found = append(found, kind+" "+fields[1])
				}
			}
		}
	}
	return found
}

func TestAllReduceCommand(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start("allreduce --workers 3 --bytes 8,8000000 --data counts --compress always").exits(0)
	if r := s.result("cluster.allreduce"); len(r.Values) != 2 || r.Values[0] <= 0 || r.WireBytes*3 > r.Bytes {
		t.Errorf("%+v", r)
	}
}
