package e2e

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/manyfold-go/manyfold/internal/network"
	"github.com/manyfold-go/manyfold/internal/trial"
	"github.com/manyfold-go/manyfold/internal/wire"
)

const quick = "eig gen:mesh:30x31 -k 4"

func (s *site) keyPath() string { return filepath.Join(s.home, "manyfold", "key") }

func (s *site) network() *network.Network {
	key, err := network.ReadKey(s.keyPath())
	must(s.T, err)
	n, err := network.TCP(key)
	must(s.T, err)
	return n
}

func (s *site) members(seed string) (members []struct{ Name, Address string }) {
	s.Helper()
	must(s.T, json.Unmarshal([]byte(s.start("members --join %s --json", seed).exits(0).stdout.String()), &members))
	return members
}

func (s *site) metric(address, name string) float64 {
	s.Helper()
	response, err := http.Get("http://" + address + "/metrics")
	must(s.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(s.T, err)
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)`).FindSubmatch(text)
	if match == nil {
		s.Fatalf("no %s in\n%s", name, text)
	}
	value, err := strconv.ParseFloat(string(match[1]), 64)
	must(s.T, err)
	return value
}

func TestAStandingCluster(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	c := s.startCluster(2, "--threads 1")
	c.add(s, "--threads 3 --metrics 127.0.0.1:0")
	if info, err := os.Stat(s.keyPath()); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the key file is %v, %v", info, err)
	}
	s.eventually("gossip to reach the second worker", patience, func() bool { return len(s.members(c.addresses[1])) == 3 })
	for flags, workers := range map[string]int{"": 3, "--workers 2": 2} {
		s.start("%s --join %s -o out --force %s", quick, c.seed, flags).exits(0)
		if s.sameValues(s.result("out"), s.reference(quick)); s.result("out").Workers != workers {
			t.Errorf("%q ran on %d workers", flags, s.result("out").Workers)
		}
	}
	s.start("%s --join %s --workers 4 --wait 1s", quick, c.seed).exits(1, "3 of 4")

	s.with("MANYFOLD_JOIN=" + c.seed).start("qr gen:lowrank:1000x4 -o sizes").exits(0)
	for _, rank := range s.result("sizes").Ranks {
		if rank.Entries != 800*rank.Threads {
			t.Errorf("a worker with %d of 5 threads held %d of 4,000 entries", rank.Threads, rank.Entries)
		}
	}
	metrics := c.workers[2].says(`serving metrics" at=(\S+)`)
	s.eventually("the metrics", patience, func() bool {
		return s.metric(metrics, "manyfold_jobs_finished_total") >= 2 && s.metric(metrics, "manyfold_sent_bytes_total") > 0
	})
	profile, err := http.Get("http://" + metrics + "/debug/pprof/heap")
	must(t, err)
	if must(t, profile.Body.Close()); profile.StatusCode != http.StatusOK {
		t.Errorf("pprof: %s", profile.Status)
	}
}

// /proc/self/cwd names another folder in each process, as one path does on machines that share no disk.
func TestWorkersNeedNoSharedFiles(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/proc/self/cwd"); err != nil {
		t.Skip("needs /proc")
	}
	s, a := newSite(t), trial.Gaussian(1, 9000, 70)
	c := s.startCluster(3, "")
	s.save("A.npy", a)
	c.workers[1].site.save("A.npy", trial.Gaussian(2, 9000, 70))
	s.start("qr /proc/self/cwd/A.npy -o /proc/self/cwd/out --join %s", c.seed).exits(0)
	if gap := trial.Gap(trial.Product(s.load("out/Q.npy"), s.load("out/R.npy")), a); gap > 1e-12 {
		t.Errorf("off by %g", gap)
	}
	s.write("X.tns", strings.Repeat("1 2 3 0.5\n3 2 1 1\n", 50_000))
	s.start("cp /proc/self/cwd/X.tns -k 2 -o /proc/self/cwd/tensor --join %s", c.seed).exits(0)
	s.sameValues(s.result("tensor"), s.reference("cp -k 2 "+s.path("X.tns")))
	c.workers[0].site.holdsOnly()
}

