"""The user's own sites, at which fields are simulated."""

import math
from dataclasses import replace
from pathlib import Path

from mixfield.data import filters
from mixfield.data.fill_codes import warn_of_fill_codes
from mixfield.data.names import listing, matches
from mixfield.data.netcdf.axes import candidates, lone_pair
from mixfield.data.netcdf.file import is_netcdf, opened
from mixfield.data.netcdf.points import netcdf_points
from mixfield.data.netcdf.slices import completed, dimensions_of, selected, spatial_dimensions
from mixfield.data.netcdf.variables import named, names_in
from mixfield.data.observations import Observations
from mixfield.data.reader import in_degrees, reading
from mixfield.data.selection import Selection
from mixfield.data.tabular.columns import table_targets
from mixfield.errors import InputError, shown
from mixfield.solver.memory import check_room

_BYTES_FOR_A_CELL = 64


def read_sites(path: Path, selection: Selection) -> Observations:
    """The points of a table or a NetCDF file, in its order, within any mask and bounding box."""
    with reading(path):
        # Both readers bring the mask along as a covariate.
        points = in_degrees((_netcdf_sites if is_netcdf(path) else _table_sites)(path, selection))
        if points.covariates is not None:
            kept, reason = points.covariates[:, 0] > 0.5, f"where {selection.mask} is not above 0.5"
            points = filters.keep(replace(points, covariates=None), kept, reason)
        points = filters.drop_missing(points, points.locations, "coordinate")
        filters.require_finite(points, "an infinite coordinate: mend it, or mark it as missing")
        if selection.bbox is not None:
            points = filters.crop(points, selection.bbox)
        return warn_of_fill_codes(points).noting(f"{len(points.rows)} sites")


def _table_sites(path: Path, selection: Selection) -> Observations:
    if selection.select:
        raise InputError("--select chooses along NetCDF dimensions, and this is a table: leave it out")
    plane = [name for name in (selection.x, selection.y) if name]
    names = [*(plane or "xy"), selection.z] if selection.z else plane
    try:
        points = table_targets(path, names, (selection.mask,) if selection.mask else ())
    except InputError as error:
        raise InputError(str(error).replace("--covariates", "--mask")) from error
    # Where targets lack the columns that are asked for, the usual ones stand in.
    if not all(matches(name, points.description.names) for name in plane):
        raise InputError(f"it does not have both of the columns {listing(plane)}: check --x and --y")
    return points


def _netcdf_sites(path: Path, selection: Selection) -> Observations:
    with opened(path) as dataset:
        masks = [named(dataset, selection.mask, "--mask")] if selection.mask else []
        along = dimensions_of(masks)
        # As in reading data, longitude and latitude come before any other pair.
        plane = (
            [named(dataset, selection.x, "--x"), named(dataset, selection.y, "--y")]
            if selection.x is not None and selection.y is not None
            else lone_pair(candidates(dataset), geographic=True, wanted=lambda each: {*each.dims} <= {*along})
        )
        if not plane:
            raise InputError(
                f"it is not clear which of the variables {listing(names_in(dataset))} are the coordinates: "
                "name them with --x and --y"
            )
        coordinates = plane + ([named(dataset, selection.z, "--z")] if selection.z else [])
        spatial = spatial_dimensions(coordinates)
        chosen = selected(dataset, selection.select, list(map(str, dataset.dims)))
        chosen = completed(dataset, chosen, [*coordinates, *masks], spatial)
        sizes = {name: dataset.sizes[name] for name in spatial if name not in chosen}
        cells = math.prod(sizes.values())
        check_room(_BYTES_FOR_A_CELL * cells, f"a grid of {shown(cells)} cells", "give a smaller grid")
        return netcdf_points(dataset, coordinates, masks, chosen, sizes)
