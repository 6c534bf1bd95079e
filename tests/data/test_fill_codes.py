"""Undeclared codes for missing data get a warning and are kept. Ordinary numbers get none."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from mixfield.data.reader import read_observations
from mixfield.data.selection import Selection
from mixfield.data.targets import read_targets

RANDOM = np.random.default_rng(0)
ORDINARY = {
    name: RANDOM.normal(middle, 3, 60).round(2) for name, middle in (("lon", 7), ("lat", 45), ("v", 30))
}


@pytest.fixture
def warnings_on(tmp_path):
    def write_and_read(columns, kind="table", **choices):
        frame, path = pd.DataFrame(ORDINARY | columns), tmp_path / "data"
        if kind == "table":
            frame.to_csv(path, index=False)
        else:
            xr.Dataset.from_dataframe(frame.astype(kind)).to_netcdf(path)
        points = read_observations(path, Selection(**choices))
        assert len(points.rows) == 60 or "bbox" in choices
        return [note for note in points.notes if note.startswith("warning: ") and "missing" in note]

    return write_and_read


def holding(code, numbers=ORDINARY["v"], count=2):
    return np.concatenate([[code] * count, numbers[count:]])


@pytest.mark.parametrize("kind", ["table", "float32"])
@pytest.mark.parametrize(
    "code", [-9, -99, -99.9, -999, -999.25, -9999.9, 999, 9999, -32768, 327.67, 1e20, -1e34, -3.4028235e38]
)
def test_a_code_is_named_with_its_rows(warnings_on, code, kind):
    [warning] = warnings_on({"v": holding(code)}, kind)
    rows = "2, 3" if kind == "table" else "1, 2"
    assert f"2 cells of the value (row {rows}) hold {code:.7g}, taken as a number" in warning


@pytest.mark.parametrize(
    ("columns", "choices", "words"),
    [
        ({"lat": holding(-999, ORDINARY["lat"])}, {}, "of the y coordinate"),
        ({"lon": holding(-999, ORDINARY["lon"])}, {"bbox": (-20, 100, 0, 90)}, "of the x coordinate"),
        ({"h": holding(9.96921e36)}, {"covariates": ("h",)}, "of covariate 1"),
        ({"m": holding(255, np.ones(60))}, {"mask": "m"}, "of the mask m"),
        ({"u": holding(-999), "v": holding(-999)}, {"speed": ("u", "v")}, "hold 1412.799"),
        ({"u": holding(-9999)}, {"speed": ("u", "v")}, "2 cells of the value"),
        ({"v": holding(-9999, holding(-999, count=4))}, {}, "hold -9999, -999,"),
        ({"v": holding(-99.9, np.linspace(0, 3000, 60))}, {}, "hold -99.9"),
        ({"v": holding(-999, np.linspace(-5000, 800, 60)[::-1], count=9)}, {}, "9 cells"),
    ],
)
def test_codes_are_seen_wherever_they_are_used(warnings_on, columns, choices, words):
    [warning] = warnings_on(columns, **choices)
    assert words in warning


@pytest.mark.parametrize(
    "columns",
    [
        {"v": holding(999, RANDOM.integers(980, 1030, 60))},
        {"v": holding(999, RANDOM.integers(0, 900, 60))},
        {"v": RANDOM.integers(997, 1002, 60)},
        {"v": holding(-99, RANDOM.integers(-95, -40, 60))},
        {"v": holding(99, RANDOM.integers(40, 85, 60))},
        {"v": holding(1e20, RANDOM.uniform(1e19, 9e19, 60))},
        {"v": RANDOM.uniform(1e30, 9e30, 60)},
        {"v": holding(5000)},
        {"lon": np.repeat([-99, -98, -97], 20)},
        {"lon": np.repeat([-99, -9, 99], 20)},
    ],
)
def test_ordinary_numbers_get_no_warning(warnings_on, columns):
    assert not warnings_on(columns)


def test_targets_get_the_warning_too(warnings_on, tmp_path):
    warnings_on({})
    pd.DataFrame(ORDINARY | {"lat": holding(-9999, ORDINARY["lat"])}).to_csv(tmp_path / "at.csv", index=False)
    targets = read_targets(
        tmp_path / "at.csv", read_observations(tmp_path / "data", Selection()), Selection()
    )
    assert any("-9999, taken as a number" in note for note in targets.points.notes)
