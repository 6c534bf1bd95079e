"""Krige a sample's held-out points from each estimate, and score the predictions."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from mixfield.arrays import Floats
from mixfield.campaign.steps.sample import Sample
from mixfield.devices.blas import serial_blas
from mixfield.errors import NotPositiveDefiniteError
from mixfield.inference.efficiency import BestPredictor
from mixfield.inference.fingerprints import fingerprint
from mixfield.inference.fitted import Fit
from mixfield.inference.journal import Journal, look_up
from mixfield.inference.kriging import Kriging
from mixfield.inference.problem import Problem
from mixfield.inference.scores import score
from mixfield.inference.settings import Compute, Model, Theta

_NODES = 4096


@dataclass(frozen=True)
class Kriged:
    """`mean` and `variance` are at the held-out points and then the map's nodes; `numbers` are a row's."""

    mean: list[float] = field(default_factory=list)
    variance: list[float] = field(default_factory=list)
    numbers: dict[str, float] = field(default_factory=dict)
    breakdown: str = ""


def map_nodes(sample: Sample) -> Floats:
    """A square grid over a plane dataset, less what is far from any point. Covariates are unknown there."""
    locations = sample.locations
    sides = np.ptp(locations, axis=0)
    if sample.true_kernel or sample.covariates is not None or len(sides) != 2 or not sides.all():
        return locations[:0]
    step = max(np.sqrt(sides.prod() / _NODES), sides.max() / 256)
    axes = (
        low + step * np.arange(0.5, max(side / step, 1))
        for low, side in zip(locations.min(0), sides, strict=True)
    )
    nodes = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    tree = KDTree(locations)
    spacing = np.quantile(tree.query(locations, k=[2])[0], 0.95)
    inside = (nodes <= locations.max(0)).all(axis=1)
    return np.asarray(nodes[inside & (tree.query(nodes)[0] <= max(step, 2 * spacing))])


class Predictor:
    """For the replicates of one batch. With `verify`, a simulated field gets its MLOE and MMOM too."""

    def __init__(self, sample: Sample, compute: Compute, verify: bool, journal: Journal) -> None:
        self._sample, self._held_out = sample, sample.part(sample.held_out)
        self._compute, self._journal = compute, journal
        self._true_theta = sample.true_theta if verify else {}
        self.nodes = map_nodes(sample)
        self._targets = np.vstack([self._held_out.locations, self.nodes])

    @cached_property
    def _truth(self) -> BestPredictor | None:
        if not self._true_theta:
            return None
        observed = self._sample.locations[~self._sample.held_out]
        model = Model(kernel=self._sample.true_kernel, trend="none")
        problem = Problem(observed, np.ones((1, len(observed))), model)
        return BestPredictor(problem, self._targets, self._true_theta, self._compute)

    def krige(self, fit: Fit, theta: Theta, index: int) -> Kriged:
        values = self._held_out.values[index]
        data = (fit.locations, fit.values, fit.covariates, self._targets, self._held_out.covariates, values)
        truth = (self._sample.true_kernel, self._true_theta)
        key = fingerprint(*data, *truth, fit.model, fit.compute, theta) / "kriging"
        record: dict[str, Any] | None = look_up(self._journal, key)[0]
        if record is None:
            try:
                kriged = self._krige(fit, theta, values)
            except NotPositiveDefiniteError as error:
                kriged = Kriged(breakdown=str(error))
            self._journal[key.current] = record = vars(kriged)
        return Kriged(**record)

    @serial_blas()
    def _krige(self, fit: Fit, theta: Theta, values: Floats) -> Kriged:
        # First, so that two matrices are never held at once.
        truth = self._truth
        problem = Problem(fit.locations, fit.values[None], fit.model, fit.covariates)
        kriging = Kriging(problem, theta, fit.compute, self._targets, self._held_out.covariates)
        everywhere, count = kriging.predict(), len(values)
        held_out = replace(everywhere, mean=everywhere.mean[:count], variance=everywhere.variance[:count])
        numbers = asdict(score(held_out, values))
        numbers["clipped"] = float(everywhere.clipped)
        if truth is not None:
            numbers["mloe"], numbers["mmom"] = truth.mloe_and_mmom(kriging)
        return Kriged(everywhere.mean.tolist(), everywhere.variance.tolist(), numbers)
