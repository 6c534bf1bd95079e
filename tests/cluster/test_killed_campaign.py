import os
import signal

import pandas as pd
import pytest
from campaign_runs import finish, output, project, run, start, table, wait_for_records

CONFIG = """\
name: killed
seed: 3
variants: [10D:90S]
scenarios:
  rough: {n: 256, theta: {variance: 1.5, effective_range: 0.3, smoothness: 0.6}}
fits:
  main: {data: [rough], method: paper, replicates: 3, batch_size: 3, tile_size: 64}
"""
FLAGS = ("gather_tables", "--cores", "1")


@pytest.mark.study
def test_a_campaign_that_is_killed_ends_with_the_tables_of_an_undisturbed_one(tmp_path):
    calm, killed = (project(tmp_path / name, CONFIG) for name in ("calm", "killed"))
    undisturbed = start(calm, *FLAGS)
    process = start(killed, *FLAGS)
    results = killed / "results/killed"
    checkpoint = results / "checkpoints/main/rough/10D-90S/from-1.checkpoint"
    wait_for_records(process, checkpoint, 150)
    os.killpg(process.pid, signal.SIGKILL)
    assert finish(process) == -signal.SIGKILL
    assert not list(results.glob("fits/**/*.nc"))
    saved = checkpoint.read_bytes().count(b"\n") - 1

    run(killed, "--unlock")
    run(killed, *FLAGS, "--rerun-incomplete")
    assert f"resumed from a checkpoint of {saved} records" in output(killed)
    assert finish(undisturbed) == 0, output(calm)
    assert list(table(results, "fits")["status"]) == ["converged"] * 3
    for name in ("fits", "maps", "provenance"):
        pd.testing.assert_frame_equal(table(results, name), table(calm / "results/killed", name))
    assert not checkpoint.exists()
