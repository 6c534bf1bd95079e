"""A config that tests change one line of, and the means to run it."""

import subprocess
from pathlib import Path

import yaml

from mixfield.campaign.config.validation import validate
from preloaded.commands import environment

ROOT = Path(__file__).parents[2]

SMALL = """\
name: small
seed: 7
variants: [100D, 10D:90S, auto]
scenarios:
  rough:
    n: 100
    theta: {variance: 1.5, effective_range: 0.3, smoothness: 0.6}
  smooth:
    n: 100
    theta: {variance: 1.5, range: 0.2, smoothness: 1.5}
fits:
  main:
    data: [rough, smooth]
    method: fast
    replicates: 3
    batch_size: 2
scaling:
  speed:
    scenarios: [rough]
    sizes: [64]
"""


def changed(old, new):
    assert old in SMALL
    return SMALL.replace(old, new, 1)


def parse(text):
    return validate(yaml.safe_load(text))


def snakemake(folder, config, *flags, target="all"):
    (folder / "config.yaml").write_text(config, encoding="utf-8")
    command = [
        target,
        "--snakefile",
        ROOT / "Snakefile",
        "--cores",
        "2",
        "--configfile",
        "config.yaml",
        *flags,
    ]
    return subprocess.run(
        ["snakemake", *command],
        cwd=folder,
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
