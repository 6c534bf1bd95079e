# yaml-language-server: $schema=schema.json
# Which precision is safe for my data? Put your own file under `datasets`. See docs/campaigns.md.
name: safe-precision
seed: 1
variants: [100D, 10D:90S, 1D:99H, 10D:90S+W, 1D:99B+W, auto]

datasets:
  # EUMETSAT's brightness temperature, from the Met Office's iris-sample-data (Open Government Licence).
  mine:
    package: iris_sample_data
    path: sample_data/toa_brightness_stereographic.nc
    x: x
    y: y
    value: data

fits:
  precision:
    data: [mine]
    model: {nugget: true, trend: linear}
    # Safe means: within this much of the FP64 log-likelihood.
    tolerance: 0.01
    # A search that rounding has made noisy need not go on for long to be found out.
    max_evaluations: 60
    # Errors grow with n, so go as near to your real size as you can afford.
    sweep:
      subset: [2000, 4500]
