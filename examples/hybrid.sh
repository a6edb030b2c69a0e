#!/bin/bash
#SBATCH --nodes=2 --ntasks-per-node=6 --cpus-per-task=8
module load OpenMPI/4.1.4
export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
mpirun --bind-to core ./md "$1" > md.log
