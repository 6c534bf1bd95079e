# Two real fields, with starts and bounds for the paper's optimiser.
name: demo
seed: 2022
variants: [100D]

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

fits:
  real: {data: [brightness, sea-temperature], method: paper, tile_size: 32}
