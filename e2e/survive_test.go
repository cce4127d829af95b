package e2e

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/manyfold-go/manyfold/coordinator"
	"github.com/manyfold-go/manyfold/internal/job"
	"github.com/manyfold-go/manyfold/internal/trial"
)

// watched coordinates a job from the test, so that a fault can be aimed at a moment in it.
// It returns how long each notice took to come after the last fault.
func (s *site) watched(seeds []string, spec job.Spec, strike func(job.Progress) bool) (result job.Result, delays []time.Duration, err error) {
	var struck time.Time
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	result, err = coordinator.Run(ctx, &coordinator.Standing{Net: s.network(), Seeds: seeds, Wait: patience}, coordinator.Job{
		Spec: spec, Out: s.path("out"), Force: true,
		Progress: func(p job.Progress) {
			if strike(p) {
				struck = time.Now()
			}
		},
		Notice: func(string) { delays = append(delays, time.Since(struck)) },
	})
	return result, delays, err
}

// once strikes the first time that a phase is reported.
func once(phase string, fault func()) func(job.Progress) bool {
	return func(p job.Progress) bool {
		due := p.Phase == phase && fault != nil
		if due {
			fault()
			fault = nil
		}
		return due
	}
}

const longQR = "gen:lowrank:400000x40"

func TestAKilledWorkerInAnyPhase(t *testing.T) {
	t.Parallel()
	want := newSite(t).reference("qr --r-only " + longQR)
	for victim, phase := range []string{job.Loading, job.Computing, job.Writing} { // the first victim is the gossip seed
		s := newSite(t)
		c := s.startCluster(3, "")
		result, delays, err := s.watched(c.addresses[:1], job.Spec{Command: "qr", Input: longQR}, once(phase, c.workers[victim].stop))
		must(t, err)
		if result.Workers != 2 || result.Restarts != 1 || delays[0] > 2*time.Second {
			t.Errorf("%s: %d workers, %d restarts, noticed after %v", phase, result.Workers, result.Restarts, delays)
		}
		s.sameValues(result, want)
		s.start("qr out/Q.npy --r-only -o check").exits(0)
		s.sameValues(s.result("check"), job.Result{Values: slices.Repeat([]float64{1}, 40)})
		s.holdsOnly("out", "check")
	}
}

func TestAFrozenWorkerIsLeftBehindAndComesBack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	c, attempts := s.startCluster(3, ""), 0
	freeze := once(job.Writing, func() { c.workers[1].signal(syscall.SIGSTOP) })
	result, delays, err := s.watched(c.addresses, job.Spec{Command: "qr", Input: longQR}, func(p job.Progress) bool {
		if p.Phase == job.Loading {
			if attempts++; attempts == 2 {
				c.workers[1].signal(syscall.SIGCONT) // it goes on writing its rows of Q
			}
		}
		return freeze(p)
	})
	must(t, err)
	if result.Workers != 2 || result.Restarts != 1 || delays[0] > 15*time.Second {
		t.Errorf("%d workers, %d restarts, noticed after %v", result.Workers, result.Restarts, delays)
	}
	s.start("qr out/Q.npy --r-only -o check --join %s --workers 3", c.seeds()).exits(0)
	s.sameValues(s.result("check"), job.Result{Values: slices.Repeat([]float64{1}, 40)})
	s.holdsOnly("out", "check")
}

func TestABusyWorkerIsNotGivenUp(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	c := s.startCluster(2, "--threads 1")
	// Rank 0 spends the whole time in one small SVD, and rank 1 in one collective.
	p := s.under("nice").start("svd gen:lowrank:3500x3500 --join %s -o out", c.seed)
	c.workers[1].says("job started")
	time.Sleep(16 * time.Second)
	if p.signal(syscall.SIGINT); strings.Contains(p.exits(130).stderr.String(), "worker") {
		t.Error(p.stderr.String())
	}
}

// slowCP takes a few seconds, and has converged to rounding long before its end.
const slowCP = "cp gen:cp:60x60x60,rank=4 -k 4 --tol 0 --iters "

func (s *site) awaitCheckpoint(out string) {
	s.Helper()
	s.eventually("a checkpoint", patience, func() bool { return s.exists(out + ".checkpoint/checkpoint.json") })
}

func TestSurvivorsGoOnFromTheCheckpoint(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	p := s.start(slowCP + "20000 --workers 3 -o out")
	s.awaitCheckpoint("out")
	must(t, syscall.Kill(slices.Max(p.group()), syscall.SIGKILL))
	p.exits(0, "lost worker.*going on with 2").leavesNoProcess()
	if r := s.result("out"); r.Workers != 2 || r.Restarts != 1 || r.ResumedFrom == 0 || r.Iterations != 20000 {
		t.Errorf("%+v", r)
	}
	s.sameValues(s.result("out"), s.reference(slowCP+"200"))
	s.holdsOnly("out")
}

