"""A whole analysis by commands, and the kinds of file that it reads and writes."""

import json
import struct
import sys
from pathlib import Path

import dense_formulas as dense
import numpy as np
import pandas as pd
import pytest
import rasterio
import rdata
import xarray as xr
from scipy import stats

import mixfield as mf

THETA = {"variance": 0.2, "range": 400, "nugget": 0.05}
MODEL = "--kernel exponential --fix variance=0.2,range=400,nugget=0.05"
TREND = "--value zinc --log --covariates sqrt(dist) --factors ffreq"


def design(table):
    return np.column_stack(
        [np.ones(len(table)), np.sqrt(table["dist"]), table["ffreq"] == 2, table["ffreq"] == 3]
    )


def kriged(points, targets):
    sites, places = points[["x", "y"]].to_numpy(), targets[["x", "y"]].to_numpy()
    data = dense.covariance(sites, THETA), design(points), np.log(points["zinc"])
    return dense.krige(*data, dense.field_covariance(sites, places, THETA), design(targets), 0.2)


@pytest.fixture
def fitted(run, points, grid):
    points.to_csv("points.csv", index=False)
    grid.to_csv("grid.csv", index=False)
    return json.loads(run(f"fit points.csv {TREND} {MODEL} --out fit.nc --json").out)


def write_raster(name, grid, bands, crs="EPSG:28992", **profile):
    profile = {
        "driver": "GTiff",
        "height": 10,
        "width": 6,
        "count": len(bands),
        "dtype": "float64",
        "nodata": -9,
    } | profile
    with rasterio.open(
        name, "w", crs=crs, transform=rasterio.Affine(500, 0, 0, 0, -400, 4000), **profile
    ) as file:
        for number, band in enumerate(bands, 1):
            file.write(grid.pivot(index="y", columns="x", values=band).fillna(-9).to_numpy()[::-1], number)
            file.set_band_description(number, band)


def test_a_fit_names_its_coefficients(fitted, points):
    beta, spread = dense.gls(
        dense.covariance(points[["x", "y"]], THETA), design(points), np.log(points["zinc"])
    )
    trend = pd.DataFrame(fitted["trend"])
    assert trend["name"].tolist() == ["intercept", "sqrt(dist)", "ffreq=2", "ffreq=3"]
    assert [*trend["estimate"], *trend["standard_error"]] == pytest.approx(
        [*beta, *np.sqrt(spread.diagonal())]
    )
    assert fitted["aic"] == pytest.approx(8 - 2 * fitted["loglik"])


def test_a_geotiff_has_each_cell_in_its_place_in_the_datas_units(run, fitted, points, grid):
    run(
        "predict fit.nc --fit fit.nc --at grid.csv --back-transform --quantiles 0.05 --exceed 300 --crs "
        "EPSG:28992 --out z.tif"
    )
    mean, variance = kriged(points, grid)
    law = stats.lognorm(np.sqrt(variance), scale=np.exp(mean))
    with rasterio.open("z.tif") as file:
        assert file.descriptions == ("mean", "variance", "q0.05", "p_above_300")
        assert (file.crs.to_epsg(), file.transform[:6]) == (28992, (500, 0, 0, 0, -400, 4000))
        assert file.read(1, masked=True).mask.sum() == 3
        found = np.array(list(file.sample(grid[["x", "y"]].to_numpy())))
    assert np.transpose(found) == pytest.approx(
        np.array([law.mean(), law.var(), law.ppf(0.05), law.sf(300)]), rel=1e-8
    )


def test_a_geotiff_serves_as_targets_covariates_and_data(run, fitted, points, grid):
    write_raster("grid.tif", grid, ["dist", "ffreq"])
    run("predict fit.nc --fit fit.nc --at grid.tif --out z.tif")
    with rasterio.open("z.tif") as file:
        assert file.crs.to_epsg() == 28992
        assert np.transpose(list(file.sample(grid[["x", "y"]].to_numpy()))) == pytest.approx(
            np.array(kriged(points, grid))
        )

    cells = points.assign(
        x=points["x"] // 500 * 500 + 250, y=4000 - ((4000 - points["y"]) // 400 * 400 + 200)
    )
    sampled = points.assign(**cells[["x", "y"]].merge(grid, how="left")[["dist", "ffreq"]]).dropna()
    done = run(
        f"fit points.csv --value zinc --log --covariates sqrt(grid.tif:dist) --factors grid.tif:2 {MODEL} "
        "--out r.nc"
    )
    assert f"used {len(sampled)} of 120" in done.err
    run("predict r.nc --fit r.nc --at grid.csv --out z.csv")
    assert pd.read_csv("z.csv")["mean"].to_numpy() == pytest.approx(kriged(sampled, grid)[0])
    assert "dropped" in run("predict r.nc --fit r.nc --resolution 300 --out z.nc").err
    assert "Amersfoort" in run("predict r.nc --fit r.nc --at grid.csv --crs EPSG:3035 --out z.tif", 2).err
    run("validate r.nc --fit r.nc --folds loo --out rows.csv")
    assert pd.read_csv("rows.csv")["row"].tolist() == (sampled.index + 2).tolist()
    write_raster("grid.tif", grid.assign(dist=2 * grid["dist"]), ["dist", "ffreq"])
    assert "does not have the values" in run("predict r.nc --fit r.nc --at grid.csv --out z.csv").err
    write_raster("grid.tif", grid, ["dist", "ffreq"])

    run(f"fit grid.tif --value dist {MODEL} --out d.nc")
    as_data = mf.Fit.load("d.nc")
    assert (as_data.n, as_data.values) == (57, pytest.approx(as_data.locations.sum(axis=1) / 8000))
    assert "57 targets" in run("predict d.nc --fit d.nc --at grid.tif --out z.csv").err
    write_raster("other.tif", grid, ["dist"], crs="EPSG:32631")
    assert "reproject" in run("predict d.nc --fit d.nc --at other.tif --out z.csv", 2).err


