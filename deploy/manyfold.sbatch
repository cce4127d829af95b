#!/bin/sh
# sbatch deploy/manyfold.sbatch svd A.npy -k 20
#SBATCH --job-name=manyfold
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --requeue
#SBATCH --no-kill

# One task has all the cores of its node. The job outlives a lost task, and goes
# on from its checkpoint if it is requeued or submitted again.
exec srun --cpu-bind=none --kill-on-bad-exit=0 --wait=0 manyfold "$@" --resume
