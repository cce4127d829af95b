package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/manyfold-go/manyfold/internal/network"
)

// Birth is what a coordinator tells a local worker process on its standard input.
type Birth struct {
	// Folder is an unguessable name for the sockets. The workers create and remove it, so a coordinator that is killed leaves none behind.
	Folder string
	Key    network.Key
	Seed   string // empty for the first worker
}

// ServeChild is the life of a local worker process. It prints its address once it
// has joined, and ends when its input does, which is also how it learns of a coordinator that was killed.
func ServeChild(ctx context.Context, in io.Reader, out io.Writer) error {
	var birth Birth
	if err := json.NewDecoder(in).Decode(&birth); errors.Is(err, io.EOF) {
		return nil // the coordinator has gone already
	} else if err != nil {
		return err
	}
	if err := os.Mkdir(birth.Folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	defer os.Remove(birth.Folder) // if it is still empty
	w, err := Start(Config{Network: network.Local(birth.Folder, birth.Key), Listen: "127.0.0.1:0", Alone: true})
	if err != nil {
		return err
	}
	defer w.Stop()
	if birth.Seed != "" {
		_ = w.Join(ctx, []string{birth.Seed}) // if the seed has died, the coordinator finds this worker by its address
	}
	_, _ = fmt.Fprintln(out, w.Address()) // fails only if the coordinator has gone
	_, err = io.Copy(io.Discard, in)
	return errors.Join(err, os.RemoveAll(birth.Folder))
}
