//go:build root

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const slurmConfig = `ClusterName=test
SlurmctldHost=%[1]s(127.0.0.1)
SlurmUser=root
AuthInfo=socket=%[2]s/munge.sock
StateSaveLocation=%[2]s/state
SlurmdSpoolDir=%[2]s/%%n
SlurmctldPidFile=%[2]s/controller.pid
SlurmdPidFile=%[2]s/%%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
NodeName=n1 NodeHostname=%[1]s NodeAddr=127.0.0.1 Port=17001 CPUs=1
NodeName=n2 NodeHostname=%[1]s NodeAddr=127.0.0.1 Port=17002 CPUs=1
PartitionName=test Nodes=ALL Default=YES State=UP
`

// startSlurm runs a controller and two nodes on one host of a private network.
func (s *site) startSlurm() *site {
	hostname, err := os.Hostname()
	must(s.T, err)
	folder, err := os.MkdirTemp("", "slurm")
	must(s.T, err)
	s.Cleanup(func() { _ = os.RemoveAll(folder) })
	config := filepath.Join(folder, "slurm.conf")
	must(s.T, os.WriteFile(config, fmt.Appendf(nil, slurmConfig, strings.Split(hostname, ".")[0], folder), 0o644))
	host := s.newLAN(1).hosts[0].with("SLURM_CONF=" + config)
	host.shell("umask 077; head -c 64 /dev/urandom > %s/munge.key", folder)
	host.launch("sh", "-c", "cd $0; exec munged -F -f -S $0/munge.sock --key-file $0/munge.key --pid-file $0/munge.pid --seed-file $0/munge.seed", folder).says("Created")
	for _, daemon := range []string{"slurmctld -D -i", "slurmd -D -N n1", "slurmd -D -N n2"} {
		p := host.launch(strings.Fields(daemon)...)
		s.Cleanup(func() {
			if s.Failed() {
				s.Log(daemon, p.stderr.String())
			}
		})
	}
	s.eventually("two idle nodes", 30*time.Second, func() bool { return strings.Contains(host.shell("sinfo -h -o '%%D %%t' || true"), "2 idle\n") })
	return host
}

// checkLauncher runs a job that succeeds and one that is refused, and looks at every task's exit code.
func checkLauncher(s *site, launcher string, tasks int) {
	s.Helper()
	for args, code := range map[string]int{quick: 0, "svd absent.npy": 2} {
		said := s.shell(`%s sh -c 'manyfold %s --quiet; echo "task exited with $?"'`, launcher, args)
		if said != strings.Repeat(fmt.Sprintf("task exited with %d\n", code), tasks) {
			s.Errorf("%s %s:\n%s", launcher, args, said)
		}
	}
	if s.sameValues(s.result("mesh.eig"), s.reference(quick)); s.result("mesh.eig").Workers != tasks {
		s.Errorf("%d workers", s.result("mesh.eig").Workers)
	}
	s.shell("rm -r mesh.eig; test -z \"$(ls -A)\"")
}

func TestRootSlurm(t *testing.T) {
	s := newSite(t).startSlurm()
	checkLauncher(s, "srun -N2", 2)
	script, err := filepath.Abs("../deploy/manyfold.sbatch")
	must(t, err)
	s.shell("sbatch --wait %s %s -o batch", script, quick)
	s.shell("sbatch --wait -N2 --wrap 'manyfold %s -o lone'", quick)
	if batch, lone := s.result("batch").Workers, s.result("lone").Workers; batch != 2 || lone != 1 {
		t.Errorf("%d workers under srun and %d in a lone call", batch, lone)
	}
}

func TestRootOpenMPI(t *testing.T) {
	checkLauncher(newSite(t).newLAN(1).hosts[0], "mpirun --allow-run-as-root --oversubscribe --host localhost:3 -n 3", 3)
}

func TestRootTheSystemdUnitIsValid(t *testing.T) {
	s := newSite(t)
	unit, err := os.ReadFile("../deploy/manyfold-worker.service")
	must(t, err)
	s.write("manyfold-worker.service", strings.ReplaceAll(string(unit), "/usr/local/bin/manyfold", binary))
	if said := s.shell("systemd-analyze verify ./manyfold-worker.service 2>&1"); strings.Contains(said, "manyfold-worker") {
		t.Error(said)
	}
}
