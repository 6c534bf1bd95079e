# For `snakemake --sdm conda`. On a cluster, replace mpich with your site's MPI: see docs/clusters.md.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11
  - mpi4py >=4.1
  - mpich
  - pip
  - pip:
      # Snakemake builds from a copy of this file in .snakemake/conda, two folders below the checkout.
      - --editable ../..[bf16,demo]
