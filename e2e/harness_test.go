package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manyfold-go/manyfold/internal/format/npy"
	"github.com/manyfold-go/manyfold/internal/job"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/trial"
)

var binary string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "e2e")
	if err == nil {
		binary = filepath.Join(folder, "manyfold")
		err = build(binary, "")
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	m.Run()
}

func build(path, release string) error {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags", "-X github.com/manyfold-go/manyfold/internal/version.release="+release, "-o", path, "../cmd/manyfold")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return cmd.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is a user's surroundings: a working folder, a home and a temporary folder, all of the test's own.
type site struct {
	*testing.T
	work, home, temp string
	env              []string
	wrapper          []string // put before each command
}

func newSite(t *testing.T) *site {
	temp, err := os.MkdirTemp("", "t") // short, as it holds sockets
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(temp) })
	s := &site{T: t, work: t.TempDir(), home: t.TempDir(), temp: temp}
	s.env = []string{"HOME=" + s.home, "XDG_CONFIG_HOME=" + s.home, "TMPDIR=" + temp, "PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH")}
	return s
}

func (s *site) with(env ...string) *site {
	other := *s
	other.env = slices.Concat(s.env, env)
	return &other
}

func (s *site) under(wrapper ...string) *site {
	other := *s
	other.wrapper = slices.Concat(s.wrapper, wrapper)
	return &other
}

// elsewhere has the same home and another working folder.
func (s *site) elsewhere() *site {
	other := *s
	other.work = s.TempDir()
	return &other
}

func (s *site) path(name string) string { return filepath.Join(s.work, name) }

func (s *site) write(name, content string) {
	must(s.T, os.MkdirAll(filepath.Dir(s.path(name)), 0o777))
	must(s.T, os.WriteFile(s.path(name), []byte(content), 0o666))
}

func (s *site) save(name string, a *mat.Dense) {
	rows, cols := a.Dims()
	s.write(name, string(npy.Encode("<f8", []int{rows, cols}))+string(kernel.Bytes(a.RawMatrix().Data)))
}

func (s *site) load(name string) *mat.Dense {
	s.Helper()
	a, err := trial.Read(trial.Open(s.T, s.path(name)), 1)
	must(s.T, err)
	return a
}

func (s *site) text(name string) string {
	s.Helper()
	text, err := os.ReadFile(s.path(name))
	must(s.T, err)
	return string(text)
}

func (s *site) result(out string) (r job.Result) {
	s.Helper()
	must(s.T, json.Unmarshal([]byte(s.text(filepath.Join(out, "result.json"))), &r))
	return r
}

func (s *site) exists(name string) bool {
	_, err := os.Stat(s.path(name))
	return err == nil
}

// holdsOnly checks the working folder's contents, and that the temporary folder is empty.
func (s *site) holdsOnly(want ...string) {
	s.Helper()
	var found []string
	for _, folder := range []string{s.work, s.temp} {
		entries, err := os.ReadDir(folder)
		must(s.T, err)
		for _, entry := range entries {
			found = append(found, entry.Name())
		}
	}
	if slices.Sort(want); !slices.Equal(found, want) {
		s.Fatalf("found %q, want %q", found, want)
	}
}

func (s *site) sameValues(got, want job.Result) {
	s.Helper()
	if len(want.Values) == 0 || !floats.EqualApprox(got.Values, want.Values, 2e-6) {
		s.Fatalf("values %v, want %v", got.Values, want.Values)
	}
}

func (s *site) eventually(what string, limit time.Duration, holds func() bool) {
	s.Helper()
	for began := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > limit {
			s.Fatalf("waited %v for %s", limit, what)
		}
	}
}

const patience = 90 * time.Second

// process is a command in a process group of its own, which ends with the test.
type process struct {
	site           *site
	cmd            *exec.Cmd
	stdout, stderr transcript
	ended          chan struct{}
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// start runs manyfold. Arguments are split at spaces.
func (s *site) start(format string, args ...any) *process {
	return s.launch(append([]string{binary}, strings.Fields(fmt.Sprintf(format, args...))...)...)
}

func (s *site) launch(words ...string) *process {
	s.Helper()
	words = slices.Concat(s.wrapper, words)
	p := &process{site: s, cmd: exec.Command(words[0], words[1:]...), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = s.work, s.env, &p.stdout, &p.stderr
	p.cmd.SysProcAttr, p.cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 3*time.Second
	must(s.T, p.cmd.Start())
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait()
	}()
	s.Cleanup(p.stop)
	return p
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

func (p *process) stop() {
	if p.running() {
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
	}
	<-p.ended
}

func (p *process) signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) }

// exits waits for an exit code, and for patterns in standard error.
func (p *process) exits(code int, patterns ...string) *process {
	p.site.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.site.Fatalf("%q hangs:\n%s", p.cmd.Args, p.stderr.String())
	}
	said := p.stderr.String()
	if p.cmd.ProcessState.ExitCode() != code || strings.Contains(said, "goroutine ") {
		p.site.Fatalf("%q: %v, want exit %d:\n%s%s", p.cmd.Args, p.cmd.ProcessState, code, p.stdout.String(), said)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(said) {
			p.site.Fatalf("%q did not say /%s/:\n%s", p.cmd.Args, pattern, said)
		}
	}
	return p
}

// says waits for a pattern in standard error, and returns its last group.
func (p *process) says(pattern string) string {
	p.site.Helper()
	for began, compiled := time.Now(), regexp.MustCompile(pattern); ; time.Sleep(5 * time.Millisecond) {
		running := p.running()
		if match := compiled.FindStringSubmatch(p.stderr.String()); match != nil {
			return match[len(match)-1]
		}
		if !running || time.Since(began) > patience {
			p.site.Fatalf("%q did not say /%s/:\n%s", p.cmd.Args, pattern, p.stderr.String())
		}
	}
}

// leavesNoProcess checks that the process's children have gone too.
func (p *process) leavesNoProcess() {
	p.site.Helper()
	p.site.eventually("the child processes to end", 5*time.Second, func() bool { return len(p.group()) == 0 })
}

// group lists the living processes of the group.
func (p *process) group() (ids []int) {
	table, err := exec.Command("ps", "-A", "-o", "pid=,pgid=,stat=").Output()
	must(p.site.T, err)
	for line := range strings.Lines(string(table)) {
		var id, group int
		var state string
		if _, err := fmt.Sscan(line, &id, &group, &state); err == nil && group == p.cmd.Process.Pid && state[0] != 'Z' {
			ids = append(ids, id)
		}
	}
	return ids
}

// reference runs a job on the embedded worker, in another folder.
func (s *site) reference(args string) job.Result {
	s.Helper()
	other := s.elsewhere()
	other.wrapper = nil
	other.start("%s -o reference", args).exits(0)
	return other.result("reference")
}

// cluster is standing workers, of which the first is the seed.
type cluster struct {
	workers   []*process
	addresses []string
	seed      string
}

func (s *site) startCluster(count int, flags string) *cluster {
	c := &cluster{}
	for range count {
		c.add(s, flags)
	}
	return c
}

func (c *cluster) add(s *site, flags string) {
	s.Helper()
	if c.seed != "" {
		flags += " --join " + c.seed
	}
	w := s.elsewhere().start("worker --listen 127.0.0.1:0 %s", flags)
	c.workers, c.addresses = append(c.workers, w), append(c.addresses, w.says(`msg=listening .*address=(\S+)`))
	if c.seed == "" {
		c.seed = c.addresses[0]
	} else {
		w.says("msg=joined")
	}
}

func (c *cluster) seeds() string { return strings.Join(c.addresses, ",") }
