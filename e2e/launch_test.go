package e2e

import (
	"fmt"
	"syscall"
	"testing"
)

// tasks starts three tasks as a launcher on one host would, task 0 last.
func (s *site) tasks(args string) (tasks [3]*process) {
	for rank := 2; rank >= 0; rank-- {
		env := []string{fmt.Sprint("SLURM_PROCID=", rank), "SLURM_STEP_NUM_TASKS=3", "SLURM_STEP_NUM_NODES=1", "SLURM_JOB_ID=7", "SLURM_STEP_ID=0"}
		tasks[rank] = s.with(env...).start("%s -o out", args)
	}
	return tasks
}

func TestEveryTaskExitsWithTheJobsCode(t *testing.T) {
	t.Parallel()
	for args, code := range map[string]int{quick: 0, quick + " --iters 1": 3, "svd absent.npy": 2} {
		s := newSite(t)
		s.write(".out.7-0-meet", `{"Key": "c3RhbGU=", "Addresses": []}`)
		for rank, task := range s.tasks(args) {
			if task.exits(code); rank > 0 && task.stdout.String()+task.stderr.String() != "" {
				t.Errorf("task %d spoke: %s", rank, task.stderr.String())
			}
		}
		if code == 2 {
			s.holdsOnly()
		} else if s.holdsOnly("out"); s.result("out").Workers != 3 {
			t.Errorf("%d workers", s.result("out").Workers)
		}
	}
}

func TestTasksEndWhenTask0Dies(t *testing.T) {
	t.Parallel()
	tasks := newSite(t).tasks(endless)
	tasks[0].says("computing")
	tasks[0].signal(syscall.SIGKILL)
	tasks[1].exits(1, "task 0 ended")
	tasks[2].exits(1, "task 0 ended")
}

func TestALoneCallInABatchScriptIsEmbedded(t *testing.T) {
	t.Parallel()
	s := newSite(t).with("SLURM_PROCID=0", "SLURM_NTASKS=4", "SLURM_JOB_ID=7", "JOB_COMPLETION_INDEX=2")
	if s.start(quick + " -o out").exits(0); s.result("out").Workers != 1 {
		t.Error("it did not run alone")
	}
	s.with("SLURM_PROCID=1", "SLURM_STEP_NUM_TASKS=4").start(quick+" -o other --wait 100ms").exits(1, "did not find task 0", "--workers 1")
}