@pytest.mark.parametrize("name", ["p.parquet", "p.rds", "p.rda", "p.RData", "shapes.parquet"])
def test_a_data_frame_gives_the_tables_fit(run, fitted, points, name):
    table = points.assign(ffreq=pd.Categorical(points["ffreq"].map(str).astype(object)))
    if name == "shapes.parquet":
        shapes = [
            struct.pack("<BI2d", 1, 1, x, y) for x, y in zip(table.pop("x"), table.pop("y"), strict=True)
        ]
        table = table.assign(geometry=shapes)
    if name.endswith("parquet"):
        table.to_parquet(name)
    else:
        (rdata.write_rds if name == "p.rds" else rdata.write_rda)(
            name, table if name == "p.rds" else {"p": table}
        )
    assert json.loads(run(f"fit {name} {TREND} {MODEL} --json").out)["trend"] == fitted["trend"]
    Path(name).write_bytes(Path(name).read_bytes()[:200])
    assert name in run(f"fit {name} {TREND} {MODEL}", 2).err


def test_terms_of_the_coordinates_are_averaged_over_a_block(run, points):
    points.to_csv("points.csv", index=False)
    run(f"fit points.csv --value zinc --log --covariates x^2,x*y {MODEL} --out fit.nc")
    Path("centre.csv").write_text("easting,northing\n1500,2000\n")
    run("predict fit.nc --fit fit.nc --at centre.csv --block 600 --out block.csv")
    fit, centre = mf.Fit.load("fit.nc"), pd.DataFrame({"x": [1500], "y": [2000]})
    expected = fit.predict(centre, covariates=[[1500**2 + 600**2 / 12, 1500 * 2000]], block=600).mean
    assert pd.read_csv("block.csv")["mean"].to_numpy() == pytest.approx(expected, abs=1e-9)
    assert fit.predict(centre, block=600).mean == pytest.approx(expected, abs=1e-9)


def test_a_globe_has_one_answer_for_each_place_and_even_cells_at_its_poles(run, points):
    globe = {"lon": 20 + points["x"] / 9, "lat": np.linspace(-90, 90, 120), "value": np.log(points["zinc"])}
    pd.DataFrame(globe).to_csv("globe.csv", index=False)
    run(f"fit globe.csv --distance chordal --covariates lon,lat^2 {MODEL} --out fit.nc")
    Path("at.csv").write_text("longitude,latitude\n-30,10\n330,10\n")
    run("predict fit.nc --fit fit.nc --at at.csv --out k.csv")
    assert pd.read_csv("k.csv")["mean"].nunique() == 1
    run("predict fit.nc --fit fit.nc --resolution 20 --out k.tif")
    with rasterio.open("k.tif") as file:
        assert (file.res, file.crs.to_epsg(), np.isnan(file.read(1)).sum()) == ((20, 20), 4326, 0)


def test_a_workspace_of_r_is_read_whatever_else_it_holds(run):
    """make.R beside it says what that is."""
    path = Path(__file__).parents[1] / "reference/gstat/workspace.RData"
    flags = f"--value scaled --time day --factors soil --covariates day {MODEL},time_scale=1 --out fit.nc"
    assert "dropped 1 point" in run(["fit", str(path), *flags.split()]).err
    fit = mf.Fit.load("fit.nc")
    assert fit.factors == {"soil": ["sand", "clay"]}
    assert fit.time.tolist() == fit.covariates[:, 0].tolist() == [18262, 18263, 18264, 18265, 18266, 18267]
    assert fit.values == pytest.approx(np.array([-3, 3, -2, 2, -1, 1]) / np.sqrt(28 / 6))


