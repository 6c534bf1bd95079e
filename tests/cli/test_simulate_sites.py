"""Fields at the user's own sites."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.spatial.distance import cdist

import mixfield as mf

THETA = {"variance": 2.0, "range": 800.0, "nugget": 0.5}
FLAGS = "--kernel exponential --theta variance=2,range=800,nugget=0.5 --threads 1"
# They cross the date line, in no order, and the last repeats the second.
SITES = np.array([[179.0, 10], [-178, 12], [170, -5], [-171, 3], [175, 20], [176, 1], [-178, 12]])


def covariance(distance):
    if distance == "euclidean":
        plane = np.column_stack([SITES[:, 0] % 360, SITES[:, 1]])
        lengths = 100 * cdist(plane, plane)
    else:
        east, north = np.radians(SITES).T
        unit = np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
        chords = cdist(unit, unit)
        lengths = 6371 * (chords if distance == "chordal" else 2 * np.arcsin(chords / 2))
    return 2 * np.exp(-lengths / 800) + 0.5 * np.eye(len(SITES))


@pytest.fixture
def sites(run):
    pd.DataFrame({"name": list("abcdefg"), "lat": SITES[:, 1], "lon": SITES[:, 0]}).to_csv(
        "s.csv", index=False
    )


@pytest.mark.parametrize("distance", ["euclidean", "chordal", "great-circle"])
@pytest.mark.parametrize("out", ["o.csv", "o.nc"])
def test_the_fields_have_the_dense_covariance_and_are_read_back(run, sites, distance, out):
    flags = f"{FLAGS.replace('800', '8') if distance == 'euclidean' else FLAGS} --distance {distance}"
    run(f"simulate --at s.csv {flags} --replicates 7 --seed 3 --out {out}")
    if out == "o.csv":
        table = pd.read_csv(out)
        locations, values = table[["longitude", "latitude"]].to_numpy(), table.to_numpy()[:, 2:].T
    else:
        saved = xr.load_dataset(out)
        locations, values = np.column_stack([saved.x, saved.y]), saved.value.to_numpy()
        assert (saved.x.units, saved.y.units) == ("degrees_east", "degrees_north")
    np.testing.assert_array_equal(locations, SITES)

    # Each field is A times its white noise, so seven fields give A, and A A^T is their covariance.
    seeds = np.random.SeedSequence(3).spawn(8)[1:]
    white = np.array([np.random.default_rng(seed).standard_normal(7) for seed in seeds])
    factor, dense = np.linalg.solve(white, values).T, covariance(distance)
    np.testing.assert_allclose(factor @ factor.T, dense, atol=1e-9)

    read = json.loads(run(f"loglik {out} {flags} --trend none --json").out.splitlines()[0])
    terms = (
        7 * np.log(2 * np.pi) + np.linalg.slogdet(dense)[1] + values[0] @ np.linalg.solve(dense, values[0])
    )
    assert read["loglik"] == pytest.approx(-terms / 2)


def test_a_designs_own_locations_give_its_fields_again():
    model = mf.Model(kernel="exponential")
    designed = mf.simulate(50, THETA, replicates=2, seed=4, model=model)
    for given in (designed.locations, designed.locations.tolist(), pd.DataFrame(designed.locations)):
        again = mf.simulate(given, THETA, replicates=2, seed=4, model=model)
        np.testing.assert_array_equal(again.values, designed.values)


@pytest.mark.parametrize(
    ("n", "more", "message"),
    [
        (1e3, {}, "whole number"),
        ([[1, 2, 3, 4]], {}, "have shape"),
        (SITES, {"design": "uniform"}, "design"),
    ],
)
def test_python_refuses_what_is_neither_a_count_nor_sites(n, more, message):
    with pytest.raises(mf.InputError, match=message):
        mf.simulate(n, THETA, model=mf.Model(kernel="exponential"), **more)


def test_a_grid_is_taken_in_its_order_within_a_mask_and_a_box(run):
    land = np.ones((2, 3, 4))
    land[1, 0, 1] = 0
    grid = xr.Dataset({"land": (("time", "lat", "lon"), land)}, {"lat": [3.0, 2, 1], "lon": [5.0, 6, 7, 8]})
    grid.to_netcdf("g.nc")
    line = f"simulate --at g.nc {FLAGS} --out o.csv"
    run(line)
    assert len(pd.read_csv("o.csv")) == 12
    assert "--select time=0" in run(f"{line} --mask land", code=2).err
    run(f"{line} --mask land --select time=1 --bbox 5,6,2,3")
    assert pd.read_csv("o.csv")[["longitude", "latitude"]].to_numpy().tolist() == [[5, 3], [5, 2], [6, 2]]


def test_columns_are_taken_by_name(run):
    Path("t.csv").write_text("depth,b,a,wet\n1,2,3,1\n4,5,6,0\n7,8,9,1\n")
    run(f"simulate --at t.csv --x a --y b --z depth --mask wet {FLAGS} --out o.csv")
    assert pd.read_csv("o.csv")[["x", "y", "z"]].to_numpy().tolist() == [[3, 2, 1], [9, 8, 7]]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "either --n or --at"),
        ("--at s.csv --n 5", "either --n or --at"),
        ("--at s.csv --design uniform", "leave one out"),
        ("--n 5 --mask land", "--mask describes a file of sites"),
        ("--at s.csv --out s.csv", "also an input"),
        ("--at s.csv --x east --y north", "east, north"),
        ("--at s.csv --mask land", "'land' for --mask"),
        ("--at s.csv --select time=0", "this is a table"),
        ("--at absent.csv", "absent.csv cannot be read"),
    ],
)
def test_what_cannot_be_meant_is_refused(run, sites, flags, message):
    assert message in run(f"simulate --out o.csv {FLAGS} {flags}", code=2).err


def test_repeated_sites_without_a_nugget_are_named_by_their_lines(run, sites):
    line = f"simulate --at s.csv {FLAGS.replace(',nugget=0.5', '')} --out o.csv"
    assert "(rows 3, 8): add a nugget to --theta, as in nugget=0.1" in run(line, code=2).err
    run(f"{line} --theta nugget=0.1")
