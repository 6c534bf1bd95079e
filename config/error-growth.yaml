# yaml-language-server: $schema=schema.json
# How does error grow with n? See docs/campaigns.md.
name: error-growth
seed: 1
variants: [100D, 10D:90S, 1D:99H, 1D:99H+W]

scenarios:
  strong:
    n: 400
    theta: {variance: 1.5, effective_range: 0.7, smoothness: 1.5}

# The estimates: their statistical error falls as n grows, while rounding moves them further from FP64's.
fits:
  estimates:
    data: [strong]
    model: {trend: none}
    replicates: 8
    max_evaluations: 60
    sweep:
      n: [400, 800, 1600]

# The log-likelihood at the truth. One evaluation serves every field, so n can go further.
scaling:
  likelihood:
    scenarios: [strong]
    sizes: [1000, 2000, 4000, 8000]
    replicates: 20
    repeat: 1
    sweep:
      theta.smoothness: [0.6, 1.5]