func TestResumeAfterTheCoordinatorIsKilled(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const args = "eig gen:mesh:25x26 -k 4 --tol 0 --iters 8000 -o out"
	p := s.start(args + " --workers 3")
	s.awaitCheckpoint("out")
	p.signal(syscall.SIGKILL)
	p.exits(-1).leavesNoProcess()

	s.start(args+" --resume --seed 1").exits(2, "other options")
	panels, err := filepath.Glob(s.path("out.checkpoint/*/right_0.npy"))
	must(t, err)
	intact, err := os.ReadFile(panels[0])
	must(t, err)
	must(t, os.WriteFile(panels[0], append(slices.Clone(intact[:len(intact)-1]), ^intact[len(intact)-1]), 0o666))
	s.start(args+" --resume").exits(2, "damaged")
	must(t, os.WriteFile(panels[0], intact, 0o666))

	s.start(args+" --resume").exits(0, "resuming from iteration")
	if r := s.result("out"); r.ResumedFrom == 0 || r.Iterations != 8000 {
		t.Errorf("%+v", r)
	}
	s.sameValues(s.result("out"), s.reference("eig gen:mesh:25x26 -k 4"))
	s.holdsOnly("out")
}

func TestStandingWorkersFreeThemselves(t *testing.T) {
	t.Parallel()
	for _, fate := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGSTOP} {
		t.Run(fate.String(), func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			c := s.startCluster(2, "")
			p := s.start("%s --join %s -o first", endless, c.seed)
			s.awaitCheckpoint("first")
			p.signal(fate)
			if s.start("%s --join %s -o second", quick, c.seed).exits(0); !s.exists("first.checkpoint/checkpoint.json") || s.exists("first") {
				t.Error("the first job must leave its checkpoint and no result")
			}
		})
	}
}

func TestRestartsAreBounded(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	c, killed := s.startCluster(coordinator.MaxRestarts+3, ""), 0
	spec := job.Spec{Command: "cp", Input: "gen:cp:20x20x20", Options: job.Options{Rank: 2, Iters: 1 << 40}}
	_, _, err := s.watched(c.addresses, spec, func(p job.Progress) bool {
		if p.Phase == job.Loading {
			c.workers[killed].stop()
			killed++
		}
		return true
	})
	if err == nil || !strings.Contains(err.Error(), "giving up") || killed != coordinator.MaxRestarts+1 {
		t.Errorf("after %d kills: %v", killed, err)
	}
}

func TestSurvivorsWithTooLittleMemory(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	c := s.startCluster(2, "--memory 150MB")
	_, _, err := s.watched(c.addresses, job.Spec{Command: "qr", Input: "gen:lowrank:500000x50"}, once(job.Computing, c.workers[1].stop))
	if err == nil || !strings.Contains(err.Error(), "surviving workers cannot hold the job: not enough memory") {
		t.Error(err)
	}
}

func TestAnInputThatChangesIsAnError(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	c := s.startCluster(2, "")
	for _, change := range []func(){
		func() { must(t, os.Truncate(s.path("A.npy"), 1000)) },
		func() { s.save("A.npy", trial.Gaussian(2, 2000, 300)) },
	} {
		s.save("A.npy", trial.Gaussian(1, 2000, 300))
		spec := job.Spec{Command: "svd", Input: s.path("A.npy"), Options: job.Options{Rank: 3, Iters: 100}}
		if _, _, err := s.watched(c.addresses, spec, once(job.Computing, change)); err == nil || !strings.Contains(err.Error(), "changed while the job was running") {
			t.Error(err)
		}
	}
	s.start("%s --join %s --workers 2 -o after", quick, c.seed).exits(0) // both have outlived the fault
	s.holdsOnly("A.npy", "after")
}

func TestAFailedWriteSparesTheEarlierResult(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start(quick + " -o out").exits(0)
	before := s.text("out/vectors.npy")
	for _, where := range []string{"", "--workers 2"} {
		s.under("sh", "-c", `ulimit -f 500 && exec "$@"`, "sh").start("qr gen:lowrank:50000x20 -o out --force %s", where).exits(1, "Q.npy: file too large")
	}
	if s.holdsOnly("out"); s.text("out/vectors.npy") != before {
		t.Error("the earlier result changed")
	}
}
