# yaml-language-server: $schema=schema.json
# The paper's speed experiments, at sizes for a workstation. It needs MPI. docs/clusters.md explains each study.
# For a cluster, raise `sizes` and `ranks`, and drop `threads` so that each rank takes the site's.
name: scaling
seed: 2022
variants: [100D, 10D:90S, 10D:30S:60H, 1D:99B+W, auto]

scenarios:
  rough-medium:
    n: 4000
    theta: {variance: 1.5, effective_range: 0.3, smoothness: 0.6}

scaling:
  # The paper's Figures 9 and 11.
  speed:
    scenarios: [rough-medium]
    sizes: [2000, 4000, 8000, 12000]
  # Figure 10b.
  strong:
    scenarios: [rough-medium]
    sizes: [8000]
    ranks: [1, 2, 4]
    threads: 1
  weak:
    scenarios: [rough-medium]
    sizes: [4000]
    ranks: [1, 2, 4]
    threads: 1
    weak: true
  # Figure 8, in the variant that the paper draws it for, and in one that a CPU may run natively.
  overlap:
    scenarios: [rough-medium]
    variants: [10D:10S:80H, 1D:99B+W]
    sizes: [2000, 4000, 8000]
    ranks: [2]
    threads: 1
    optimisations: true
