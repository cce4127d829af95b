// Package e2e tests the manyfold binary on real processes.
//
// Tests behind the build tag "root" need network namespaces, Slurm, Open MPI and
// a Kubernetes API server. Those behind "soak" run for several minutes.
package e2e
