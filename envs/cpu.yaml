# For `snakemake --sdm conda`. On a cluster, replace mpich with your site's MPI: see docs/clusters.md.
channels:
  - conda-forge
dependencies:
  # For later versions, some dependencies have no wheel.
  - python >=3.11,<3.14
  - mpi4py >=4.1
  - mpich
  - pip
  - pip:
      - --editable ..[bf16,demo]
