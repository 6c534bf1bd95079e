"""A saved fit serves as its own DATA, knows its covariates, and is refused once it is damaged."""

import json
import re
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import mixfield as mf
from mixfield.store.fit_file import load_fits

FIT = "fit a.csv --value temp --covariates z,slope --kernel exponential --nugget --out f.nc"
THETA = "--theta variance=1,range=0.2,smoothness=1"


@pytest.fixture
def stations(run):
    field = mf.simulate(50, {"variance": 1, "range": 0.3, "smoothness": 1, "nugget": 0.1}, design="uniform")
    z, slope, dist = np.random.default_rng(0).random((3, 50))
    x, y = field.locations.T
    table = pd.DataFrame(
        {"x": x, "y": y, "temp": field.values[0] - 6 * z, "slope": slope, "z": z, "dist": dist}
    )
    table.to_csv("a.csv", index=False)
    table.assign(x=1 - x).iloc[:7, ::-1].to_csv("t.csv", index=False)
    run(FIT)
    return table


def kriged(run, flags):
    output = run(f"predict {flags} --fit f.nc --at t.csv --out k.csv")
    return pd.read_csv("k.csv")["mean"], output.err


@pytest.mark.parametrize(
    "data",
    ["f.nc", "f.nc --covariates slope,z", "a.csv --value temp", "a.csv --value temp --covariates slope,Z"],
)
def test_the_covariates_come_from_the_fit(run, stations, data):
    (fit,), targets = load_fits(Path("f.nc")), pd.read_csv("t.csv")
    expected = fit.predict(targets[["x", "y"]].to_numpy(), covariates=targets[["z", "slope"]].to_numpy()).mean
    mean, messages = kriged(run, data)
    assert_allclose(mean, expected, rtol=1e-10)
    assert "fitted" not in messages


def test_other_covariates_get_a_warning(run, stations):
    warning = r"warning: the covariates here \(z, dist\) are not those that were fitted \(z, slope\)"
    for subset in ("", "--subset 40"):
        assert re.search(warning, kriged(run, f"a.csv --value temp --covariates z,dist {subset}")[1])
    stations.assign(slope=stations["dist"]).to_csv("a.csv", index=False)
    assert "are not those that were fitted" in kriged(run, "a.csv --value temp")[1]
    refusal = run("predict a.csv --value temp --covariates z --fit f.nc --at t.csv --out k.csv", code=2)
    assert "leave --covariates out" in refusal.err


def test_another_command_says_how_to_take_a_fits_covariates(run, stations):
    flags = re.search("take them with (.*)", run(f"loglik f.nc {THETA}").err)[1]
    from_fit, from_table = (
        json.loads(run(f"loglik {data} {flags} {THETA} --json").out)["loglik"]
        for data in ("f.nc", "a.csv --value temp")
    )
    assert from_fit == from_table


def test_no_changed_bit_changes_a_fit_unnoticed(run, stations):
    def held(path):
        (fit,) = load_fits(path)
        return repr([vars(fit), fit.locations.tobytes(), fit.values.tobytes(), fit.covariates.tobytes()])

    whole, content, refused = held(Path("f.nc")), Path("f.nc").read_bytes(), 0
    (fit,) = load_fits(Path("f.nc"))
    for stored in (
        *(
            np.float64(number).tobytes()
            for number in (fit.theta["range"], fit.values[7], fit.covariates[3, 1])
        ),
        *(b'"exponential", "nugget"', b"constant", b"slope", fit.status.encode(), b'"log": false'),
    ):
        for found in re.finditer(re.escape(stored), content):
            damaged = bytearray(content)
            damaged[found.end() - 2] ^= 1
            (path := Path(f"damaged-{found.end()}.nc")).write_bytes(damaged)
            try:
                assert held(path) == whole
            except mf.InputError:
                refused += 1
    assert refused >= 8


def test_an_edited_fit_is_refused_as_data_too_and_a_faithful_copy_is_not(run, stations):
    before = kriged(run, "f.nc")[0]
    xr.load_dataset("f.nc").assign_attrs(history="copied").to_netcdf(
        "f.nc", encoding={"value": {"zlib": True}}
    )
    assert_array_equal(kriged(run, "f.nc")[0], before)
    with netCDF4.Dataset("f.nc", "a") as file:
        file["value"][0, 0] += 1
    assert "does not match its checksum" in run(f"loglik f.nc {THETA}", code=2).err


def test_a_damaged_simulation_is_refused_and_an_edited_one_is_read(run):
    run(f"simulate --n 50 {THETA} --out s.nc")
    field = xr.load_dataset("s.nc")
    field.assign(value=2 * field["value"]).to_netcdf("edited.nc")
    run(f"loglik edited.nc {THETA}")
    content = bytearray(Path("s.nc").read_bytes())
    content[content.index(field["value"].to_numpy()[0, 3].tobytes()) + 6] ^= 1
    Path("s.nc").write_bytes(content)
    assert "damaged" in run(f"loglik s.nc {THETA}", code=2).err
