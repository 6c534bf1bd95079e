"""A GeoTIFF as a dataset, which is then read as a NetCDF grid is; and its cells at given points."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from mixfield.arrays import Floats
from mixfield.data.description import DEGREES, Attributes
from mixfield.data.extras import require
from mixfield.data.names import find, listing
from mixfield.data.observations import Observations
from mixfield.data.raster import crs
from mixfield.errors import InputError
from mixfield.solver.memory import check_room

SIGNATURES = (b"II*\x00", b"MM\x00*", b"II+\x00", b"MM\x00+")
_FILE_AND_BAND = re.compile(r"(.+\.tiff?)(?::(.+))?", re.IGNORECASE)
_BYTES_FOR_A_CELL = 24


def is_raster_name(name: str) -> bool:
    """FILE.tif or FILE.tif:BAND, and not a term of one."""
    return bool(_FILE_AND_BAND.fullmatch(name)) and "*" not in name and not name.endswith((")", "^2"))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    rasterio = require("rasterio")
    try:
        with (
            warnings.catch_warnings(action="error", category=rasterio.errors.NotGeoreferencedWarning),
            rasterio.open(path.resolve(), driver="GTiff") as raster,
        ):
            yield raster
    except rasterio.errors.NotGeoreferencedWarning:
        raise InputError("this TIFF does not say where its cells lie: export it as a GeoTIFF") from None
    except rasterio.errors.RasterioError as error:
        raise InputError("the GeoTIFF is cut short or damaged: fetch or write it again") from error


def _band_names(raster: Any, path: Path) -> list[str]:
    """A band's description, if it has its own. Otherwise the file's name, or band1, band2 and so on."""
    described = [(text or "").strip() for text in raster.descriptions]
    plain = [path.stem] if raster.count == 1 else [f"band{number}" for number in raster.indexes]
    return [
        text if described.count(text) == 1 and text not in ("", "x", "y", "crs") else other
        for text, other in zip(described, plain, strict=True)
    ]


def _cells(raster: Any, band: int, window: Any = None) -> Floats:
    numbers = raster.read(band + 1, window=window, masked=True).astype(np.float64).filled(np.nan)
    return np.asarray(numbers * raster.scales[band] + raster.offsets[band])


def _mapped(affine: Any, x: Any, y: Any) -> list[Floats]:
    """Its own operator for this has changed between versions."""
    return [affine.a * x + affine.b * y + affine.c, affine.d * x + affine.e * y + affine.f]


def _about_axes(raster: Any) -> list[Attributes]:
    if raster.crs and raster.crs.is_geographic:
        return list(DEGREES)
    units = {"units": raster.crs.linear_units.replace("metre", "m")} if raster.crs else {}
    return [{"axis": axis.upper()} | units for axis in "xy"]


def as_dataset(path: Path) -> xr.Dataset:
    """The coordinates are those of the cells' centres."""
    with _opened(path) as raster:
        cells, to_places = raster.count * raster.height * raster.width, raster.transform
        check_room(_BYTES_FOR_A_CELL * cells, f"its {cells:,} cells", "crop it, or give fewer bands")
        columns, rows, about = (
            np.arange(raster.width) + 0.5,
            np.arange(raster.height) + 0.5,
            _about_axes(raster),
        )
        if to_places.is_rectilinear and to_places.a:
            dimensions = "y", "x"
            coordinates = [
                ("x", to_places.c + to_places.a * columns),
                ("y", to_places.f + to_places.e * rows),
            ]
        else:
            dimensions = "row", "column"
            coordinates = [(dimensions, each) for each in _mapped(to_places, columns, rows[:, None])]  # type: ignore[misc]
        dataset = xr.Dataset(
            coords={axis: (*each, known) for axis, each, known in zip("xy", coordinates, about, strict=True)}
        )
        for band, name in enumerate(_band_names(raster, path)):
            known = {"units": raster.units[band], "grid_mapping": raster.crs and "crs", "coordinates": "x y"}
            dataset[name] = (
                dimensions,
                _cells(raster, band),
                {key: text for key, text in known.items() if text},
            )
        dataset.attrs["bands"] = _band_names(raster, path)
        if raster.crs:
            dataset["crs"] = (), 0, crs.parse(raster.crs.to_wkt()).to_cf()
    return dataset


def system_of(name: str) -> str:
    """Of a raster that has been sampled. Empty if it states none."""
    with _opened(Path(_FILE_AND_BAND.sub(r"\1", name))) as raster:
        return str(raster.crs.to_wkt()) if raster.crs else ""


def sample(name: str, points: Observations) -> Floats:
    """From FILE.tif or FILE.tif:BAND, the cell that holds each point, or NaN. Known systems are converted."""
    found = _FILE_AND_BAND.fullmatch(name)
    assert found is not None
    path, band = Path(found[1]), found[2]
    try:
        if not path.is_file():
            raise InputError("there is no such file: give its path from the present folder")
        if points.locations.shape[1] < 2:
            raise InputError("a raster needs points with two coordinates: leave it out")
        with _opened(path) as raster:
            names = _band_names(raster, path)
            if band is None and len(names) > 1:
                raise InputError(f"it has the bands {listing(names)}: choose one, as in {path}:{names[0]}")
            numbered = band is not None and band.isdecimal() and 0 < int(band) <= len(names)
            at = (
                int(band) - 1
                if numbered
                else names.index(find(band or names[0], names, "band", "a covariate"))
            )
            return _at_points(raster, at, points)
    except InputError as error:
        raise InputError(f"the raster {path}: {error}") from error


def _at_points(raster: Any, band: int, points: Observations) -> Floats:
    x, y = points.locations[:, :2].T
    own = points.description.crs or crs.LONGITUDE_AND_LATITUDE * points.geographic
    if raster.crs and crs.differ(own, raster.crs.to_wkt()):
        convert = require("pyproj").Transformer.from_crs(own, raster.crs.to_wkt(), always_xy=True)
        x, y = convert.transform(x, y)
    with np.errstate(invalid="ignore"):
        if raster.crs and raster.crs.is_geographic:
            x = raster.bounds.left + (x - raster.bounds.left) % 360
        columns, rows = np.floor(_mapped(~raster.transform, x, y))
    inside = (columns >= 0) & (columns < raster.width) & (rows >= 0) & (rows < raster.height)
    if not inside.any():
        raise InputError("no point lies on it: give it in the points' coordinate system")
    rows, columns = rows[inside].astype(np.intp), columns[inside].astype(np.intp)
    window = tuple((int(each.min()), int(each.max()) + 1) for each in (rows, columns))
    cells = (np.ptp(rows) + 1) * (np.ptp(columns) + 1)
    check_room(_BYTES_FOR_A_CELL * int(cells), f"its {cells:,} cells under the points", "give a coarser one")
    numbers = np.full(len(inside), np.nan)
    numbers[inside] = _cells(raster, band, window)[rows - rows.min(), columns - columns.min()]
    return numbers
