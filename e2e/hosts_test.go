//go:build root

package e2e

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// lan is hosts in network namespaces, on a bridge that has a namespace of its own. Nothing routes out of it.
type lan struct {
	site  *site
	name  string
	hosts []*site
}

var lans atomic.Int32

func (s *site) shell(format string, args ...any) string {
	s.Helper()
	return s.launch("sh", "-ec", fmt.Sprintf(format, args...)).exits(0).stdout.String()
}

func (s *site) newLAN(hosts int) *lan {
	l := &lan{site: s, name: fmt.Sprintf("manyfold-%d-%d", os.Getpid(), lans.Add(1))}
	add := func(namespace string) {
		s.shell("ip netns add %s; ip -n %[1]s link set lo up", namespace)
		s.Cleanup(func() { s.shell("ip netns del %s", namespace) })
	}
	add(l.name)
	s.shell("ip -n %s link add bridge0 up type bridge", l.name)
	for i := range hosts {
		namespace := fmt.Sprint(l.name, "-", i)
		add(namespace)
		// The first interface leads nowhere, like a container bridge on a real host.
		s.shell(`ip -n %[1]s link add decoy0 up type veth peer name decoy1; ip -n %[1]s addr add 172.30.0.1/24 dev decoy0
			ip -n %[1]s link add eth0 up type veth peer name port%[2]d netns %[3]s; ip -n %[1]s addr add %[4]s/24 dev eth0
			ip -n %[3]s link set port%[2]d master bridge0 up`, namespace, i, l.name, l.ip(i))
		l.hosts = append(l.hosts, s.under("nsenter", "--net=/run/netns/"+namespace))
	}
	return l
}

func (l *lan) ip(host int) string { return fmt.Sprint("10.77.0.", host+1) }

// startWorkers starts one on each of the first hosts, with no address given, and returns the seed's.
func (l *lan) startWorkers(count int) (seed string) {
	seed = l.ip(0) + ":7946"
	l.hosts[0].start("worker --listen :7946").says("listening")
	for _, host := range l.hosts[1:count] {
		host.start("worker --join %s", seed).says("joined")
	}
	return seed
}

// block silently drops all traffic between one host and some others.
func (l *lan) block(host int, others ...int) {
	for _, other := range others {
		l.hosts[host].shell(`nft 'add table ip cut; add chain ip cut in {type filter hook input priority 0;}; add chain ip cut out {type filter hook output priority 0;}
			add rule ip cut in ip saddr %s drop; add rule ip cut out ip daddr %[1]s drop'`, l.ip(other))
	}
}

func TestRootWorkersAdvertiseTheAddressThatRoutes(t *testing.T) {
	l := newSite(t).newLAN(4)
	seed, user := l.startWorkers(3), l.hosts[3]
	members := user.members(seed)
	for _, m := range members {
		if !strings.HasPrefix(m.Address, "10.77.0.") || len(members) != 3 {
			t.Errorf("members %v", members)
		}
	}
	user.start("%s --join %s -o out", quick, seed).exits(0)
	user.sameValues(user.result("out"), user.reference(quick))
	user.start("worker --listen 127.0.0.1:0 --join %s", seed).exits(1, "cannot reach; give --listen")
}

func TestRootAWorkerThatIsCutOff(t *testing.T) {
	t.Parallel()
	l := newSite(t).newLAN(4)
	seed, user := l.startWorkers(3), l.hosts[3]
	p := user.start(slowCP+"20000 --join %s -o out", seed)
	user.awaitCheckpoint("out")
	l.block(0, 1, 2, 3)
	cut := time.Now()
	p.says("lost worker .*10.77.0.1")
	noticed := time.Since(cut)
	l.hosts[0].shell("nft delete table ip cut")
	p.exits(0)
	if r := user.result("out"); r.Workers != 2 || r.ResumedFrom == 0 || noticed > 15*time.Second {
		t.Errorf("noticed after %v: %+v", noticed, r)
	}
	t.Logf("noticed after %v", noticed)
	user.sameValues(user.result("out"), user.reference(slowCP+"200"))
	user.start("%s --join %s --workers 3 -o healed", quick, seed).exits(0)
}

