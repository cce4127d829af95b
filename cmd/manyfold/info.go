package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/manyfold-go/manyfold/internal/format"
	"github.com/manyfold-go/manyfold/internal/inspect"
	"github.com/manyfold-go/manyfold/internal/machine"
	"github.com/manyfold-go/manyfold/internal/source"
)

const dataGroup = "data"

func infoCommand() *cobra.Command {
	var options source.Options
	var workers, memory int
	var asJSON bool
	cmd := &cobra.Command{
		Use: "info FILE", GroupID: dataGroup, Args: oneInput,
		Short:   "Show how an input is understood, and how workers would divide it",
		Example: "  manyfold info gen:graph:100000 --workers 4",
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := inspect.Input(cmd.Context(), args[0], options, max(1, workers), runtime.GOMAXPROCS(0), cmp.Or(memory, machine.Available().Memory))
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(report)
			}
			return printInfo(report)
		},
	}
	addReadFlags(cmd, &options)
	choose(cmd, (*string)(&options.Missing), "missing", "deal with missing cells first (default: count them)", source.Refuse, source.Drop, source.Mean)
	cmd.Flags().Var(count{&workers, 4096}, "workers", "the number of workers to divide it among (default 1)")
	cmd.Flags().Var(size{&memory}, "memory", "memory for reading it (default: what the machine allows)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printInfo(r inspect.Report) error {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	line := func(label, value string) { fmt.Fprintf(out, "  %s\t%s\n", label, value) }
	fmt.Fprintln(out, r.Name)
	line("format", string(r.Format))
	if r.Files > 1 {
		line("files", humanize.Comma(int64(r.Files)))
	}
	line("shape", describeInput(r.Input))
	line("type", r.Type)
	if len(r.Columns) > 0 {
		quoted := make([]string, len(r.Columns))
		for i, name := range r.Columns {
			quoted[i] = strconv.Quote(name)
		}
		line("columns", format.Few(quoted))
	}
	line("missing cells", humanize.Comma(int64(r.Missing)))
	for _, note := range r.Notes {
		line("note", note)
	}
	fmt.Fprint(out, "\n  worker\tblock\tentries\tmemory for the data\n")
	for rank, b := range r.Blocks {
		var ranges []string
		for mode := range b.Lo {
			ranges = append(ranges, fmt.Sprintf("%d:%d", b.Lo[mode], b.Hi[mode]))
		}
		fmt.Fprintf(out, "  %d\t[%s]\t%s\t%s\n", rank, strings.Join(ranges, ", "), humanize.Comma(int64(b.Entries)), humanize.Bytes(uint64(b.Bytes)))
	}
	return out.Flush()
}
