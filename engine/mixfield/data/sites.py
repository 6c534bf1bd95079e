"""The user's own sites, at which fields are simulated."""

import math
from dataclasses import replace
from pathlib import Path

from mixfield.arrays import Floats
from mixfield.data import filters
from mixfield.data.fill_codes import warn_of_fill_codes
from mixfield.data.names import listing
from mixfield.data.netcdf.axes import candidates, lone_pair
from mixfield.data.netcdf.coordinates import REPLICATE, doubts_about_guess, given_coordinates, only_coordinate
from mixfield.data.netcdf.file import is_netcdf, opened
from mixfield.data.netcdf.points import check_roles, netcdf_points, present, time_and_error
from mixfield.data.netcdf.slices import completed, dimensions_of, selected, spatial_dimensions
from mixfield.data.netcdf.variables import named, names_in
from mixfield.data.observations import Observations
from mixfield.data.reader import in_degrees, reading
from mixfield.data.selection import Selection
from mixfield.data.tabular.columns import table_sites
from mixfield.errors import InputError, shown
from mixfield.solver.memory import check_room

_BYTES_FOR_A_CELL = 64


def read_sites(path: Path, selection: Selection) -> Observations:
    """The points of a table or a NetCDF file, in its order, within any mask and bounding box."""
    with reading(path):
        points, mask = (_netcdf_sites if is_netcdf(path) else table_sites)(path, selection)
        points = in_degrees(points)
        if mask is not None:
            points = filters.keep(points, mask > 0.5, f"where {selection.mask} is not above 0.5")
        points = filters.drop_missing(points, points.locations, "coordinate")
        points = filters.drop_without_time_or_error(points)
        what = "coordinate" if points.time is None and points.error is None else "number"
        filters.require_finite(points, f"an infinite {what}: mend it, or mark it as missing")
        if selection.bbox is not None:
            points = filters.crop(points, selection.bbox)
        return warn_of_fill_codes(points).noting(f"{len(points.rows)} sites")


def _netcdf_sites(path: Path, selection: Selection) -> tuple[Observations, Floats | None]:
    with opened(path) as dataset:
        masks = [named(dataset, selection.mask, "--mask")] if selection.mask else []
        time, error = time_and_error(dataset, selection)
        extra = [*masks, *present(time, error)]
        along, variables = dimensions_of(masks), candidates(dataset)
        taken = ["value", REPLICATE, *(each.name for each in extra)]
        others = [each for each in variables if each.name not in taken]
        # As in reading data, longitude and latitude come before any other pair.
        plane = (
            given_coordinates(dataset, selection)
            or lone_pair(variables, geographic=True, wanted=lambda each: {*each.dims} <= {*along})
            or only_coordinate(others, dimensions_of([*others, *extra]), time)
        )
        if len(plane) < 1 + bool(selection.z):
            raise InputError(
                f"it is not clear which of the variables {listing(names_in(dataset))} are the coordinates: "
                "name them with --x and --y. For one dimension, give --x alone"
            )
        coordinates = plane + ([named(dataset, selection.z, "--z")] if selection.z else [])
        check_roles(coordinates, len(coordinates), time, error)
        spatial = list(dict.fromkeys([*dimensions_of(present(time)), *spatial_dimensions(coordinates)]))
        chosen = selected(dataset, selection.select, list(map(str, dataset.dims)))
        chosen = completed(dataset, chosen, [*coordinates, *extra], spatial)
        sizes = {name: dataset.sizes[name] for name in spatial if name not in chosen}
        cells = math.prod(sizes.values())
        check_room(_BYTES_FOR_A_CELL * cells, f"a grid of {shown(cells)} cells", "give a smaller grid")
        # The mask is read as a covariate is.
        points = netcdf_points(dataset, coordinates, masks, chosen, sizes, time, error)
        if selection.x is None:
            points = points.noting(*doubts_about_guess(coordinates, time))
        return replace(points, covariates=None), None if points.covariates is None else points.covariates[
            :, 0
        ]
