// Command manyfold factors matrices and tensors on one machine or many.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/manyfold-go/manyfold/internal/fault"
	"github.com/manyfold-go/manyfold/internal/kernel"
	"github.com/manyfold-go/manyfold/internal/version"
)

const (
	exitFailed       = 1
	exitBadInput     = 2
	exitNotConverged = 3
	exitBySignal     = 128
)

// exitError ends the program with a code, and with a message unless that is empty.
type exitError struct {
	code    int
	message string
}

func (e *exitError) Error() string { return e.message }

func exitCode(err error) int {
	exit, chosen := errors.AsType[*exitError](err)
	switch {
	case err == nil:
		return 0
	case chosen:
		return exit.code
	case fault.IsInput(err):
		return exitBadInput
	}
	return exitFailed
}

func main() {
	root, running := newRoot(), false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		running = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(interruptible())
	if err != nil && !running {
		err = fault.Inputf("%w\nRun '%s --help' for usage.", err, cmd.CommandPath())
	}
	report(err)
	os.Exit(exitCode(err))
}

func report(err error) {
	if err != nil && err.Error() != "" {
		fmt.Fprintln(os.Stderr, "manyfold:", err)
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "manyfold",
		Short: "Factor matrices and tensors on one machine or many",
		Example: `  manyfold svd A.npy -k 20
  manyfold svd gen:lowrank:100000x500,rank=10 -k 10 --workers 4`,
		SilenceUsage: true, SilenceErrors: true,
	}
	root.AddGroup(&cobra.Group{ID: jobGroup, Title: "Factorizations:"}, &cobra.Group{ID: dataGroup, Title: "Data:"}, &cobra.Group{ID: clusterGroup, Title: "Clusters:"})
	root.AddCommand(qrCommand(), svdCommand(), eigCommand(), cpCommand(), infoCommand(), genCommand(), workerCommand(), membersCommand(), allReduceCommand(), childCommand(), &cobra.Command{
		Use: "version", Short: "Print the version and the kernels in use", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			fmt.Printf("manyfold %s, %s kernels\n", version.String(), kernel.Name())
		},
	})
	return root
}

// interruptible returns a context that the first signal cancels, so that the job can clean up. A second one ends the program.
func interruptible() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Ignore(syscall.SIGPIPE)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		first := (<-signals).(syscall.Signal)
		cancel(&exitError{exitBySignal + int(first), "stopped by a signal (" + first.String() + ")"})
		// Launchers and timeout(1) deliver one interruption more than once.
		for since := time.Now(); time.Since(since) < 250*time.Millisecond; {
			<-signals
		}
		os.Exit(exitBySignal + int(first))
	}()
	return ctx
}
