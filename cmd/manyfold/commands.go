package main

import (
	"github.com/spf13/cobra"

	"github.com/manyfold-go/manyfold/algorithms/lanczos"
	"github.com/manyfold-go/manyfold/algorithms/svd"
)

const residualTolerance = "each residual is at most max(T·|value|, 1e-12·‖A‖₂)"

func qrCommand() *cobra.Command {
	c := newJobCommand("diagonal of R", &cobra.Command{
		Use:     "qr A",
		Short:   "Thin QR factorization by TSQR",
		Long:    "Factors A = Q·R by Householder TSQR, at any condition number. Writes Q and R.",
		Example: "  manyfold qr gen:lowrank:100000x32",
	})
	c.Flags().BoolVar(&c.options.ROnly, "r-only", false, "do not form Q")
	return c.Command
}

func svdCommand() *cobra.Command {
	c := newJobCommand("singular values", &cobra.Command{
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
	c := newJobCommand("eigenvalues", &cobra.Command{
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
	c := newJobCommand("weights", &cobra.Command{
		Use:     "cp X -k R",
		Short:   "CP decomposition of a tensor by alternating least squares",
		Long:    "Fits R rank-one components to a dense or sparse tensor. Writes weights and, with unit columns, factor_0, factor_1, …",
		Example: "  manyfold cp gen:cp:100x100x100,rank=5 -k 5",
	})
	c.addRank("number of components", true)
	c.addIteration("the fit changes by at most T in a sweep", "1000")
	return c.Command
}
