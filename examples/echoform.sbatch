#!/bin/bash
# One pipeline on one SLURM node. With Echoform's environment active: sbatch echoform.sbatch pipeline.yaml
# A minute before the time limit the run is told to stop. Submit it again, and it goes on from there.
#SBATCH --job-name=echoform
#SBATCH --nodes=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=32G
#SBATCH --time=04:00:00
#SBATCH --signal=B:TERM@60
#SBATCH --requeue
# For a GPU, remove one # from the next line.
##SBATCH --gpus=1

exec orchestrator run "$@"  # in place of this shell, so that the signal reaches it
