"""The files that format version 1 stored open whole, and give what they gave."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml
from numpy.testing import assert_allclose, assert_array_equal
from write_fixtures import CHECKPOINTS, FITS

from mixfield.campaign.config import Arm
from mixfield.data.output import open_netcdf
from mixfield.solver.cholesky.solver import CholeskySolver
from mixfield.store.fit_file import load_fits


def records(output):
    return [json.loads(line) for line in output.out.splitlines()]


def test_a_dataset_gives_the_likelihood_that_it_gave(stored, run):
    for fit in stored["fit-replicates.nc"]:
        theta = ",".join(f"{name}={value!r}" for name, value in fit["theta"].items())
        found = records(run(f"loglik field.nc --theta {theta} --json"))[fit["replicate"]]
        assert found["loglik"] == pytest.approx(fit["loglik"], abs=1e-7)


@pytest.mark.filterwarnings("ignore:.*format version 1")
@pytest.mark.parametrize("name", FITS)
def test_a_fit_file_opens_whole(stored, name):
    for fit, printed in zip(load_fits(Path(name)), stored[name], strict=True):
        del printed["replicate"]
        found = {key: getattr(fit if hasattr(fit, key) else fit.arithmetic, key) for key in printed}
        assert json.loads(json.dumps(found)) == printed


def test_a_fit_file_predicts_what_it_did(stored, run):
    run("predict field.nc --fit fit-replicates.nc --replicate 1 --resolution 0.25 --out again.nc")
    before, now = (open_netcdf(Path(name), "prediction") for name in ("kriged.nc", "again.nc"))
    xr.testing.assert_allclose(now, before, rtol=1e-9)


def test_a_fit_with_covariates_holds_its_data_and_predicts_them(stored, run):
    stations = pd.read_csv("stations.csv")
    flags = "--value rain --covariates elev,slope --log"
    run(f"predict stations.csv {flags} --fit fit-covariates.nc --at stations.csv --out kriged.csv")
    assert_allclose(np.exp(pd.read_csv("kriged.csv")["mean"]), stations["rain"], rtol=1e-12)
    assert_array_equal(xr.load_dataset("fit-covariates.nc")["covariates"], stations[["elev", "slope"]])


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_a_half_finished_checkpoint_is_resumed(stored, run, monkeypatch, name):
    monkeypatch.setattr("mixfield.solver.choice._FAST_FROM", 10)  # A new fit would be iterative.
    calls, factor = [], CholeskySolver.factor
    monkeypatch.setattr(CholeskySolver, "factor", lambda self, at: (calls.append(at), factor(self, at)))
    saved = Path(name).read_bytes().rpartition(b"\n")[0]
    steps = [json.loads(line)[1]["question"] for line in saved.partition(b"fit within")[2].splitlines()[1:]]

    output = run(f"fit {CHECKPOINTS[name]} --checkpoint {name} --json")
    (finished, resumed), (first, second) = records(output), stored[name]
    assert f"resumed from {name}" in output.err
    assert {key: finished[key] for key in first} == first
    assert resumed["status"] == "converged"
    assert resumed["loglik"] == pytest.approx(second["loglik"], abs=1e-5)
    assert len(steps) > 2
    assert [at for at in calls if at.numbers in steps] == []
    assert Path(name).read_bytes().startswith(saved)
    if "paper" in name:
        # BOBYQA's path follows from the saved values alone, so it is the same on every processor.
        assert len(calls) == resumed["factorizations"] - len(steps)


def test_the_lines_of_a_tuning_file_are_settings_of_a_study(stored):
    tuned = yaml.safe_load(Path("tuning.yaml").read_text())
    assert set(tuned) == {"tile_size", "lookahead"}
    assert Arm(data=["any"], **tuned).model_dump(include=set(tuned)) == tuned


def test_a_fit_with_covariates_is_its_own_data(stored, run):
    run("predict fit-covariates.nc --fit fit-covariates.nc --at stations.csv --out kriged.csv")
    assert_allclose(
        np.exp(pd.read_csv("kriged.csv")["mean"]), pd.read_csv("stations.csv")["rain"], rtol=1e-12
    )


def test_a_fit_that_a_fault_may_have_touched_says_so_and_is_mended_by_fitting_again(stored, run):
    line = "predict smooth.csv --fit {} --resolution 0.5 --out kriged.csv"
    doubt = "the standard errors took the nugget on its bound as known"
    assert doubt in run(line.format("fit-zero-nugget.nc")).err
    with pytest.warns(UserWarning, match=f"{doubt}.*run the command that made the file again"):
        (old,) = load_fits(Path("fit-zero-nugget.nc"))
    run(f"fit {FITS['fit-zero-nugget.nc']} --out new.nc")
    assert "version 1" not in run(line.format("new.nc")).err
    assert load_fits(Path("new.nc"))[0].standard_errors["range"] > old.standard_errors["range"]


def test_a_replayed_fit_keeps_its_doubt_when_it_is_saved_again(stored, run):
    output = run(f"fit {CHECKPOINTS['fast.checkpoint']} --checkpoint fast.checkpoint --out new.nc")
    assert "warning: the checkpoint holds results of format version 1" in output.err
    with pytest.warns(UserWarning, match="in 1 fit, the standard errors took the smoothness"):
        assert [fit.result_version for fit in load_fits(Path("new.nc"))] == [1, 2]
