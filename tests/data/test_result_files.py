import errno
import json
import os
import resource
from dataclasses import fields, replace

import numpy as np
import pytest
import xarray as xr

from mixfield.data.fields import write_simulation
from mixfield.data.output import FORMAT_VERSION, atomic_path, open_netcdf, write_netcdf
from mixfield.data.reader import read_observations
from mixfield.data.selection import Selection
from mixfield.errors import InputError
from mixfield.inference.fitted import Fit
from mixfield.inference.results import Arithmetic, Simulation
from mixfield.inference.settings import Compute, Model
from mixfield.store.fit_file import load_fits, save_fits

RANDOM = np.random.default_rng(1)


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    def write_half(path):
        with atomic_path(path) as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    path = tmp_path / "result.csv"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_half(path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("result.csv", "earlier")]


def test_a_result_reaches_the_disk_before_it_takes_its_name(tmp_path, monkeypatch):
    path, synced = tmp_path / "result.csv", []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append((os.fstat(file).st_size, path.exists())))
    with atomic_path(path) as temporary:
        temporary.write_text("whole")
    assert synced == [(5, False)]


@pytest.mark.parametrize("name", ["field.nc", "field.csv"])
@pytest.mark.parametrize("room", [0, 2000, 100_000, 238_000])
def test_a_full_disk_is_an_error_that_names_the_file_and_keeps_the_earlier_one(tmp_path, name, room):
    simulation = Simulation(
        locations=RANDOM.uniform(size=(10_000, 2)), values=RANDOM.normal(size=(1, 10_000))
    )
    path, usual = tmp_path / name, resource.getrlimit(resource.RLIMIT_FSIZE)
    path.write_text("earlier")
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
    try:
        with pytest.raises(OSError, match=name) as caught:
            write_simulation(simulation, path, {})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(path))
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [(name, "earlier")]


def test_files_are_stamped_without_folders(tmp_path):
    write_netcdf(
        xr.Dataset({"a": ("i", [1.5])}), tmp_path / "a.nc", kind="test", settings={"in": tmp_path / "b.csv"}
    )
    dataset = open_netcdf(tmp_path / "a.nc", "test")
    assert dataset["a"].values.tolist() == [1.5]
    assert json.loads(dataset.attrs["settings"]) == {"in": "b.csv"}
    assert json.loads(dataset.attrs["versions"])["numpy"] == np.__version__
    assert "ml_dtypes" not in dataset.attrs["versions"]
    assert json.loads(dataset.attrs["hardware"])["cores"] >= 1


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({}, "not written by mixfield"),
        ({"kind": "simulation", "format_version": FORMAT_VERSION}, "is a simulation file"),
        ({"kind": "fit", "format_version": FORMAT_VERSION + 1}, "upgrade mixfield"),
        ({"kind": "fit", "format_version": FORMAT_VERSION}, "lost part of its fit"),
        (None, "cannot be opened"),
    ],
)
def test_other_files_are_not_taken_for_a_fit(tmp_path, attributes, message):
    path = tmp_path / "other.nc"
    path.write_text("x,y\n")
    if attributes is not None:
        xr.Dataset({"x": ("point", [0.0])}, attrs=attributes).set_coords("x").to_netcdf(path)
    with pytest.raises(InputError, match=message):
        load_fits(path)


@pytest.mark.parametrize("name", ["field.nc", "field.csv"])
@pytest.mark.parametrize("replicates", [1, 12])
def test_simulations_read_back_bit_for_bit(tmp_path, name, replicates):
    values = RANDOM.normal(size=(replicates, 200)) * 10.0 ** RANDOM.integers(-30, 30, 200)
    simulation = Simulation(locations=RANDOM.uniform(size=(200, 2)), values=values)
    write_simulation(simulation, tmp_path / name, {})
    points = read_observations(tmp_path / name, Selection())
    assert points.locations.tobytes() == simulation.locations.tobytes()
    assert points.values.tobytes() == values.tobytes()


@pytest.mark.parametrize(("dimensions", "covariates"), [(2, None), (3, RANDOM.normal(size=(6, 2)))])
@pytest.mark.parametrize("kept", [slice(None), slice(1, None)])
def test_fits_reopen_whole(tmp_path, dimensions, covariates, kept):
    found = Fit(
        n=6,
        status="at_bound",
        message="the nugget is at 0",
        method="fused",
        theta={"variance": 1 / 3, "range": 0.1, "smoothness": 0.5, "nugget": 0.0},
        loglik=-12.345678901234567,
        standard_errors={"variance": 0.2, "range": 1 / 7, "nugget": None},
        microergodic=3.3,
        microergodic_error=None,
        at_bound=("nugget",),
        coefficients=(0.1, -2.0),
        factorizations=1.25,
        seconds=0.75,
        fp64_error=-1e-5,
        arithmetic=Arithmetic(
            precision="auto",
            tile_size=3,
            tile_map=("D", "BD"),
            whitened=True,
            emulated="B",
            raised=("a bad pivot",),
            estimated_error=1e-3,
        ),
        model=Model(kernel="matern", nugget=True, trend="linear", reml=True),
        compute=Compute(tolerance=0.5, threads=2),
        locations=RANDOM.uniform(size=(6, dimensions)),
        values=RANDOM.normal(size=6),
        covariates=covariates,
    )
    nothing = dict.fromkeys(["theta", "loglik", "microergodic", "fp64_error"])
    failed = replace(
        found,
        **nothing,
        status="not_positive_definite",
        message="",
        standard_errors={},
        at_bound=(),
        coefficients=(),
        values=-found.values,
    )
    fits = [found, failed][kept]
    save_fits(fits, tmp_path / "fit.nc", {})
    for saved, loaded in zip(fits, load_fits(tmp_path / "fit.nc"), strict=True):
        for field in fields(Fit):
            before, after = getattr(saved, field.name), getattr(loaded, field.name)
            assert type(after) is type(before), field.name
            assert np.all(after == before), field.name
    with pytest.raises(InputError, match="different locations"):
        save_fits([found, replace(found, locations=found.locations + 1)], tmp_path / "fit.nc", {})
