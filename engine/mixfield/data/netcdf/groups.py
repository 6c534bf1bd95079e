"""The groups of a NetCDF 4 file as one dataset, in which a variable is called by its path: `PRODUCT/v`."""

from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

import xarray as xr

from mixfield.data.names import matches


def own_name(path: object) -> str:
    return str(path).rpartition("/")[2]


def path_of(variable: xr.DataArray) -> str:
    return str(variable.encoding.get("path", variable.name))


def group_of(variable: xr.DataArray) -> PurePosixPath:
    return PurePosixPath("/", path_of(variable)).parent


def full_name(name: str, paths: Collection[str]) -> str:
    """The path that `name` is the end of, if there is just one. Otherwise it is `name` itself."""
    name = name.removeprefix("/")
    ends = [path for path in paths if path.casefold().endswith(f"/{name.strip().casefold()}")]
    return ends[0] if len(ends) == 1 and not matches(name, paths) else name


def flattened(groups: Mapping[str, xr.Dataset]) -> xr.Dataset:
    """`groups` are keyed by their paths, and each follows its parent. The root's path is empty.

    Dimensions of one name are taken for the same dimension, unless their sizes or their coordinates differ.
    A dimension that does differ is called by its path. Its coordinate variable always has its name.
    """
    variables, sizes = dict(groups[""].variables), dict(groups[""].sizes)
    names_in: dict[str, dict[str, str]] = {"": {}}
    for path, group in list(groups.items())[1:]:
        names = names_in[path] = dict(names_in[path.rpartition("/")[0]])
        for dimension in map(str, group.dims):
            name, size = names.get(dimension, dimension), group.sizes[dimension]
            own, known = group.variables.get(dimension), variables.get(name)
            other_labels = own is not None and known is not None and not own.equals(known)  # type: ignore[no-untyped-call]
            if sizes.get(name, size) != size or other_labels or (known is not None and known.dims != (name,)):
                name = f"{path}/{dimension}"
            names[dimension], sizes[name] = name, size
        for key, variable in group.variables.items():
            moved = variable.to_base_variable()
            moved.dims = tuple(names[str(dimension)] for dimension in variable.dims)
            moved.encoding = {"path": f"{path}/{key}"}
            variables.setdefault(names[str(key)] if variable.dims == (key,) else f"{path}/{key}", moved)
    return xr.Dataset(variables, attrs=groups[""].attrs)
