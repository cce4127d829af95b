//go:build root

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/manyfold-go/manyfold/internal/trial"
)

// workload is the part of a Job or StatefulSet that says what its pods run.
type workload struct {
	Metadata struct{ Name string }
	Spec     struct {
		Completions, Replicas int
		ServiceName           string
		Template              struct {
			Spec struct {
				Subdomain       string
				SecurityContext struct{ RunAsUser, RunAsGroup int }
				Containers      []struct {
					Args []string
					Env  []struct{ Name, Value string }
				}
			}
		}
	}
}

// admitted gives both manifests to a real API server that enforces the restricted pod security standard, and reads them back.
func admitted(s *site) (job, statefulSet workload) {
	deploy, err := filepath.Abs("../deploy")
	must(s.T, err)
	l := s.newLAN(1)
	host := l.hosts[0]
	host.shell("openssl genrsa -out accounts.key 2048; echo 'secret,admin,admin,system:masters' > tokens")
	host.launch("etcd", "--data-dir", "etcd", "--listen-client-urls", "http://127.0.0.1:2379", "--advertise-client-urls", "http://127.0.0.1:2379")
	host.launch("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--cert-dir=certificates", "--bind-address=127.0.0.1", "--advertise-address="+l.ip(0),
		"--service-cluster-ip-range=10.78.0.0/24", "--token-auth-file=tokens", "--authorization-mode=RBAC", "--service-account-issuer=https://test",
		"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key")
	const kubectl = "kubectl --server https://127.0.0.1:6443 --token secret --insecure-skip-tls-verify --warnings-as-errors"
	s.eventually("the API server", patience, func() bool { return host.shell(kubectl+" get --raw /readyz || true") == "ok" })
	host.shell(kubectl + " label namespace default pod-security.kubernetes.io/warn=restricted")
	host.shell(kubectl+" apply --validate=strict -f %s/kubernetes-job.yaml -f %[1]s/kubernetes-statefulset.yaml", deploy)
	must(s.T, json.Unmarshal([]byte(host.shell(kubectl+" get job manyfold-job -o json")), &job))
	must(s.T, json.Unmarshal([]byte(host.shell(kubectl+" get statefulset manyfold -o json")), &statefulSet))
	return job, statefulSet
}

// pods makes each pod a host and a root folder that holds what the image and the volumes would.
// Cluster DNS is played by /etc/hosts.
func (w workload) pods(s *site) (start func(pod int, args ...string) *process) {
	count, spec := w.Spec.Completions+w.Spec.Replicas, w.Spec.Template.Spec
	l := s.newLAN(count)
	var names string
	for i := range count {
		names += fmt.Sprintf("%s %s-%d.%s %[4]s\n", l.ip(i), w.Metadata.Name, i, spec.Subdomain+w.Spec.ServiceName)
	}
	user := fmt.Sprint(spec.SecurityContext.RunAsUser, ":", spec.SecurityContext.RunAsGroup)
	for i := range count {
		s.write(fmt.Sprint(i, "/etc/hosts"), names)
		s.write(fmt.Sprint(i, "/etc/manyfold/key"), "the key from the Secret")
		s.shell("cp %s %d/manyfold; mkdir %[2]d/data; chown %s %[2]d/data", binary, i, user)
	}
	return func(pod int, args ...string) *process {
		var env []string
		for _, variable := range spec.Containers[0].Env {
			env = append(env, variable.Name+"="+variable.Value)
		}
		if w.Spec.Completions > 0 {
			env = append(env, fmt.Sprint("JOB_COMPLETION_INDEX=", pod))
		}
		if args == nil {
			args = spec.Containers[0].Args
		}
		return l.hosts[pod].with(env...).launch(slices.Concat([]string{"chroot", "--userspec", user, fmt.Sprint(pod), "/manyfold"}, args)...)
	}
}

func TestRootKubernetes(t *testing.T) {
	job, statefulSet := admitted(newSite(t))
	a := trial.WithSpectrum(2000, trial.Series(200, func(i float64) float64 { return 1 / (1 + i) }))
	check := func(s *site, out string, workers int) {
		r := s.result(out)
		if s.sameValues(r, s.reference("svd -k 20 "+s.path("0/data/A.npy"))); r.Workers != workers {
			s.Errorf("%d workers", r.Workers)
		}
	}

	t.Run("Job", func(t *testing.T) {
		s := newSite(t)
		start := job.pods(s)
		s.save("0/data/A.npy", a)
		for _, pod := range []*process{start(3), start(2), start(0), start(1)} {
			pod.exits(0)
		}
		check(s, "0/data/A.svd", 4)
	})
	t.Run("StatefulSet", func(t *testing.T) {
		s := newSite(t)
		start := statefulSet.pods(s)
		s.save("0/data/A.npy", a)
		pods := []*process{start(0), start(1), start(2)}
		const submit = "svd /data/A.npy -k 20 -o /data/out --force --join manyfold:7946 --workers 3"
		start(0, strings.Fields(submit)...).exits(0)
		check(s, "0/data/out", 3)

		pods[1].signal(syscall.SIGTERM)
		pods[1].exits(0, `"msg":"stopped"`)
		pods[2].stop()
		_, _ = start(1), start(2)
		start(0, strings.Fields(submit)...).exits(0)
		check(s, "0/data/out", 3)
	})
}
