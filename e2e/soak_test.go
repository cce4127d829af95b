//go:build soak

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/manyfold-go/manyfold/internal/format/npy"
	"github.com/manyfold-go/manyfold/internal/job"
	"github.com/manyfold-go/manyfold/internal/trial"
)

func TestSoakAHundredJobsWithAFaultEach(t *testing.T) {
	jobs := []struct{ args, array string }{
		{"qr gen:lowrank:300000x24", "Q"},
		{"svd gen:lowrank:20000x500,rank=200 -k 10 --tol 1e-10", "U"},
		{"eig gen:mesh:31x33x35 -k 8 --which smallest --tol 1e-10", "vectors"},
		{"cp gen:cp:70x70x70,rank=4 -k 4 --tol 0 --iters 2500", "factor_1"},
	}
	references, rng := newSite(t), rand.New(rand.NewPCG(2027, 1))
	lasts, tally := make([]time.Duration, len(jobs)), map[string]int{}
	for i, j := range jobs {
		began := time.Now()
		references.start("%s --workers 4 -o %d", j.args, i).exits(0)
		lasts[i] = time.Since(began)
	}
	for round := range 100 {
		kind, workers, moment := round%len(jobs), 3+rng.IntN(4), rng.Float64()
		fault, victim := []string{"kill", "kill", "kill", "kill", "kill", "kill", "kill", "coordinator", "coordinator", "freeze"}[rng.IntN(10)], rng.IntN(workers)
		t.Run(fmt.Sprint(round, "-", fault), func(t *testing.T) {
			s := newSite(t)
			p := s.start("%s --workers %d -o out", jobs[kind].args, workers)
			time.Sleep(time.Duration(0.9 * moment * float64(lasts[kind])))
			if fault == "coordinator" {
				p.signal(syscall.SIGKILL)
				<-p.ended
				p.leavesNoProcess()
				p = s.start("%s --workers %d -o out --resume --force", jobs[kind].args, 1+victim)
			}
			for fault != "coordinator" && p.running() {
				if children := slices.DeleteFunc(p.group(), func(id int) bool { return id == p.cmd.Process.Pid }); len(children) > 0 {
					_ = syscall.Kill(children[victim%len(children)], map[string]syscall.Signal{"kill": syscall.SIGKILL, "freeze": syscall.SIGSTOP}[fault])
					break
				}
			}
			p.exits(0).leavesNoProcess()
			s.holdsOnly("out")
			result, array := s.result("out"), jobs[kind].array+".npy"
			s.sameValues(result, references.result(fmt.Sprint(kind)))
			if gap := trial.Gap(s.load("out/"+array), references.load(fmt.Sprint(kind, "/", array))); gap > 1e-7 {
				t.Errorf("%s is off by %g", array, gap)
			}
			count(tally, fault, result, workers)
		})
	}
	if t.Log(tally); tally["restarted"] < 40 {
		t.Errorf("too few faults hit a running job")
	}
}

func count(tally map[string]int, fault string, r job.Result, workers int) {
	tally[fault]++
	tally["restarted"] += min(1, r.Restarts)
	tally["from a checkpoint"] += min(1, r.ResumedFrom)
	if fault != "coordinator" && r.Restarts == 0 && r.Workers < workers {
		tally["lost before the start"]++
	}
}

func TestSoakFiveHundredJobsLeaveAWorkerAsItWas(t *testing.T) {
	s := newSite(t)
	c := s.startCluster(3, "--metrics 127.0.0.1:0")
	s.save("A.npy", trial.Gaussian(1, 3000, 200))
	jobs := []string{"qr A.npy", "svd A.npy -k 3", quick, "cp gen:sparsecp:90x90x90 -k 3 --tol 0 --iters 5", "eig A.npy -k 2"}
	names := []string{"go_goroutines", "process_open_fds", "go_memstats_heap_alloc_bytes", "process_resident_memory_bytes"}
	var early []float64
	for round := 1; round <= 500; round++ {
		kind := round % len(jobs)
		if s.start("%s --join %s -o out --force", jobs[kind], c.seed).exits(2 * (kind / 4)); round != 50 && round != 500 {
			continue
		}
		time.Sleep(time.Second)
		var now []float64
		for _, w := range c.workers {
			for _, name := range names {
				now = append(now, s.metric(w.says(`serving metrics" at=(\S+)`), name))
			}
		}
		t.Logf("after %d jobs, %v of each worker: %.0f", round, names, now)
		for i, before := range early {
			if slack := []float64{12, 4, 3e6, 10e6}[i%len(names)]; now[i] > before+slack {
				t.Errorf("%s grew from %.0f to %.0f", names[i%len(names)], before, now[i])
			}
		}
		early = now
	}
}

func TestSoakThirtyTwoWorkers(t *testing.T) {
	s := newSite(t)
	for _, args := range []string{"svd gen:lowrank:64000x300 -k 5", "eig gen:graph:20000 -k 5", "cp gen:cp:64x64x64,rank=3 -k 3"} {
		s.start("%s --workers 32 -o out --force", args).exits(0).leavesNoProcess()
		r := s.result("out")
		if s.sameValues(r, s.reference(args)); r.Workers != 32 || r.Restarts != 0 {
			t.Errorf("%d workers, %d restarts", r.Workers, r.Restarts)
		}
		t.Logf("%s: started in %.2f s, done in %.2f s", args, r.Seconds.Start, r.Seconds.Total)
	}
}

// The file is nearly all holes, so it takes no room on the disk.
func TestSoakMoreThanTwoToThe32Cells(t *testing.T) {
	s := newSite(t)
	const rows, cols = 70_000_000, 64
	header := npy.Encode("|u1", []int{rows, cols})
	f, err := os.Create(s.path("A.npy"))
	must(t, err)
	for offset, data := range map[int][]byte{0: header, len(header) + 1<<31 + 5: {4}, len(header) + rows*cols - 1: {7}} {
		_, err := f.WriteAt(data, int64(offset))
		must(t, err)
	}
	must(t, f.Close())
	for _, where := range []string{"--memory 300MB", "--workers 2"} {
		s.start("qr A.npy --r-only -o out --force %s", where).exits(0)
		if r := s.load("out/R.npy"); mat.Norm(r.ColView(5), 2) != 4 || mat.Norm(r.ColView(63), 2) != 7 {
			t.Errorf("%s: %v", where, s.result("out").Values)
		}
	}
}
