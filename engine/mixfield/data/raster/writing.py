"""Columns at points that lie on a grid become the bands of a GeoTIFF, with north up."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mixfield.arrays import Floats, Indices
from mixfield.data.description import Attributes
from mixfield.data.extras import require
from mixfield.data.observations import Observations
from mixfield.data.output import FORMAT_VERSION, atomic_path
from mixfield.data.raster import crs
from mixfield.errors import InputError

# Of a cell's side. Coordinates in single precision, or printed to a few digits, are off by less.
_OFF_CENTRE = 0.02
# With more cells than this for each point, the points are scattered, and only their rounding is regular.
_SPARSEST, _ALWAYS_FITS = 100, 10_000
_REMEDY = "use --resolution, give targets on a regular grid, or write another kind of file"


@dataclass(frozen=True, eq=False)
class Lattice:
    """Each point's row from the north and column from the west; the corner of those; and a cell's sides."""

    rows: Indices
    columns: Indices
    west: float
    north: float
    width: float
    height: float

    @classmethod
    def of(cls, points: Observations, places: Floats) -> "Lattice":
        """`places` are the points with their longitudes moved, which serve if that joins up the grid."""
        if places.shape[1] < 2:
            raise InputError(f"a GeoTIFF needs two coordinates, and the targets have one: {_REMEDY}")
        x = min(points.locations[:, 0], places[:, 0], key=lambda each: np.ptp(each).round(3))
        (columns, west, width), (rows, north, height) = _lines(x), _lines(-points.locations[:, 1])
        if (cells := (int(rows.max()) + 1) * (int(columns.max()) + 1)) > max(
            _SPARSEST * len(x), _ALWAYS_FITS
        ):
            raise InputError(
                f"the {len(x)} targets would be scattered over a GeoTIFF of {cells:,} cells: {_REMEDY}"
            )
        if len(np.unique(rows * (columns.max() + 1) + columns)) < len(x):
            raise InputError(
                "a GeoTIFF has one value in each cell, and some targets share a place: give each once, at "
                "one time and height"
            )
        if not (width or height):
            raise InputError(f"a single target gives a GeoTIFF's cells no size: {_REMEDY}")
        width, height = width or height, height or width
        return cls(rows, columns, west - width / 2, height / 2 - north, width, height)


def _lines(coordinates: Floats) -> tuple[Indices, float, float]:
    """Each point's line; the first line's coordinate; and the step, which is 0 if there is one line."""
    distinct, which = np.unique(coordinates, return_inverse=True)
    gaps = np.diff(distinct)
    if not len(apart := gaps[gaps > 1e-9 * np.abs(distinct).max()]):
        return np.zeros(len(which), np.intp), float(distinct[0]), 0.0
    usual = np.median(apart[apart < 1.5 * apart.min()])
    lines = np.append(0, np.round(gaps / usual).cumsum())
    step = float(np.ptp(distinct) / lines[-1])
    if np.abs(distinct - distinct[0] - step * lines).max() > _OFF_CENTRE * step:
        raise InputError(f"the targets do not lie on a regular grid, as a GeoTIFF's cells do: {_REMEDY}")
    return lines.astype(np.intp)[which], float(distinct[0]), step


def write_geotiff(
    lattice: Lattice,
    bands: Mapping[str, tuple[Floats, Attributes]],
    system: str,
    path: Path,
    tags: Mapping[str, str],
) -> None:
    """Cells that have no target are NaN, which is the file's nodata."""
    rasterio, shape = require("rasterio"), (lattice.rows.max() + 1, lattice.columns.max() + 1)
    profile = {
        **{"driver": "GTiff", "height": shape[0], "width": shape[1], "count": len(bands), "dtype": "float64"},
        **{"nodata": np.nan, "compress": "deflate", "interleave": "band", "bigtiff": "if_safer"},
        "crs": crs.parse(system).to_wkt() if system else None,
        "transform": rasterio.Affine(lattice.width, 0, lattice.west, 0, -lattice.height, lattice.north),
    }
    # GDAL only logs a full disk, so the file is made in memory and written by Python.
    with rasterio.MemoryFile() as memory:
        with memory.open(**profile) as raster:
            for number, (name, (numbers, about)) in enumerate(bands.items(), 1):
                cells = np.full(shape, np.nan)
                cells[lattice.rows, lattice.columns] = numbers
                raster.write(cells, number)
                raster.set_band_description(number, name)
                raster.set_band_unit(number, about.get("units", ""))
                raster.update_tags(number, long_name=about["long_name"])
            raster.update_tags(format_version=FORMAT_VERSION, **tags)
        with atomic_path(path) as temporary:
            temporary.write_bytes(memory.getbuffer())