def test_parquet_holds_what_a_csv_file_does(run, fitted):
    theta = "variance=1,range=0.1,smoothness=1,variance2=2,smoothness2=1,correlation=0.5"
    simulate = f"simulate --n 30 --replicates 2 --cokrige b --theta {theta}"
    for command in (
        "predict fit.nc --fit fit.nc --at grid.csv",
        "variogram fit.nc --fit fit.nc",
        "validate fit.nc --fit fit.nc --folds 3",
        simulate,
    ):
        run(f"{command} --out a.csv")
        run(f"{command} --out a.parquet")
        pd.testing.assert_frame_equal(pd.read_parquet("a.parquet"), pd.read_csv("a.csv"))


@pytest.mark.parametrize(
    ("library", "command", "remedy"),
    [
        ("rasterio", "predict fit.nc --fit fit.nc --at grid.csv --out z.tif", "rasterio pyproj"),
        ("pyarrow", "variogram points.csv --value zinc --out v.parquet", "pyarrow"),
        ("rdata", "fit p.rds", "rdata"),
    ],
)
def test_a_missing_library_gets_the_command_that_installs_it(
    run, fitted, monkeypatch, library, command, remedy
):
    Path("p.rds").write_bytes(b"RDX3")
    monkeypatch.setitem(sys.modules, library, None)
    assert f"pip install {remedy}" in run(command, 2).err


