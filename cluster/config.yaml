# Snakemake's flags for `snakemake --profile cluster`. Your site's settings go in site.yaml, beside this file.
executor: slurm
config:
  site: cluster/site.yaml

# Jobs in the queue at once.
jobs: 100
# A retry is a new Slurm job with more memory and time. It resumes from the checkpoint.
retries: 3
keep-going: true
rerun-incomplete: true
# Seconds for a shared file system to show a finished job's file.
latency-wait: 60

# squeue works with or without an accounting database.
slurm-status-command: squeue
# Otherwise the command stands inside double quotes, where the shell would expand a $ in a folder's name.
slurm-pass-command-as-script: true
