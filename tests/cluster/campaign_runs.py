"""Snakemake in a copy of the workflow, as a user would run it."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import yaml

ROOT = Path(__file__).parents[2]


def project(folder, config, **site):
    """`site` changes sections of the shipped site file, key by key."""
    for name in ("workflow", "reports", "envs", "cluster"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "Snakefile", folder)
    (folder / "config.yaml").write_text(config)
    if site:
        (folder / "cluster/site.yaml").write_text(yaml.safe_dump(site_settings(**site)))
    return folder


def site_settings(**changes):
    settings = yaml.safe_load((ROOT / "cluster/site.yaml").read_text())
    for key, change in changes.items():
        settings[key] = settings[key] | change if isinstance(change, dict) else change
    return settings


def start(folder, *arguments):
    """In a process group of its own, with its output in the file that `output` reads."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with (folder / "output.txt").open("w") as log:
        return subprocess.Popen(
            ["snakemake", *arguments, "--configfile", "config.yaml"],
            cwd=folder,
            env={**os.environ, "PATH": path},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )


def output(folder):
    return (folder / "output.txt").read_text()


def finish(process):
    try:
        return process.wait(timeout=1200)
    finally:
        process.kill()


def run(folder, *arguments):
    assert finish(start(folder, *arguments)) == 0, output(folder)


def wait_for_records(process, checkpoint, count):
    while not checkpoint.exists() or checkpoint.read_bytes().count(b"\n") <= count:
        assert process.poll() is None, "the campaign ended before it could be disturbed"
        time.sleep(0.005)


def table(results, name):
    """As text, so that equal means equal to the last bit."""
    cells = pd.read_csv(results / "tables" / f"{name}.csv", dtype=str, keep_default_na=False)
    return cells.drop(columns=["seconds", "flops", "noise"], errors="ignore")
