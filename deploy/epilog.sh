#!/bin/bash
# Slurm's Epilog: takes this job off its GPUs, unless the next one is on them already.
# It always succeeds, since Slurm drains a node whose epilog fails.
PATH=/usr/bin:/bin
folder=/run/gpustat

for file in "$folder"/*; do
  [[ -f $file ]] || continue
  read -r job _ <"$file"
  [[ $job != "$SLURM_JOB_ID" ]] || rm -f "$file"
done
exit 0
