"""Libraries that only some kinds of file need."""

from importlib import import_module
from types import ModuleType

from mixfield.errors import InputError

_NEEDED_FOR = {
    "rasterio": ("GeoTIFF files", "rasterio pyproj"),
    "pyproj": ("coordinate reference systems", "rasterio pyproj"),
    "pyarrow": ("Parquet files", "pyarrow"),
    "rdata": ("R's data files", "rdata"),
}


def require(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        purpose, packages = _NEEDED_FOR[name]
        raise InputError(
            f"{purpose} need {name}, which is not installed: run pip install {packages}"
        ) from error
