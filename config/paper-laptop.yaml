# yaml-language-server: $schema=schema.json
# paper.yaml, at a size for two cores. It needs MPI. docs/paper.md has its results.
name: paper-laptop
seed: 2022
holdout: 0.1
variants: [100D, 10D:90S, 10D:30S:60H, 5D:5S:90H, 1D:99H]

# The authors give the weak effective range only: 0.3 and 0.7 are our choice.
scenarios:
  rough-weak:
    n: 900
    theta: {variance: 1.5, effective_range: 0.1, smoothness: 0.6}
  rough-medium:
    n: 900
    theta: {variance: 1.5, effective_range: 0.3, smoothness: 0.6}
  rough-strong:
    n: 900
    theta: {variance: 1.5, effective_range: 0.7, smoothness: 0.6}
  smooth-strong:
    n: 900
    theta: {variance: 1.5, effective_range: 0.7, smoothness: 1.5}

# All are residuals already, and are fitted in their own degrees, from the paper's start and in its bounds.
datasets:
  # Mississippi basin soil moisture: from A. Litvinenko's largest subset of Y. Sun's data (GPL-3.0).
  # Its first column is latitude, so maps have north to the right. `x: 2` and `y: 1` turn them, and redo the fits.
  soil:
    url: https://raw.githubusercontent.com/litvinen/HLIBCov/de3fe81924aaf14e9b87788d3986466b1228e5a9/moisture_data.zip
    sha256: b3f986916886618b6f63bad6db4d664c60ca98dbe8947abf3da1a16437f289c0
    member: moisture_data/moist_128000_1.txt
    subset: 3000
  # The zonal wind over the Arabian Sea (KAUST, BSD-3-Clause): the whole sea, thinned.
  wind-u: &wind
    url: https://raw.githubusercontent.com/ecrc/exageostat/bd55ba5386ce4824d8444709eb59851321ba6a27/sc20-artifacts/sc20-real-datasets/application_XY_ocean_residuals_TRAINING
    sha256: a53aa00d33a77429c1aafd087dc903058f773242e2c9ffccf1df2fe3908cde51
    values:
      url: https://raw.githubusercontent.com/ecrc/exageostat/bd55ba5386ce4824d8444709eb59851321ba6a27/sc20-artifacts/sc20-real-datasets/U_ocean_residuals_TRAINING
      sha256: 575bf4c049abda08b4a4be43dd38053314973a7b8f3bb7039b404d18741f1d4f
    subset: 4000
  # One square of it at the paper's own spacing, which is what makes the matrices ill-conditioned.
  wind-u-patch:
    <<: *wind
    subset: 1500
    subset_by: region

fits:
  # Figures 5, 6 and 7.
  synthetic:
    data: [rough-weak, rough-medium, rough-strong, smooth-strong]
    method: paper
    replicates: 8
  # Figure 4, and Tables 1 and 2.
  real:
    data: [soil, wind-u, wind-u-patch]
    method: paper

scaling:
  # Figure 1.
  accuracy:
    scenarios: [rough-weak, rough-medium, rough-strong, smooth-strong]
    sizes: [4000]
    replicates: 20
    repeat: 2
  # Figure 8.
  overlap:
    scenarios: [rough-medium]
    variants: [10D:10S:80H]
    sizes: [3000, 6000]
    ranks: [2]
    repeat: 2
    optimisations: true
  # Figures 9, 10a and 11.
  speed:
    scenarios: [rough-medium]
    variants: [100D, 10D:90S, 100S, 10D:30S:60H, 10D:10S:80H, 5D:5S:90H, 1D:99H, 20S:80H]
    sizes: [2500, 5000, 10000]
    repeat: 1
  # Figure 10b.
  strong:
    scenarios: [rough-medium]
    variants: [100D, 10D:90S]
    sizes: [6000]
    ranks: [1, 2]
    repeat: 2
