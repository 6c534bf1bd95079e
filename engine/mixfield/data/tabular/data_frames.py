"""Tables that are stored with their columns' types: Parquet files, and R's data frames."""

import lzma
import struct
import warnings
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mixfield.data.extras import require
from mixfield.data.names import listing
from mixfield.errors import InputError

_UNREADABLE = (
    *(ValueError, NotImplementedError, EOFError, LookupError, AssertionError, TypeError, OSError),
    *(lzma.LZMAError, zlib.error, struct.error),
)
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
    usual, kinds = rdata.conversion.DEFAULT_CLASS_MAP, rdata.parser.RObjectType
    classes = {
        **usual,
        **dict.fromkeys(("factor", "ordered"), _factor),
        "data.frame": lambda columns, about: usual["data.frame"](_flat(columns), about),
        "Date": lambda days, _: pd.to_datetime(np.asarray(days), unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(np.asarray(seconds), unit="s"),
    }
    # It warns of each class that it reads as the class's parent, as it does a tibble.
    with warnings.catch_warnings(action="ignore"):
        try:
            parsed = rdata.parser.parse_file(path)
        except _UNREADABLE as error:
            raise InputError("it is cut short, damaged or not R's data: fetch or save it again") from error
        convert = rdata.conversion.SimpleConverter(classes, default_encoding=parsed.extra.encoding).convert
        rest = parsed.object
        objects = {} if rest.info.type is kinds.LIST else {path.stem: rest}
        while rest.info.type is kinds.LIST:
            objects[str(rest.tag and convert(rest.tag))], rest = rest.value
        frames = {}
        # A workspace may hold functions and fitted models too, which cannot be converted and are not wanted.
        for name, each in objects.items():
            with suppress(*_UNREADABLE):
                if isinstance(found := convert(each), pd.DataFrame):
                    frames[name] = found
    if len(frames) != 1:
        holds = (
            f"the data frames {listing(frames)}" if frames else f"{listing(objects)}, and no plain data frame"
        )
        raise InputError(
            f"it holds {holds}: in R, save one alone, as with saveRDS(as.data.frame(NAME), FILE)"
        )
    return next(iter(frames.values()))


def _factor(codes: Any, about: Mapping[str, Any]) -> pd.Categorical:
    """A level that is NA is missing."""
    levels = [None, *about["levels"]]
    cells = np.array(levels, object)[np.ma.filled(codes, 0).clip(0)]
    return pd.Categorical(cells, [level for level in levels if isinstance(level, str)])


def _flat(columns: Mapping[str, Any]) -> dict[str, Any]:
    """A matrix of one column, as scale() gives, is that column.

    Wider ones become NAME.1, NAME.2 and so on.
    """
    flat = {}
    for name, cells in columns.items():
        if getattr(cells, "ndim", 1) != 2:
            flat[name] = cells
            continue
        parts = np.asarray(cells).T
        flat |= {name if len(parts) == 1 else f"{name}.{at}": part for at, part in enumerate(parts, 1)}
    return flat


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
