# yaml-language-server: $schema=schema.json
# The paper's experiment, small enough for two cores and a few minutes. docs/campaigns.md explains each key.
name: demo
seed: 2022
holdout: 0.1
# Each of these jobs takes seconds, and has little to lose. Leave this line out of a real campaign.
checkpoints: false
variants: [100D, 10D:90S, 10D:30S:60H, 5D:5S:90H, 1D:99H, 1D:99H+W, auto]

# The paper gives the weak effective range only: 0.3 and 0.7 are our choice.
scenarios:
  rough-weak:
    n: 400
    theta: {variance: 1.5, effective_range: 0.1, smoothness: 0.6}
  rough-medium:
    n: 400
    theta: {variance: 1.5, effective_range: 0.3, smoothness: 0.6}
  rough-strong:
    n: 400
    theta: {variance: 1.5, effective_range: 0.7, smoothness: 0.6}
  smooth-strong:
    n: 400
    theta: {variance: 1.5, effective_range: 0.7, smoothness: 1.5}

# From the Met Office's iris-sample-data, under the Open Government Licence.
datasets:
  # Infra-red brightness temperature over the North Atlantic, Europe and North Africa (EUMETSAT).
  brightness:
    package: iris_sample_data
    path: sample_data/toa_brightness_stereographic.nc
    x: x
    y: y
    value: data
    subset: 600
    detrend: true
    scale: true
    start: {variance: 1, range: 0.1, smoothness: 0.8}
    lower: {variance: 0.1, range: 0.005, smoothness: 0.2}
    upper: {variance: 4, range: 0.5, smoothness: 1.6}
  # The surface temperature of the central equatorial Pacific in April 2006 (OSTIA): very smooth.
  sea-temperature:
    package: iris_sample_data
    path: sample_data/ostia_monthly.nc
    value: surface_temperature
    select: {time: 0}
    bbox: [180, 225, -5, 5]
    subset: 600
    detrend: true
    scale: true
    start: {variance: 1, range: 0.01, smoothness: 1.7}
    lower: {variance: 0.1, range: 0.001, smoothness: 1}
    upper: {variance: 4, range: 0.04, smoothness: 1.99}

# At these sizes, tiles of 32 are faster than the default 16, and the bands are still different maps.
fits:
  ensemble:
    data: [rough-weak, rough-medium, rough-strong, smooth-strong]
    method: fused
    model: {trend: none}
    replicates: 20
    tile_size: 32
  # The paper's Figure 6 counts the evaluations of its own optimiser.
  bobyqa:
    data: [rough-weak, rough-medium, rough-strong, smooth-strong]
    method: paper
    variants: [100D, 10D:90S, 10D:30S:60H, 5D:5S:90H, 1D:99H]
    replicates: 3
    tile_size: 32
    timed: false
  real:
    data: [brightness, sea-temperature]
    method: paper
    tile_size: 32

scaling:
  accuracy:
    scenarios: [rough-weak, rough-medium, rough-strong, smooth-strong]
    variants: [100D, 10D:90S, 10D:30S:60H, 5D:5S:90H, 1D:99H, 10D:90S+W, 1D:99H+W, 1D:99B+W, auto]
    sizes: [4096]
    replicates: 5
    repeat: 2
  speed:
    scenarios: [rough-medium]
    sizes: [1600, 3200, 6400]
    repeat: 2
