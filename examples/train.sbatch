#!/bin/bash
#SBATCH --nodes=2 --ntasks-per-node=1 --gpus-per-node=4 --exclusive
first=$(scontrol show hostnames | head -n 1)
srun torchrun --nnodes 2 --nproc-per-node 4 \
    --master-addr "$first" --node-rank "$SLURM_PROCID" train.py
