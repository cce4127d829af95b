package coordinator

import (
	"cmp"
	"os"
	"strconv"
	"strings"

	"github.com/manyfold-go/manyfold/internal/fault"
)

// launchers are in order of precedence: mpirun inside a Slurm job passes Slurm's variables on.
// A batch script sees SLURM_PROCID too, but has no step, and so is not a launch.
var launchers = []struct {
	rank, size string
	id         []string // together they tell this launch from others
	local      string   // the number of tasks on this host
	hosts      string
}{
	{rank: "OMPI_COMM_WORLD_RANK", size: "OMPI_COMM_WORLD_SIZE", id: []string{"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"}, local: "OMPI_COMM_WORLD_LOCAL_SIZE"},
	{rank: "PMI_RANK", size: "PMI_SIZE", id: []string{"SLURM_JOB_ID"}, local: "MPI_LOCALNRANKS"},
	{rank: "SLURM_PROCID", size: "SLURM_STEP_NUM_TASKS", id: []string{"SLURM_JOB_ID", "SLURM_STEP_ID"}, hosts: "SLURM_STEP_NUM_NODES"},
	{rank: "JOB_COMPLETION_INDEX", size: "MANYFOLD_WORKERS"},
}

// DetectTask returns this process's place in a launch of several tasks, or nil if it runs alone.
func DetectTask() (*Task, error) {
	for _, l := range launchers {
		if os.Getenv(l.rank) == "" || os.Getenv(l.size) == "" {
			continue
		}
		rank, rankErr := strconv.Atoi(os.Getenv(l.rank))
		size, sizeErr := strconv.Atoi(os.Getenv(l.size))
		if cmp.Or(rankErr, sizeErr) != nil || rank < 0 || rank >= size {
			return nil, fault.Inputf("%s=%s and %s=%s do not name a task", l.rank, os.Getenv(l.rank), l.size, os.Getenv(l.size))
		}
		if size == 1 && len(l.id) > 0 {
			return nil, nil
		}
		t := &Task{Rank: rank, Size: size, Seed: os.Getenv("MANYFOLD_JOIN")}
		t.oneHost = os.Getenv(l.hosts) == "1" || os.Getenv(l.local) == os.Getenv(l.size)
		for _, name := range l.id {
			t.id += strings.ReplaceAll(os.Getenv(name), "/", "_") + "-"
		}
		return t, nil
	}
	return nil, nil
}
