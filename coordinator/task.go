package coordinator

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/manyfold-go/manyfold/internal/network"
	"github.com/manyfold-go/manyfold/internal/store"
	"github.com/manyfold-go/manyfold/internal/wire"
	"github.com/manyfold-go/manyfold/worker"
)

// Task is one of the processes that a launcher started for a job. Each is a worker, and task 0 also coordinates.
type Task struct {
	Rank, Size int
	// Seed is task 0's address. Without it, the tasks meet through a private file beside Out.
	Seed    string
	KeyFile string
	Out     string
	Wait    time.Duration

	id      string
	oneHost bool
	worker  *worker.Worker
}

// invitation is what the other tasks need to find task 0.
type invitation struct {
	Key       network.Key
	Addresses []string
}

func (t *Task) invitationPath() string {
	out, _ := filepath.Abs(t.Out) // fails only without a working folder, and then so does all else
	return store.Beside(out, t.id+"meet")
}

func (t *Task) configuredKey() (network.Key, error) {
	path, err := network.KeyPath(t.KeyFile)
	if err != nil {
		return nil, err
	}
	return network.ReadKey(path)
}

func (t *Task) startWorker(n *network.Network, port string) (err error) {
	host := ""
	if t.oneHost && t.Seed == "" {
		host = "127.0.0.1"
	}
	t.worker, err = worker.Start(worker.Config{Network: n, Listen: net.JoinHostPort(host, port), Alone: true})
	return err
}

// Lead starts task 0's worker and returns once every task has joined it. Call Finish afterwards, whatever happens.
func (t *Task) Lead(ctx context.Context, notice func(string)) (_ Cluster, err error) {
	key, port := network.NewKey(), "0"
	if t.Seed != "" {
		if key, err = t.configuredKey(); err != nil {
			return nil, err
		}
		_, port, _ = net.SplitHostPort(network.WithPort(t.Seed))
	}
	n, err := network.TCP(key)
	if err == nil {
		err = t.startWorker(n, port)
	}
	if err != nil {
		return nil, err
	}
	_, port, _ = net.SplitHostPort(t.worker.Address())
	if t.Seed == "" {
		defer os.Remove(t.invitationPath())
		if err := t.invite(key, port); err != nil {
			return nil, fmt.Errorf("cannot leave the file through which the tasks meet: %w", err)
		}
	}
	cluster := &Standing{Net: n, Seeds: []string{net.JoinHostPort("127.0.0.1", port)}, Workers: t.Size, Wait: t.Wait}
	members, err := cluster.Members(ctx, notice)
	return gathered{cluster, members}, err
}

// gathered is a cluster whose members are settled.
type gathered struct {
	Cluster
	members []*wire.Member
}

func (g gathered) Members(context.Context, func(string)) ([]*wire.Member, error) {
	return g.members, nil
}

func (t *Task) invite(key network.Key, port string) error {
	inv, hosts := invitation{Key: key}, network.HostAddresses()
	if t.oneHost {
		hosts = hosts[len(hosts)-1:]
	}
	for _, host := range hosts {
		inv.Addresses = append(inv.Addresses, net.JoinHostPort(host.String(), port))
	}
	text, err := json.Marshal(inv)
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(t.invitationPath()), 0o777)); err != nil {
		return err
	}
	return network.WritePrivate(t.invitationPath(), text, os.Rename)
}

// Finish passes task 0's exit code to the others.
func (t *Task) Finish(code int) {
	if t.worker != nil {
		t.worker.Finish(code)
	}
}

// Follow is the life of every other task: it works for task 0, and returns that task's exit code.
func (t *Task) Follow(ctx context.Context) (code int, err error) {
	n, leader, err := t.findLeader(ctx)
	if err == nil {
		err = t.startWorker(n, "0")
	}
	if err != nil {
		return 0, err
	}
	defer t.worker.Stop()
	conn, err := n.Dial(leader)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	verdict, err := wire.NewWorkerClient(conn).Await(ctx, &wire.Empty{})
	if err != nil {
		return 0, network.Explain(leader, err)
	}
	_, _ = verdict.Header() // once task 0 holds this call, it cannot end without answering
	joinErr := t.worker.Join(ctx, []string{leader})
	if errors.Is(joinErr, worker.ErrIncompatible) {
		return 0, joinErr
	}
	exit, err := verdict.Recv()
	if err != nil {
		return 0, cmp.Or(context.Cause(ctx), errors.Join(errors.New("task 0 ended without a result"), joinErr))
	}
	return int(exit.GetCode()), nil
}

// findLeader reads the invitation again on every try, since an earlier launch may have left a stale one.
func (t *Task) findLeader(ctx context.Context) (*network.Network, string, error) {
	for began := time.Now(); ; {
		inv, err := t.readInvitation()
		if err != nil && t.Seed != "" {
			return nil, "", err
		}
		if err == nil {
			var n *network.Network
			if n, err = network.TCP(inv.Key); err != nil {
				return nil, "", err
			}
			var leader string
			if leader, err = firstToAnswer(ctx, n, inv.Addresses); err == nil || t.Seed != "" && errors.Is(err, network.ErrWrongKey) {
				return n, leader, err
			}
		}
		if time.Since(began) > t.Wait {
			return nil, "", fmt.Errorf("task %d did not find task 0 in %v: %w; the tasks need a shared output folder or MANYFOLD_JOIN, and --workers 1 makes each run a job of its own", t.Rank, t.Wait, err)
		}
		select {
		case <-ctx.Done():
			return nil, "", context.Cause(ctx)
		case <-time.After(min(20*time.Millisecond+time.Since(began)/10, time.Second)):
		}
	}
}

func (t *Task) readInvitation() (inv invitation, err error) {
	if t.Seed != "" {
		inv.Addresses = []string{network.WithPort(t.Seed)}
		inv.Key, err = t.configuredKey()
		return inv, err
	}
	if folder, err := os.Open(filepath.Dir(t.invitationPath())); err == nil {
		_ = folder.Close() // opening it makes NFS forget that the file was missing
	}
	text, err := os.ReadFile(t.invitationPath())
	if err == nil {
		err = json.Unmarshal(text, &inv)
	}
	return inv, err
}

// firstToAnswer tries the addresses side by side, each a moment after the one before.
func firstToAnswer(ctx context.Context, n *network.Network, addresses []string) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		address string
		err     error
	}
	answers := make(chan answer, len(addresses))
	for i, address := range addresses {
		defer time.AfterFunc(time.Duration(i)*100*time.Millisecond, func() {
			_, _, err := n.Ask(ctx, address, 0)
			answers <- answer{address, err}
		}).Stop()
	}
	err := errors.New("it has no address")
	for i := range addresses {
		a := <-answers
		if a.err == nil {
			return a.address, nil
		}
		if i == 0 {
			err = a.err
		}
	}
	return "", err
}
