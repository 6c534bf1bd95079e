"""Tables that are stored with their columns' types: Parquet files, and R's data frames."""

import lzma
import struct
import warnings
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mixfield.data.extras import require
from mixfield.data.names import listing
from mixfield.errors import InputError

_OF_R = (".rda", ".rdata", ".rds")
# A campaign keeps a download under its checksum alone. R compresses with gzip, bzip2 or xz, or not at all.
_STARTS_OF_R = (b"\x1f\x8b", b"BZh", b"\xfd7zX", b"RDX")
# A point in well-known binary, as GeoParquet has it: little-endian, of type 1, then x and y.
_BINARY_POINT = b"\x01\x01\x00\x00\x00"


def read_frame(path: Path) -> pd.DataFrame | None:
    """None if the file is of neither kind."""
    with path.open("rb") as file:
        start = file.read(4)
    parquet, downloaded = start == b"PAR1", not path.suffix and start.startswith(_STARTS_OF_R)
    if not (parquet or downloaded or path.suffix.lower() in _OF_R):
        return None
    frame = _parquet(path) if parquet else _of_r(path)
    if frame.empty:
        raise InputError("its table has no rows: give a file that holds data")
    return frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True).apply(_plain)


def _parquet(path: Path) -> pd.DataFrame:
    pyarrow = require("pyarrow")
    try:
        with path.open("rb") as file:
            return pd.read_parquet(file)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError("the Parquet file is cut short or damaged: fetch or write it again") from error


def _of_r(path: Path) -> pd.DataFrame:
    rdata = require("rdata")
    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: pd.to_datetime(np.asarray(days), unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(np.asarray(seconds), unit="s"),
    }
    try:
        # It warns of each class that it reads as the class's parent, as it does a tibble.
        with warnings.catch_warnings(action="ignore"):
            found = rdata.read_rda(path, constructor_dict=classes)
    except (
        ValueError,
        NotImplementedError,
        EOFError,
        LookupError,
        AssertionError,
        TypeError,
        OSError,
        lzma.LZMAError,
        zlib.error,
        struct.error,
    ) as error:
        raise InputError(
            f"it cannot be read as R's data ({str(error)[:80]}): in R, save a plain data frame with saveRDS"
        ) from error
    objects: Mapping[str, Any] = found if isinstance(found, Mapping) else {path.stem: found}
    frames = {str(name): each for name, each in objects.items() if isinstance(each, pd.DataFrame)}
    if len(frames) != 1:
        holds = (
            f"the data frames {listing(frames)}" if frames else f"no data frame, but only {listing(objects)}"
        )
        raise InputError(
            f"it holds {holds}: in R, save one alone, as with saveRDS(as.data.frame(NAME), FILE)"
        )
    return next(iter(frames.values()))


def _plain(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """Points become well-known text, which the reader of tables knows."""
    first = next(iter(cells.dropna()), None)
    if isinstance(first, bytes) and first.startswith(_BINARY_POINT):
        return cells.map(_binary_point, na_action="ignore")
    if isinstance(first, np.ndarray) and first.shape == (2,) and first.dtype.kind == "f":
        return cells.map(
            lambda point: "POINT ({})".format(" ".join(map(repr, point.tolist()))), na_action="ignore"
        )
    return cells


def _binary_point(cell: bytes) -> str:
    if len(cell) != len(_BINARY_POINT) + 16 or not cell.startswith(_BINARY_POINT):
        return "a shape"
    x, y = struct.unpack_from("<2d", cell, len(_BINARY_POINT))
    return "POINT EMPTY" if np.isnan(x + y) else f"POINT ({x!r} {y!r})"
