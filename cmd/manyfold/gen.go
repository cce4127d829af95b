package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/manyfold-go/manyfold/internal/dense"
	"github.com/manyfold-go/manyfold/internal/export"
	"github.com/manyfold-go/manyfold/internal/format/gen"
	"github.com/manyfold-go/manyfold/internal/machine"
)

func genCommand() *cobra.Command {
	var out string
	var force bool
	cmd := &cobra.Command{
		Use: "gen SPEC -o FILE", GroupID: dataGroup, Args: oneInput,
		Short: "Write generated data to a file",
		Long: `Writes the data that a spec stands for. Every job also takes a spec as its input.

  gen:lowrank:MxN[,rank=10,noise=0.01,decay=0.5]         .npy or .csv
  gen:cp:IxJxK…[,rank=10,noise=0.01,decay=0]             .npy
  gen:sparsecp:IxJxK…[,rank=10,entries=100000]           .tns
  gen:graph:N[,degree=16,communities=10,mixing=0.2]      .mtx, .npz or .tns
  gen:mesh:AxBxC…                                        .mtx, .npz or .tns

Each also takes seed=0.`,
		Example: "  manyfold gen gen:lowrank:10000x50,rank=5 -o A.npy",
		RunE: func(cmd *cobra.Command, args []string) error {
			source, err := gen.Open(gen.Prefix + strings.TrimPrefix(args[0], gen.Prefix))
			if err != nil {
				return err
			}
			threads := dense.NewThreads(0)
			threads.Memory = machine.Available().Memory
			return export.File(cmd.Context(), threads, source, out, force)
		},
	}
	cmd.Flags().StringVarP(&out, "out", "o", "", "the `file`, whose extension names its format")
	cmd.Flags().BoolVar(&force, "force", false, "replace the file if it exists")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	return cmd
}