def test_cross_validation_gives_each_rows_residual(run, fitted, points):
    scores = json.loads(
        run(
            f"validate points.csv {TREND} {MODEL} --folds loo --back-transform --out r.csv --plot r.png "
            "--json"
        ).out
    )
    rows, (mean, variance) = pd.read_csv("r.csv"), kriged(points[1:], points[:1])
    assert rows["row"].tolist() == list(range(2, 122))
    assert rows["observed"].to_numpy() == pytest.approx(points["zinc"])
    assert rows["mean"][0] == pytest.approx(np.exp(mean + (variance + 0.05) / 2).item())
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean(rows["residual"] ** 2)))
    assert scores["coverage"] == np.mean(rows["zscore"].abs() <= 1.959964)
    assert Path("r.png").stat().st_size > 10_000
    run("validate fit.nc --fit fit.nc --folds 4 --holdout-by blocks --block-size 1000 --out r.csv")
    rows = pd.read_csv("r.csv")
    assert rows.groupby([rows["x"] // 1000, rows["y"] // 1000])["fold"].nunique().max() == 1
    held = rows["fold"] == 2
    assert rows["mean"][held].to_numpy() == pytest.approx(kriged(points[~held], points[held])[0])


def test_a_second_variable_goes_from_simulation_to_validation(run):
    theta = "variance=1,range=0.2,smoothness=0.6,variance2=9,smoothness2=1,correlation=0.9"
    for kind in ("csv", "nc"):
        run(f"simulate --n 60 --replicates 2 --cokrige b --theta {theta} --out f.{kind}")
    assert (
        len(
            {
                run(f"loglik f.{kind} --cokrige b --theta {theta}").out.split("seconds")[1].split("\n", 1)[1]
                for kind in ("csv", "nc")
            }
        )
        == 1
    )
    table = pd.read_csv("f.csv")[["x", "y", "value_0", "b_0"]].set_axis(["x", "y", "a", "b"], axis=1)
    table.loc[:19, "a"] = table.loc[18:29, "b"] = np.nan
    table.to_csv("t.csv", index=False)
    done = run(f"fit t.csv --cokrige b --fix {theta} --out fit.nc --json")
    assert (json.loads(done.out)["n"], "dropped 2 points" in done.err) == (88, True)
    run("predict fit.nc --fit fit.nc --at t.csv --out k.csv --map k.png")
    places, ones, parameters = table[["x", "y"]].to_numpy(), np.ones((60, 1)), json.loads(done.out)["theta"]
    mean, _ = dense.cokrige(
        places, ones, table["a"].to_numpy(), table["b"].to_numpy(), parameters, places, ones
    )
    assert pd.read_csv("k.csv")["mean"].to_numpy() == pytest.approx(mean, abs=1e-8)
    assert json.loads(run("validate fit.nc --fit fit.nc --folds loo --json").out)["held_out"] == 40
    held = json.loads(run(f"validate t.csv --cokrige b --fix {theta} --holdout 0.3 --json").out)
    assert held["n"] + held["held_out"] == 88


def test_a_variogram_is_printed_written_and_drawn(run, fitted):
    lines = run(
        "variogram fit.nc --fit fit.nc --cutoff 1500 --json --plot v.svg --out v.csv"
    ).out.splitlines()
    expected = json.loads((Path(__file__).parents[1] / "reference/gstat/expected.json").read_text())[
        "variogram"
    ]
    assert [json.loads(line)["semivariance"] for line in lines] == pytest.approx(expected["semivariance"])
    table = pd.read_csv("v.csv")
    assert table["fitted"].to_numpy() == pytest.approx(
        0.25 - 0.2 * np.exp(-table["distance"] / 400), rel=0.02
    )
    assert "Fitted model" in Path("v.svg").read_text()


def test_fits_are_ranked_only_if_their_likelihoods_can_be(run, fitted, points):
    points[::-1].to_csv("reversed.csv", index=False)
    for name, flags in {
        "plain": "reversed.csv --value zinc --log",
        "fewer": f"points.csv {TREND} --subset 100",
        "raw": "points.csv --value zinc",
        "reml": f"points.csv {TREND} --reml",
        "same": f"reversed.csv {TREND} --reml",
        "other": "points.csv --value zinc --log --covariates dist --factors ffreq --reml",
    }.items():
        run(f"fit {flags} {MODEL} --out {name}.nc")
    ranked = [json.loads(line) for line in run("compare plain.nc fit.nc --json").out.splitlines()]
    assert [each["file"] for each in ranked] == ["fit.nc", "plain.nc"]
    assert ranked[1]["delta_aic"] == pytest.approx(2 * (ranked[0]["loglik"] - ranked[1]["loglik"]) - 6)
    assert "AIC above the least" in run("compare reml.nc same.nc").out
    for files, cause in {
        "fit.nc fewer.nc": "different data",
        "fit.nc raw.nc": "--transform box-cox --fix power=0",
        "fit.nc reml.nc": "only one of",
        "reml.nc other.nc": "different trends",
    }.items():
        assert cause in run(f"compare {files}", 2).err


def test_a_transform_answers_on_either_scale(run, fitted, grid):
    run(
        "fit points.csv --value zinc --transform box-cox --kernel exponential --fix power=0.5,range=400 "
        "--out b.nc"
    )
    assert (
        "normal scale"
        in run("predict b.nc --fit b.nc --at grid.csv --quantiles 0.5 --draws 2 --out n.nc --map n.png").err
    )
    run(
        "predict b.nc --fit b.nc --at grid.csv --quantiles 0.5 --draws 2 --back-transform --crs EPSG:28992 "
        "--out d.nc"
    )
    normal, data = xr.load_dataset("n.nc"), xr.load_dataset("d.nc")
    assert data["q0.5"].to_numpy() == pytest.approx((1 + normal["mean"].to_numpy() / 2) ** 2)
    assert data["draw"].to_numpy() == pytest.approx((1 + normal["draw"].to_numpy() / 2).clip(0) ** 2)
    assert (data["mean"] > data["q0.5"]).all()
    assert "Amersfoort" in data[data["mean"].attrs["grid_mapping"]].attrs["crs_wkt"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("predict fit.nc --fit fit.nc --at odd.csv --out z.csv", "ffreq has the level 'often'"),
        ("predict fit.nc --fit fit.nc --at points.csv --out z.tif", "regular grid"),
        ("predict fit.nc --fit fit.nc --at grid.csv --crs EPSG:4326 --out z.tif", "too large for degrees"),
        (
            "predict fit.nc --fit fit.nc --at grid.csv --crs Amsterdamish:1 --out z.tif",
            "not a coordinate reference system",
        ),
        ("predict fit.nc --fit fit.nc --at grid.csv --block 40 --back-transform --out z.csv", "needs draws"),
        ("predict fit.nc --fit fit.nc --at grid.csv --quantiles 5,95 --out z.csv", "between 0 and 1"),
        (
            f"fit odd.csv --value y --x x --y dist --covariates log(zero) {MODEL}",
            "log(zero) is not defined in row 2",
        ),
        (f"fit points.csv {TREND} --trend none {MODEL}", "needs an intercept"),
        (f"fit points.csv {TREND} --transform box-cox", "leave out --log"),
        (
            f"validate odd.csv --value dist --factors ffreq --folds loo {MODEL}",
            "only one point has ffreq=often",
        ),
        ("validate fit.nc --fit fit.nc --folds 500", "there are 120 values"),
        ("variogram points.csv --value zinc --cutoff 0.1", "longer cutoff"),
        (
            "loglik points.csv --value zinc --theta variance=1,range=1,smoothness=1,power=1",
            "--transform box-cox",
        ),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(run, fitted, grid, command, cause):
    grid.assign(ffreq=["often", *grid["ffreq"][1:]], zero=np.arange(57)).to_csv("odd.csv", index=False)
    assert cause in run(command, 2).err
    assert not list(Path().glob("*z.*"))
