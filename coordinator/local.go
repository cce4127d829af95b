package coordinator

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/manyfold-go/manyfold/internal/network"
	"github.com/manyfold-go/manyfold/internal/wire"
	"github.com/manyfold-go/manyfold/worker"
)

// birthLimit is how long a worker process may take to report its address.
const birthLimit = 12 * time.Second

type local struct {
	count    int
	command  []string
	birth    worker.Birth
	network  *network.Network
	children []*child
}

type child struct {
	process *exec.Cmd
	in      io.Writer
	address chan string
}

// Local is that many worker processes on this machine, with a key and sockets
// of their own. Each is started by the command, which must call worker.ServeChild.
func Local(count int, command ...string) Cluster { return &local{count: count, command: command} }

func (l *local) Network() *network.Network { return l.network }

func (l *local) Members(ctx context.Context, notice func(string)) ([]*wire.Member, error) {
	parent := os.TempDir()
	if len(parent) > 64 { // a socket's path holds about a hundred bytes
		parent = "/tmp"
	}
	l.birth = worker.Birth{Folder: filepath.Join(parent, "manyfold-"+strings.ToLower(rand.Text()[:16])), Key: network.NewKey()}
	l.network = network.Local(l.birth.Folder, l.birth.Key)
	for range l.count {
		if err := l.spawn(); err != nil {
			return nil, fmt.Errorf("cannot start a worker process: %w", err)
		}
	}
	var addresses []string
	for waiting := l.children; len(waiting) > 0; { // one at a time until there is a seed, then all at once
		batch := waiting
		if l.birth.Seed == "" {
			batch = waiting[:1]
		}
		if addresses, waiting = append(addresses, l.introduce(ctx, batch)...), waiting[len(batch):]; len(addresses) > 0 {
			l.birth.Seed = addresses[0]
		}
	}
	members, err := discover(ctx, l.network, addresses, len(addresses))
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case len(members) == 0:
		return nil, errors.Join(errors.New("no worker process started"), err)
	case len(members) < l.count:
		notice(fmt.Sprintf("only %d of %d worker processes started", len(members), l.count))
	}
	return members, nil
}

func (l *local) spawn() error {
	c := &child{process: exec.Command(l.command[0], l.command[1:]...), address: make(chan string, 1)}
	c.process.Stderr = os.Stderr
	in, err := c.process.StdinPipe()
	if err != nil {
		return err
	}
	out, err := c.process.StdoutPipe()
	if err == nil {
		err = c.process.Start()
	}
	if err != nil {
		return err
	}
	c.in, l.children = in, append(l.children, c)
	go func() {
		line, _ := bufio.NewReader(out).ReadString('\n') // empty if the process died
		c.address <- strings.TrimSpace(line)
	}()
	return nil
}

// introduce returns the addresses of those children that come to life.
func (l *local) introduce(ctx context.Context, children []*child) (addresses []string) {
	ctx, cancel := context.WithTimeout(ctx, birthLimit)
	defer cancel()
	for _, c := range children {
		_ = json.NewEncoder(c.in).Encode(l.birth) // a dead child gives no address
	}
	for _, c := range children {
		address := ""
		select {
		case address = <-c.address:
		case <-ctx.Done():
			if len(c.address) > 0 {
				address = <-c.address
			}
		}
		if address != "" {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// Close kills the workers, which hold nothing worth a graceful end.
func (l *local) Close() {
	for _, c := range l.children {
		_ = c.process.Process.Kill()
	}
	for _, c := range l.children {
		_ = c.process.Wait()
	}
	_ = os.RemoveAll(l.birth.Folder)
}
