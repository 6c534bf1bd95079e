# yaml-language-server: $schema=schema.json
# The whole experiment of Abdulah et al. (IEEE TPDS, 2022), for a cluster. See docs/paper.md.
name: paper
seed: 2022
holdout: 0.1
variants: [100D, 10D:90S, 10D:30S:60H, 5D:5S:90H, 1D:99H]

# The authors give the weak effective range only: 0.3 and 0.7 are our choice.
scenarios:
  rough-weak:
    n: 40000
    theta: {variance: 1.5, effective_range: 0.1, smoothness: 0.6}
  rough-medium:
    n: 40000
    theta: {variance: 1.5, effective_range: 0.3, smoothness: 0.6}
  rough-strong:
    n: 40000
    theta: {variance: 1.5, effective_range: 0.7, smoothness: 0.6}
  smooth-strong:
    n: 40000
    theta: {variance: 1.5, effective_range: 0.7, smoothness: 1.5}

# Both are residuals already, and are fitted in their own degrees, from the paper's start and in its bounds.
datasets:
  # Mississippi basin soil moisture: A. Litvinenko's largest subset of Y. Sun's data (GPL-3.0).
  # Its first column is latitude, so maps have north to the right. `x: 2` and `y: 1` turn them, and redo the fits.
  soil:
    url: https://raw.githubusercontent.com/litvinen/HLIBCov/de3fe81924aaf14e9b87788d3986466b1228e5a9/moisture_data.zip
    sha256: b3f986916886618b6f63bad6db4d664c60ca98dbe8947abf3da1a16437f289c0
    member: moisture_data/moist_128000_1.txt
  # Arabian Sea wind, in the authors' own split (KAUST, BSD-3-Clause). They publish its components, not its speed.
  wind-u: &wind
    url: https://raw.githubusercontent.com/ecrc/exageostat/bd55ba5386ce4824d8444709eb59851321ba6a27/sc20-artifacts/sc20-real-datasets/application_XY_ocean_residuals_TRAINING
    sha256: a53aa00d33a77429c1aafd087dc903058f773242e2c9ffccf1df2fe3908cde51
    values:
      url: https://raw.githubusercontent.com/ecrc/exageostat/bd55ba5386ce4824d8444709eb59851321ba6a27/sc20-artifacts/sc20-real-datasets/U_ocean_residuals_TRAINING
      sha256: 575bf4c049abda08b4a4be43dd38053314973a7b8f3bb7039b404d18741f1d4f
    test:
      url: https://raw.githubusercontent.com/ecrc/exageostat/bd55ba5386ce4824d8444709eb59851321ba6a27/sc20-artifacts/sc20-real-datasets/application_XY_ocean_residuals_TESTING
      sha256: e1e1d29c7f0edb3507284c3a9be09166f5bf4fc76b6f41c3befc22a2df3411c6
    test_values:
      url: https://raw.githubusercontent.com/ecrc/exageostat/bd55ba5386ce4824d8444709eb59851321ba6a27/sc20-artifacts/sc20-real-datasets/U_ocean_residuals_TESTING
      sha256: 7c20559f5673e0f361c11f45e1036508a797c8344c161c0139492ff4846bf7c0
  wind-v:
    <<: *wind
    values:
      url: https://raw.githubusercontent.com/ecrc/exageostat/bd55ba5386ce4824d8444709eb59851321ba6a27/sc20-artifacts/sc20-real-datasets/V_ocean_residuals_TRAINING
      sha256: a2dbed17d8eae3e12cd7fac963cf9704c537f2a1f32fd8f1d3e008f2455d360f
    test_values:
      url: https://raw.githubusercontent.com/ecrc/exageostat/bd55ba5386ce4824d8444709eb59851321ba6a27/sc20-artifacts/sc20-real-datasets/V_ocean_residuals_TESTING
      sha256: 988616e1bb9b3802345414e843e942896b5ff3302985a7c56795894db5d19dfa

fits:
  # Figures 5, 6 and 7.
  synthetic:
    data: [rough-weak, rough-medium, rough-strong, smooth-strong]
    method: paper
    replicates: 100
  # Figure 4, and Tables 1 and 2.
  real:
    data: [soil, wind-u, wind-v]
    method: paper

# These fill the 16 nodes of cluster/site.yaml. Raise `sizes` and `ranks` to fill yours.
scaling:
  # Figure 1.
  accuracy:
    scenarios: [rough-weak, rough-medium, rough-strong, smooth-strong]
    sizes: [36000]
    replicates: 20
  # Figure 8.
  overlap:
    scenarios: [rough-medium]
    variants: [10D:10S:80H]
    sizes: [50000, 100000, 150000, 200000]
    ranks: [32]
    optimisations: true
  # Figures 9, 10a and 11.
  speed:
    scenarios: [rough-medium]
    variants: [100D, 10D:90S, 100S, 10D:30S:60H, 10D:10S:80H, 5D:5S:90H, 1D:99H, 20S:80H]
    sizes: [50000, 100000, 150000, 200000]
    ranks: [32]
  # Figure 10b, whose own n is 640,000.
  strong:
    scenarios: [rough-medium]
    variants: [100D, 10D:90S]
    sizes: [100000]
    ranks: [4, 8, 16, 32]
