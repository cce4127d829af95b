package main

import (
	"context"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/manyfold-go/manyfold/coordinator"
	"github.com/manyfold-go/manyfold/internal/fault"
)

func membersCommand() *cobra.Command {
	var join joinFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use: "members --join HOST:PORT", GroupID: clusterGroup, Args: cobra.NoArgs,
		Short:   "List a cluster's workers",
		Example: "  manyfold members --join 127.0.0.1:7946",
		RunE:    func(cmd *cobra.Command, _ []string) error { return listMembers(cmd.Context(), join, asJSON) },
	}
	join.add(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

type member struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Threads int32  `json:"threads"`
	Memory  int64  `json:"memory"`
	Version string `json:"version"`
}

func listMembers(ctx context.Context, join joinFlags, asJSON bool) error {
	if join.fillFromEnvironment(); len(join.seeds) == 0 {
		return fault.Inputf("name one of the cluster's workers with --join HOST:PORT")
	}
	n, err := join.network(awaitKey)
	if err != nil {
		return err
	}
	members, err := (&coordinator.Standing{Net: n, Seeds: join.seeds, Wait: time.Minute}).Members(ctx, func(string) {})
	if err != nil {
		return err
	}
	var rows []member
	for _, m := range members {
		rows = append(rows, member{m.GetName(), m.GetAddress(), m.GetThreads(), m.GetMemory(), m.GetVersion()})
	}
	if asJSON {
		return printJSON(rows)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tADDRESS\tTHREADS\tMEMORY\tVERSION")
	for _, r := range rows {
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\n", r.Name, r.Address, r.Threads, humanize.Bytes(uint64(r.Memory)), r.Version)
	}
	return table.Flush()
}
