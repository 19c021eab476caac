#!/bin/bash
# Slurm's Prolog: tells the exporter which GPUs this job has.
# It always succeeds, since Slurm drains a node whose prolog fails.
PATH=/usr/bin:/bin
folder=/run/gpustat

# Slurm's numbers count MIG instances too, so where it gives UUIDs they come first.
gpus=${SLURM_JOB_GPUS:-}
[[ ${CUDA_VISIBLE_DEVICES:-} != *-* ]] || gpus=$CUDA_VISIBLE_DEVICES

umask 022
mkdir -p "$folder"
IFS=, read -ra names <<<"$gpus"
for name in "${names[@]}"; do
  [[ $name =~ ^[A-Za-z0-9-]+$ ]] || continue
  echo "$SLURM_JOB_ID $SLURM_JOB_UID" >"$folder/.$SLURM_JOB_ID" &&
    mv -f "$folder/.$SLURM_JOB_ID" "$folder/$name"
done
exit 0
