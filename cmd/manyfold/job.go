package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/manyfold-go/manyfold/algorithms"
	"github.com/manyfold-go/manyfold/collectives"
	"github.com/manyfold-go/manyfold/coordinator"
	"github.com/manyfold-go/manyfold/internal/job"
	"github.com/manyfold-go/manyfold/internal/source"
)

const jobGroup = "jobs"

// jobCommand is a command that runs a job, with the flags that all such commands share.
type jobCommand struct {
	*cobra.Command
	findings findings

	job              coordinator.Job
	options          job.Options
	place            placeFlags
	compress, saveAs string
	json, quiet      bool
}

var compressions = map[string]collectives.Compression{"auto": collectives.Auto, "always": collectives.Always, "never": collectives.Never}

// newJobCommand takes one input unless cmd says what arguments it takes.
func newJobCommand(findings findings, cmd *cobra.Command) *jobCommand {
	c := &jobCommand{Command: cmd, findings: findings}
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), append(args, "")[0]) }
	if cmd.Args == nil {
		cmd.GroupID, cmd.Args = jobGroup, oneInput
		addReadFlags(cmd, &c.options.Options)
		choose(cmd, (*string)(&c.options.Missing), "missing", "drop the rows that have missing cells, or fill those with the column's mean", source.Refuse, source.Drop, source.Mean)
	}
	f := cmd.Flags()
	f.StringVarP(&c.job.Out, "out", "o", "", "the result `folder` (default: <input name>."+cmd.Name()+")")
	f.BoolVar(&c.job.Force, "force", false, "replace an earlier result")
	f.BoolVar(&c.job.Resume, "resume", false, "go on from <out>.checkpoint, if it exists")
	f.Uint64Var(&c.options.Seed, "seed", 0, "the seed of all random choices")
	f.Var(threadCount(&c.job.Threads), "threads", "threads for each worker (default: its share of the cores)")
	f.Var(size{&c.job.Memory}, "memory", "memory for each worker (default: its share of what the machine allows)")
	f.BoolVar(&c.json, "json", false, "print result.json in place of the summary")
	f.BoolVarP(&c.quiet, "quiet", "q", false, "print neither progress nor a summary")
	choose(cmd, &c.compress, "compress", "compression between workers", "auto", "always", "never")
	choose(cmd, &c.saveAs, "save-as", "the format of the arrays", "npy", "csv")
	c.place.add(cmd)
	return c
}

func oneInput(_ *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return fmt.Errorf("expected one input, and got %q; quote a glob, so that the shell leaves it whole", args[:min(3, len(args))])
	}
	return nil
}

func (c *jobCommand) addRank(usage string, required bool) {
	if c.Flags().VarP(anyCount(&c.options.Rank), "rank", "k", usage); required {
		cobra.CheckErr(c.MarkFlagRequired("rank"))
	}
}

func (c *jobCommand) addIteration(meaning, defaultLimit string) {
	c.Flags().Float64Var(&c.options.Tol, "tol", algorithms.DefaultTol, "stop when "+meaning+"; `T` = 0 runs exactly --iters iterations")
	c.Flags().Var(anyCount(&c.options.Iters), "iters", "the most iterations to run (default: "+defaultLimit+")")
}

func (c *jobCommand) addValuesOnly() {
	c.Flags().BoolVar(&c.options.ValuesOnly, "values-only", false, "do not write the vectors")
}

func (c *jobCommand) run(ctx context.Context, input string) error {
	if err := (algorithms.Settings{Tol: c.options.Tol}).Check(); err != nil {
		return err
	}
	status := newStatus(os.Stderr, c.quiet)
	j := c.job
	j.Spec = job.Spec{Command: c.Name(), Input: input, Options: c.options, Compression: compressions[c.compress], CSV: c.saveAs == "csv"}
	j.Out = cmp.Or(j.Out, source.Stem(cmp.Or(input, "cluster"))+"."+c.Name())
	j.Progress, j.Notice = status.progress, status.notice
	return c.place.run(ctx, j.Out, status.notice, func(cluster coordinator.Cluster) error {
		result, err := coordinator.Run(ctx, cluster, j)
		if status.clear(); err != nil {
			return err
		}
		switch {
		case c.json:
			err = printJSON(result)
		case !c.quiet:
			fmt.Print(summary(result, c.findings, j.Out))
		}
		if result.Stopped.Failed() {
			return &exitError{exitNotConverged, notConverged(result, j.Out)}
		}
		return err
	})
}
