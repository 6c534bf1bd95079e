"""A caller's targets, checked against the data that they are kriged from."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from mixfield.arrays import Floats
from mixfield.errors import InputError, caution
from mixfield.inference.checks import as_covariates, as_locations, as_times
from mixfield.inference.frames import averaged_design, target_design
from mixfield.inference.grids import grid_cells
from mixfield.inference.labels import (
    check_longitude_first,
    check_same_rows,
    column_names,
    matched_coordinates,
    matched_covariates,
    plane_among,
    split_column,
)
from mixfield.inference.problem import Problem
from mixfield.inference.tabular import Labels
from mixfield.model.blocks import Block
from mixfield.model.terms import Design


@dataclass(frozen=True, eq=False)
class TargetSites:
    """Attributes:
    points: As the sites' own points are.
    basis: The trend's basis there.
    """

    locations: Floats
    time: Floats | None
    points: Floats
    basis: Floats
    labels: Labels
    block: Block | None

    @classmethod
    def of(
        cls,
        problem: Problem,
        targets: ArrayLike,
        covariates: ArrayLike | None,
        time: ArrayLike | None,
        block: Block | None = None,
    ) -> "TargetSites":
        names, model = problem.coordinate_names, problem.whole_model
        given, labels = grid_cells(targets, names, model)
        check_same_rows(given, covariates=covariates, time=time)
        if time is not None and not problem.model.time:
            raise InputError("the targets have times and the data have none: give both, or neither")
        source = given if covariates is None else covariates
        # Covariates that came ready made may be any function of a column of the same name.
        if model.covariates or model.factors:
            covariates = target_design(given, covariates, problem.covariate_names, problem.factors)
        if block and isinstance(covariates, Design):
            covariates = averaged_design(source, covariates, names, block)
        targets, time = split_column(given, problem.model.time, time, "target_time")
        if not names and (labels or len(column_names(targets)) > problem.locations.shape[1]):
            plane = plane_among(column_names(targets), model.distance)
            targets = matched_coordinates(targets, plane)
            if plane and plane != ["x", "y"] and model.distance == "euclidean":
                caution(f"the data's coordinates have no names, and are taken to be {', then '.join(plane)}")
        targets = matched_coordinates(targets, problem.coordinate_names)
        if problem.model.distance != "euclidean":
            check_longitude_first(column_names(targets), "targets")
        locations = as_locations(targets, "targets")
        covariates = matched_covariates(covariates, problem.covariate_names)
        covariates = as_covariates(covariates, len(locations), "targets' covariates")
        for what, at_targets, at_data in (
            ("coordinates", locations, problem.locations),
            ("covariates", covariates, problem.covariates),
        ):
            if at_targets.shape[1] != at_data.shape[1]:
                raise InputError(
                    f"the targets have {at_targets.shape[1]} {what} and the data {at_data.shape[1]}: "
                    "give both the same"
                )
        times = None if time is None else as_times(time, len(locations), "targets' times")
        points, basis = (
            problem.sites.points_at(locations, times),
            problem.trend.basis_at(locations, covariates),
        )
        return cls(locations, times, points, basis, labels or Labels.of(given, locations, times), block)
