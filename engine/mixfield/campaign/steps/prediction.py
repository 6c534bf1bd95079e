"""Krige a sample's held-out points from each estimate, and score the predictions."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from mixfield.arrays import Floats
from mixfield.campaign.steps.sample import Sample
from mixfield.devices.blas import serial_blas
from mixfield.errors import NotPositiveDefiniteError, OutOfToleranceError
from mixfield.inference.efficiency import BestPredictor
from mixfield.inference.fingerprints import fingerprint
from mixfield.inference.fitted import Fit
from mixfield.inference.journal import Journal, look_up
from mixfield.inference.problem import Problem
from mixfield.inference.scores import score
from mixfield.inference.settings import Compute, Model, Theta
from mixfield.inference.universal import Kriging
from mixfield.solver.compute import ITERATIVE

_NODES, _NODES_ON_A_LINE = 4096, 512


@dataclass(frozen=True)
class Kriged:
    """`mean` and `variance` are at the held-out points and then the map's nodes; `numbers` are a row's.

    Under a transform, those at the held-out points are on the scale of `normal`, which has the values there.
    The nodes' and the scores are in the data's units.
    """

    mean: list[float] = field(default_factory=list)
    variance: list[float] = field(default_factory=list)
    numbers: dict[str, float] = field(default_factory=dict)
    breakdown: str = ""
    normal: list[float] = field(default_factory=list)


def map_nodes(sample: Sample, count: int = _NODES) -> Floats:
    """A grid along a line, or over a plane less what is far from any point. Covariates are unknown there."""
    locations = sample.locations
    sides = np.ptp(locations, axis=0)
    if sample.true_kernel or sample.covariates is not None or len(sides) > 2 or not sides.all():
        return locations[:0]
    if len(sides) == 1:
        return np.linspace(locations.min(), locations.max(), _NODES_ON_A_LINE)[:, None]
    step = max(np.sqrt(sides.prod() / count), sides.max() / 256)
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
    """For the replicates of one batch. With `verify`, a simulated field gets its MLOE and MMOM too.

    A model that ignores the true field's times gets neither, since `BestPredictor` needs the same sites.
    Nor does a field or a model with a transform or a second variable.

    Attributes:
        nodes, node_time: Of the map. A model of space and time is mapped at the median of the data's times.
    """

    def __init__(
        self, sample: Sample, model: Model, compute: Compute, verify: bool, journal: Journal
    ) -> None:
        self._sample, self._held_out = sample, sample.part(sample.held_out).as_seen_by(model)
        self._compute, self._journal = compute, journal
        comparable = sample.true_theta and model.is_normal and sample.true_model.is_normal
        self._true_theta = (
            sample.true_theta if verify and comparable and (model.time or sample.time is None) else {}
        )
        # A target costs the Cholesky n^2 operations, and the iterative solver little.
        count = max(_NODES, len(sample.locations) // 2) if compute.solver == ITERATIVE else _NODES
        self.nodes = map_nodes(sample, count)
        self._targets = np.vstack([self._held_out.locations, self.nodes])
        self.node_time: Floats | None = None
        self._target_time: Floats | None = None
        if sample.time is not None and self._held_out.time is not None:
            self.node_time = np.full(len(self.nodes), np.quantile(sample.time, 0.5, method="lower"))
            self._target_time = np.concatenate([self._held_out.time, self.node_time])

    @cached_property
    def _truth(self) -> BestPredictor | None:
        if not self._true_theta:
            return None
        observed = self._sample.part(~self._sample.held_out)
        ones = np.ones((1, len(observed.locations)))
        problem = Problem(observed.locations, ones, observed.true_model, None, observed.time, observed.error)
        return BestPredictor(problem, self._targets, self._true_theta, self._compute, self._target_time)

    def krige(self, fit: Fit, theta: Theta, index: int) -> Kriged:
        sample, values = self._sample, self._held_out.values[index]
        data = (fit.locations, fit.values, fit.covariates, self._targets, self._held_out.covariates, values)
        truth = (sample.true_kernel, self._true_theta)
        # Data that have no times and no known errors add nothing to the key.
        beside = [] if sample.time is None and sample.error is None else [sample.time, sample.error]
        beside += [] if fit.cokrige is None else [fit.cokrige]
        key = fingerprint(*data, *truth, fit.model, fit.compute, theta, *beside) / "kriging"
        record: dict[str, Any] | None = look_up(self._journal, key)[0]
        if record is None:
            try:
                kriged = self._krige(fit, theta, values)
            except (NotPositiveDefiniteError, OutOfToleranceError) as error:
                kriged = Kriged(breakdown=str(error))
            self._journal[key.current] = record = vars(kriged)
        return Kriged(**record)

    @serial_blas()
    def _krige(self, fit: Fit, theta: Theta, values: Floats) -> Kriged:
        # First, so that two matrices are never held at once.
        truth = self._truth
        kriging = Kriging.of(
            fit._problem(), theta, fit.compute, self._targets, self._held_out.covariates, self._target_time
        )
        everywhere, count = kriging.predict(), len(values)
        held_out, nodes = everywhere._take(slice(count)), everywhere._take(slice(count, None))
        normal = held_out._link.to_normal(values).tolist() if held_out._link else []
        moments = (
            nodes._link.moments(nodes.mean, nodes.variance) if nodes._link else (nodes.mean, nodes.variance)
        )
        mean, variance = np.hstack([(held_out.mean, held_out.variance), moments]).tolist()
        numbers = asdict(score(replace(held_out, _normal=held_out), values, error=self._held_out.error))
        numbers["clipped"] = float(everywhere.clipped)
        if truth is not None:
            numbers["mloe"], numbers["mmom"] = truth.mloe_and_mmom(kriging)
        return Kriged(mean, variance, numbers, normal=normal)