func TestTheSecondJobWaitsAndSaysSo(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	c := s.startCluster(3, "")
	first := s.start("%s --join %s -o first", endless, c.seed)
	c.workers[0].says("job started")
	second := s.start("%s --join %s -o second", quick, c.addresses[2])
	second.says("waiting for worker .* another job")
	first.signal(syscall.SIGINT)
	second.exits(0)

	var crowd []*process
	for i := range 6 {
		crowd = append(crowd, s.start("%s --join %s -o crowd%d", quick, c.addresses[i%3], i))
	}
	for _, p := range crowd {
		p.exits(0)
	}
}

func TestNobodyGetsInWithoutTheKey(t *testing.T) {
	t.Parallel()
	s, stranger := newSite(t), newSite(t)
	c := s.startCluster(1, "")
	attempts := []string{"worker", "members", quick}
	for _, args := range attempts {
		stranger.start("%s --join %s", args, c.seed).exits(1, "cluster key")
	}
	if _, err := os.Stat(stranger.keyPath()); err == nil {
		t.Error("a joining process created a key")
	}
	stranger.write("key", "not the key of this cluster")
	for _, args := range attempts {
		stranger.start("%s --join %s --key-file key", args, c.seed).exits(1, "cluster key is the likely cause")
	}

	plain, err := grpc.NewClient("passthrough:///"+c.seed, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	must(t, err)
	defer plain.Close()
	if _, err := wire.NewWorkerClient(plain).Members(t.Context(), &wire.MembersRequest{}); status.Code(err) != codes.Unavailable {
		t.Errorf("plain text got %v", err)
	}
	for _, protocol := range []string{"udp", "tcp"} {
		conn, err := net.Dial(protocol, c.seed)
		must(t, err)
		_, err = conn.Write([]byte(strings.Repeat("\x01not a frame", 100)))
		must(t, err)
		must(t, conn.Close())
	}
	holder, err := s.network().Dial(c.seed)
	must(t, err)
	defer holder.Close()
	stream, err := wire.NewWorkerClient(holder).Gossip(t.Context())
	must(t, err)
	_ = stream.Send(&wire.Chunk{Data: make([]byte, 16<<20)})
	if _, err := stream.Recv(); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("an oversized message got %v", err)
	}
	if s.start("%s --join %s -o out", quick, c.seed).exits(0); len(s.members(c.seed)) != 1 {
		t.Error("a stranger joined")
	}
}

func TestMixedVersionsAreRefusedByName(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	c, other := s.startCluster(1, ""), s.path("other")
	must(t, build(other, "v0.0.7"))
	for _, args := range []string{"worker", quick} {
		s.launch(append([]string{other, "--join", c.seed}, strings.Fields(args)...)...).exits(1, "v0.0.7", "dev", c.workers[0].says(`name=(\S+)`))
	}
}

func TestAWorkerDrainsOnSIGTERM(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	c := s.startCluster(1, "")
	c.add(s, "--health 127.0.0.1:0")
	leaving := c.workers[1]
	conn, err := grpc.NewClient("passthrough:///"+leaving.says(`health checks" at=(\S+)`), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	must(t, err)
	defer conn.Close()
	serving := func(service string) bool {
		answer, err := health.NewHealthClient(conn).Check(t.Context(), &health.HealthCheckRequest{Service: service})
		must(t, err)
		return answer.GetStatus() == health.HealthCheckResponse_SERVING
	}
	p := s.start("cp gen:cp:30x30x30,noise=3 -k 8 --tol 0 --iters 2000 --join %s -o out", c.seed)
	leaving.says("job started")
	c.workers[0].signal(syscall.SIGSTOP) // holds the job open while the other drains
	if !serving("") {
		t.Error("a busy worker is not ready")
	}
	leaving.signal(syscall.SIGTERM)
	if leaving.says("draining"); serving("") || !serving("liveness") {
		t.Error("a draining worker must be alive and not ready")
	}
	c.workers[0].signal(syscall.SIGCONT)
	p.exits(0)
	leaving.exits(0, "job ended")
	if r := s.result("out"); r.Workers != 2 || r.Restarts != 0 {
		t.Errorf("%d workers, %d restarts", r.Workers, r.Restarts)
	}
	s.eventually("the worker to leave", 30*time.Second, func() bool { return len(s.members(c.seed)) == 1 })
}
