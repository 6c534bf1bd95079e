# yaml-language-server: $schema=schema.json
# What mixfield is for, in three minutes on two cores. docs/campaigns.md explains each key.
name: demo
seed: 2022
holdout: 0.1
# Each of these jobs takes seconds, and has little to lose. Leave this line out of a real campaign.
checkpoints: false
variants: [100D, auto, iterative]

scenarios:
  # The paper's hardest field, at a small size.
  smooth:
    n: 600
    theta: {variance: 1.5, effective_range: 0.7, smoothness: 1.5}
  rough:
    n: 100000
    theta: {variance: 1.5, effective_range: 0.3, smoothness: 0.6}
    solver: iterative

datasets:
  # Infra-red brightness temperature over the North Atlantic, Europe and North Africa (EUMETSAT).
  # From the Met Office's iris-sample-data, under the Open Government Licence.
  brightness:
    package: iris_sample_data
    path: sample_data/toa_brightness_stereographic.nc
    x: x
    y: y
    value: data
    detrend: true
    scale: true

fits:
  # Plain bands of half precision fail, and whitened ones do not.
  ensemble:
    data: [smooth]
    variants: [100D, 5D:5S:90H, 1D:99H, 1D:99H+W]
    method: fused
    model: {trend: none}
    replicates: 20
    tile_size: 32
  # A whole field.
  real:
    data: [brightness]
    variants: [iterative]
    model: {kernel: matern}
    repeat: 1

scaling:
  speed:
    scenarios: [rough]
    sizes: [2000, 4000, 8000, 100000]
    largest_cholesky: 8000
    repeat: 1
