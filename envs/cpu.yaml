channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11
  - pip
  - pip:
      # Snakemake builds from a copy of this file in .snakemake/conda, two folders below the checkout.
      - --editable ../..[bf16,demo]
