package main

import (
	"maps"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/manyfold-go/manyfold/internal/format/text"
	"github.com/manyfold-go/manyfold/internal/source"
)

// addReadFlags adds the flags that say how an input is read.
func addReadFlags(cmd *cobra.Command, o *source.Options) {
	f := cmd.Flags()
	f.BoolVar(&o.Transpose, "transpose", false, "the data is stored the other way round")
	f.StringSliceVar(&o.Only, "columns", nil, "use only these `columns` of a table: names, positions from 1, or ranges such as 2-5")
	f.StringSliceVar(&o.Exclude, "exclude", nil, "leave these `columns` of a table out")
	f.Var(anyCount(&o.Skip), "skip", "lines to skip at the top of a table")
	f.BoolVar(&o.Undirected, "undirected", false, "each edge of an edge list goes both ways")
	either(cmd, &o.Header, "header", "a table's first row names its columns", "no-header", "a table's first row is data")
	either(cmd, &o.Weighted, "weighted", "an edge list's third column is a weight", "unweighted", "an edge list's third column is to be ignored")
	choose(cmd, &o.Delimiter, "delimiter", "what separates a table's cells (default: judged from the file)", append([]string{""}, slices.Sorted(maps.Keys(text.Delimiters))...)...)
	choose(cmd, &o.Totals, "totals", "what to do with a table's rows that are called Total (default: ask)", "", "skip", "keep")
	choose(cmd, &o.Decimal, "decimal", "a table's decimal mark (default: judged from the file)", "", "point", "comma")
	choose(cmd, (*string)(&o.Format), "format", "the kind of a text file (default: judged from its name and first lines)", "", source.Table, source.Edges, source.LIBSVM, source.FROSTT)
	choose(cmd, (*string)(&o.IndexBase), "index-base", "what a tensor's or LIBSVM file's indices count from (default: 1 unless one is 0)", text.FromOneUnlessZero, text.FromZero, text.FromOne)
}

// either adds two flags that answer one question, which stays nil if neither is given.
func either(cmd *cobra.Command, answer **bool, yes, yesUsage, no, noUsage string) {
	for name, usage := range map[string]string{yes: yesUsage, no: noUsage} {
		cmd.Flags().BoolFunc(name, usage, func(given string) error {
			on, err := strconv.ParseBool(given)
			*answer = new(on == (name == yes))
			return err
		})
	}
	cmd.MarkFlagsMutuallyExclusive(yes, no)
}
