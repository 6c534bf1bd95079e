# Your cluster: the one file to edit. docs/clusters.md says how jobs are sized from it.
# `sinfo -o "%P %c %m %G %l"` lists each partition's cores, memory in MB, GPUs and time limit.
# `mixfield campaign check-site --write` tries these settings on the cluster, and measures its speeds.
format_version: 1

# The account to charge. With null, Slurm takes your default.
account: null

# What starts a job of several ranks. `srun --mpi=list` shows your site's choices: pmi2 suits MPICH, its
# wheel and Intel MPI, and pmix suits Open MPI. The four names in braces are filled in for each job.
launcher: >-
  srun --mpi=pmi2 --kill-on-bad-exit
  --nodes={nodes} --ntasks={ranks} --ntasks-per-node={ranks_per_node} --cpus-per-task={threads}

# The nodes for `device: cpu`.
cpu:
  partition: null     # null is the default partition
  qos: null           # sbatch's --qos, if your site wants one
  constraint: null    # sbatch's --constraint. All the nodes of a job must be of one type
  cores: 16           # of one node
  memory_gb: 32       # of one node, as much as a job may ask for
  ranks: 2            # on a full node: one for each socket, or for every 8 to 16 cores
  max_nodes: 16       # in one job
  max_hours: 24       # the partition's time limit
  gflops: 37          # of one core in FP64
  bandwidth_gb_s: 10  # between two nodes
  latency_us: 2       # of a short message between them

# The nodes for `device: cuda`. The first eleven keys mean what they do above.
gpu:
  partition: null
  qos: null
  constraint: null
  cores: 16
  memory_gb: 128
  ranks: 1            # a rank drives gpus / ranks of the GPUs
  max_nodes: 16
  max_hours: 24
  gflops: 40000       # of one GPU in FP64. Modelled for an H100, not measured
  bandwidth_gb_s: 10
  latency_us: 2
  gpus: 4             # in one node
  gpu_memory_gb: 80   # of one GPU
  gres: gpu           # Slurm's name for them, with the type if your site wants one: gpu:h100
