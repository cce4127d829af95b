package main

import (
	"github.com/spf13/cobra"

	"github.com/manyfold-go/manyfold/algorithms/lanczos"
	"github.com/manyfold-go/manyfold/algorithms/svd"
)

const residualTolerance = "each residual is at most max(T·|value|, 1e-12·‖A‖₂)"

func qrCommand() *cobra.Command {
	c := newJobCommand(factorization("diagonal of R"), &cobra.Command{
		Use:     "qr A",
		Short:   "Thin QR factorization by TSQR",
		Long:    "Factors A = Q·R by Householder TSQR, at any condition number. Writes Q and R.",
		Example: "  manyfold qr gen:lowrank:100000x32",
	})
	c.Flags().BoolVar(&c.options.ROnly, "r-only", false, "do not form Q")
	return c.Command
}

func svdCommand() *cobra.Command {
	c := newJobCommand(factorization("singular values"), &cobra.Command{
		Use:     "svd A",
		Short:   "Truncated or thin singular value decomposition",
		Long:    "Finds the K largest singular values of a dense or sparse A or, without -k, all of them. Writes U, S and Vt.",
		Example: "  manyfold svd gen:lowrank:100000x500,rank=10 -k 10",
	})
	c.addRank("number of singular values (default: all)", false)
	c.addIteration(residualTolerance, "no limit")
	c.addValuesOnly()
	choose(c.Command, &c.options.Method, "method", "how to find them", svd.Auto, svd.Randomized, svd.Lanczos, svd.TSQR)
	return c.Command
}

func eigCommand() *cobra.Command {
	c := newJobCommand(factorization("eigenvalues"), &cobra.Command{
		Use:     "eig A -k K",
		Short:   "Eigenvalues of a symmetric matrix by block Lanczos",
		Long:    "Finds K eigenvalues at one end of the spectrum, every copy of a repeated one included. Writes values and vectors.",
		Example: "  manyfold eig gen:mesh:40x40x40 -k 10 --which smallest",
	})
	c.addRank("number of eigenvalues", true)
	c.addIteration(residualTolerance, "no limit")
	c.addValuesOnly()
	choose(c.Command, &c.options.Which, "which", "the end of the spectrum", lanczos.Largest, lanczos.Smallest, lanczos.Magnitude)
	return c.Command
}

func cpCommand() *cobra.Command {
	c := newJobCommand(factorization("weights"), &cobra.Command{
		Use:     "cp X -k R",
		Short:   "CP decomposition of a tensor by alternating least squares",
		Long:    "Fits R rank-one components to a dense or sparse tensor. Writes weights and, with unit columns, factor_0, factor_1, …",
		Example: "  manyfold cp gen:cp:100x100x100,rank=5 -k 5",
	})
	c.addRank("number of components", true)
	c.addIteration("the fit changes by at most T in a sweep", "1000")
	return c.Command
}

func allReduceCommand() *cobra.Command {
	c := newJobCommand(timings, &cobra.Command{
		Use: "allreduce", GroupID: clusterGroup, Args: cobra.NoArgs,
		Short:   "Time the all-reduce between workers",
		Long:    "Times a sum of float64 over all workers at each message size. Writes bytes and seconds, the median of the repeats.",
		Example: "  manyfold allreduce --workers 2 --bytes 8,1048576",
	})
	c.Flags().IntSliceVar(&c.options.Bytes, "bytes", []int{8, 1 << 10, 1 << 15, 1 << 20, 1 << 26}, "the message `sizes`")
	choose(c.Command, &c.options.Data, "data", "what is summed, which decides how well it compresses", "gaussian", "counts", "zeros")
	return c.Command
}
