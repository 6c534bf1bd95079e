# As cpu.yaml, for the jobs with `device: cuda`. For a driver older than 580, write 12 for 13.
channels:
  - conda-forge
dependencies:
  # For later versions, some dependencies have no wheel.
  - python >=3.11,<3.14
  - mpi4py >=4.1
  - mpich
  - cupy >=14,<15
  - cuda-version =13
  - pip
  - pip:
      - --editable ..[demo]