func TestRootPeersThatCannotReachEachOtherAreNamed(t *testing.T) {
	t.Parallel()
	l := newSite(t).newLAN(3)
	seed := l.startWorkers(3)
	l.block(1, 2)
	l.hosts[0].start("%s --join %s -o out", quick, seed).exits(1, `worker \S+ \(10.77.0.[23]:\d+\) cannot reach worker \S+ \(10.77.0.[23]:\d+\)`)
	l.site.holdsOnly()
}

func TestRootAutoCompressesOnASlowLinkOnly(t *testing.T) {
	l := newSite(t).newLAN(2)
	seed, user := l.startWorkers(2), l.hosts[0]
	for _, shaped := range []bool{false, true} {
		for _, host := range l.hosts {
			if shaped {
				host.shell("tc qdisc add dev eth0 root tbf rate 1gbit burst 256kb latency 20ms")
			}
		}
		user.start("allreduce --bytes 8000000 --data counts --join %s -o out --force", seed).exits(0)
		if r := user.result("out"); (2*r.WireBytes < r.Bytes) != shaped {
			t.Errorf("shaped %v: %+v", shaped, r.Traffic)
		}
	}
}

func TestRootAFullDisk(t *testing.T) {
	s := newSite(t)
	s.shell("mkdir disk; mount -t tmpfs -o size=2m tmpfs disk")
	t.Cleanup(func() { s.shell("umount disk") })
	s.start(quick + " -o disk/out").exits(0)
	before := s.text("disk/out/vectors.npy")
	for _, args := range []string{"qr gen:lowrank:50000x20 --workers 2", "qr gen:lowrank:9000x20 --save-as csv", "eig gen:mesh:80x80 -k 9 --tol 0 --iters 1000000"} {
		s.start("%s -o disk/out --force", args).exits(1, "no space left on device")
		if listing := s.shell("ls -A disk"); listing != "out\n" || s.text("disk/out/vectors.npy") != before {
			t.Errorf("%s left %q", args, listing)
		}
	}
}

func TestRootThreadsFollowCPUAffinity(t *testing.T) {
	s := newSite(t).under("taskset", "-c", "0")
	if s.start(quick + " -o out").exits(0); s.result("out").Ranks[0].Threads != 1 {
		t.Errorf("%+v", s.result("out").Ranks)
	}
}

func TestRootDefaultsFollowTheControlGroup(t *testing.T) {
	s := newSite(t)
	limited := s.inControlGroup(200_000_000)
	limited.start("eig gen:mesh:99x99x99 -k 20 -o out").exits(2, "limit is (199|200)")
	if limited.start(quick + " -o out").exits(0); s.result("out").Ranks[0].Threads > 2 {
		t.Errorf("%+v", s.result("out").Ranks)
	}
}

// inControlGroup runs commands in a new control group with a memory limit.
func (s *site) inControlGroup(bytes int) *site {
	group := fmt.Sprint("/sys/fs/cgroup/manyfold-", os.Getpid())
	limit := "memory.max"
	if _, err := os.Stat("/sys/fs/cgroup/memory/memory.limit_in_bytes"); err == nil {
		group, limit = fmt.Sprint("/sys/fs/cgroup/memory/manyfold-", os.Getpid()), "memory.limit_in_bytes"
	}
	if err := os.Mkdir(group, 0o755); err != nil {
		s.Skip("cannot make a control group: ", err)
	}
	s.Cleanup(func() { _ = os.Remove(group) })
	if err := os.WriteFile(group+"/"+limit, fmt.Append(nil, bytes), 0); err != nil {
		s.Skip("cannot limit a control group: ", err)
	}
	return s.under("sh", "-c", `echo $$ > "$0"/cgroup.procs && exec "$@"`, group)
}
