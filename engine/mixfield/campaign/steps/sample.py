"""The data that every variant of a comparison sees, and the file that holds them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from mixfield.arrays import Floats
from mixfield.campaign.config.kinds import Section
from mixfield.campaign.config.sources import implied_model
from mixfield.campaign.steps.units import Units
from mixfield.data.output import open_netcdf, write_netcdf
from mixfield.data.sampling import holdout
from mixfield.inference.settings import Model

KIND = "campaign-data"
_OPTIONAL = {
    "covariates": ("point", "covariate"),
    "time": ("point",),
    "error": ("point",),
    "cokrige": ("replicate", "point"),
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Sample:
    """Fields on shared locations, with one split.

    Attributes:
        values: (replicates, n), numbered from `first`.
        seeds: Each replicate's: of its field in a scenario, and of its subset in a dataset.
        time, error: Each point's time, and its value's known standard deviation, if the data have them.
        cokrige: A second variable, laid out as `values` is. One of the two may then be NaN at a point.
        true_kernel, true_theta: Empty for a dataset.
        notes: What the reader took and dropped.
    """

    locations: Floats
    values: Floats
    held_out: NDArray[np.bool_]
    seeds: Sequence[int]
    first: int = 1
    covariates: Floats | None = None
    time: Floats | None = None
    error: Floats | None = None
    cokrige: Floats | None = None
    true_kernel: str = ""
    true_theta: dict[str, float] = field(default_factory=dict)
    notes: str = ""
    units: Units = field(default_factory=Units)

    @property
    def true_model(self) -> Model:
        """Of a scenario."""
        return implied_model(self.true_kernel, self.true_theta, self.error is not None)

    def as_seen_by(self, model: Model) -> "Sample":
        """Without the times, the known errors or the second variable, if the model ignores them."""
        seen = self if model.cokrige else replace(self.with_values(), cokrige=None)
        return replace(
            seen, time=seen.time if model.time else None, error=seen.error if model.error else None
        )

    def with_values(self) -> "Sample":
        """Without the points that have only the second variable."""
        return self if self.cokrige is None else self.part(~np.isnan(self.values[0]))

    def to_fit(self) -> "Sample":
        """Without what is held out, which a second variable never is."""
        if self.cokrige is None:
            return self.part(~self.held_out)
        hidden = replace(self, values=np.where(self.held_out, np.nan, self.values))
        return hidden.part(~self.held_out | ~np.isnan(self.cokrige[0]))

    def part(self, points: NDArray[np.bool_]) -> "Sample":
        return replace(
            self,
            locations=self.locations[points],
            values=np.ascontiguousarray(self.values[:, points]),
            held_out=self.held_out[points],
            covariates=None if self.covariates is None else self.covariates[points],
            time=None if self.time is None else self.time[points],
            error=None if self.error is None else self.error[points],
            cokrige=None if self.cokrige is None else np.ascontiguousarray(self.cokrige[:, points]),
        )

    def matches(self, other: "Sample") -> bool:
        """Whether the points and the split are the same. A plane or a logarithm may round differently."""
        mine, theirs = self._columns(), other._columns()
        allowed = 1e-11 * np.abs(mine).max(axis=0)
        return mine.shape == theirs.shape and bool((np.abs(mine - theirs) <= allowed).all())

    def _columns(self) -> Floats:
        optional = [each for each in (self.covariates, self.time, self.error) if each is not None]
        values = self.values if self.cokrige is None else np.vstack([self.values, self.cokrige])
        return np.column_stack(
            [self.locations, np.nan_to_num(values.T), np.isnan(values.T), self.held_out, *optional]
        )


def draw_split(n: int, fraction: float, seed: int) -> NDArray[np.bool_]:
    _, test = holdout(n, fraction, seed)
    return np.isin(np.arange(n), test)


def write_sample(sample: Sample, path: Path, job: Section) -> None:
    dataset = xr.Dataset(
        {
            "location": (("point", "axis"), sample.locations),
            "value": (("replicate", "point"), sample.values),
            "held_out": ("point", sample.held_out),
            "seed": ("replicate", np.array(sample.seeds, dtype=np.int64)),
        },
        coords={"replicate": sample.first + np.arange(len(sample.values))},
        attrs={
            "true_kernel": sample.true_kernel,
            "true_theta": json.dumps(sample.true_theta),
            "notes": sample.notes,
            "own_units": sample.units.to_json(),
        },
    )
    for name, dimensions in _OPTIONAL.items():
        if (array := getattr(sample, name)) is not None:
            dataset[name] = (dimensions, array)
    write_netcdf(dataset, path, kind=KIND, settings=job.model_dump(mode="json"))


def read_sample(paths: Sequence[Path], first: int, last: int) -> Sample:
    """Replicates `first` to `last`, from the blocks that hold them."""
    blocks = [open_netcdf(path, KIND) for path in paths]
    fields = xr.concat(
        [block[[name for name in ("value", "seed", "cokrige") if name in block]] for block in blocks],
        "replicate",
    )
    fields = fields.sel(replicate=list(range(first, last + 1)))
    shared = blocks[0]
    optional = {name: shared[name].to_numpy() for name in _OPTIONAL if name in shared}
    return Sample(
        locations=shared["location"].to_numpy(),
        values=fields["value"].to_numpy(),
        held_out=shared["held_out"].to_numpy(),
        seeds=fields["seed"].to_numpy().tolist(),
        first=first,
        covariates=optional.get("covariates"),
        time=optional.get("time"),
        error=optional.get("error"),
        cokrige=fields["cokrige"].to_numpy() if "cokrige" in fields else None,
        true_kernel=shared.attrs["true_kernel"],
        true_theta=json.loads(shared.attrs["true_theta"]),
        notes=shared.attrs["notes"],
        units=Units.from_json(shared.attrs.get("own_units", "")),
    )
