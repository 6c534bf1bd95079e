"""Monte Carlo summaries of the fits: statuses, the accuracy of estimates, and the scores of predictions.

A fit that has a number counts, whatever its status: leaving out those that did not converge would flatter
a variant. Each table says how many it holds.
"""

import math
from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd

from mixfield.arrays import Floats
from mixfield.campaign.plan import REFERENCE
from mixfield.campaign.tables.angles import difference, mean_of
from mixfield.inference.settings import STATUSES
from mixfield.model.model import all_parameters

FACET = ["study", "data", "case"]
"""Within these, every variant has seen the same fields."""
CELL = [*FACET, "variant"]
QUANTITIES = (*all_parameters(), "microergodic")
"""All that any fit can estimate. A campaign's tables have those of its own models."""
SCORES = ("mspe", "uncertainty_sum", "uncertainty_mean", "crps", "interval_score", "coverage", "mloe", "mmom")
Z = 1.959963984540054
"""The half-width of a central 95% normal interval, in standard deviations."""

Key = tuple[str, ...]


def groups(rows: pd.DataFrame, columns: list[str]) -> Iterator[tuple[Key, pd.DataFrame]]:
    """In the order of their first rows, which is the config's."""
    for key, group in rows.groupby(columns, sort=False):
        yield tuple(map(str, key)), group


def quantities_in(fits: pd.DataFrame) -> list[str]:
    return [name for name in QUANTITIES if f"{name}_se" in fits]


def numbers(column: pd.Series) -> Floats:
    return column.dropna().to_numpy(float)


def mean_and_mcse(values: Floats) -> tuple[float, float]:
    """One value has no Monte Carlo standard error, and none has no mean."""
    count = len(values)
    mean = float(values.mean()) if count else math.nan
    return mean, float(values.std(ddof=1)) / math.sqrt(count) if count > 1 else math.nan


def of_reference(fits: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """For each row of `fits`, those columns of the 100D fit of the same field; empty where there is none."""
    field = [*FACET, "replicate"]
    reference = fits[fits["variant"] == REFERENCE][[*field, *columns]]
    return fits[field].merge(reference, how="left", on=field, validate="many_to_one").set_index(fits.index)


def count_statuses(fits: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (
            *key,
            len(cell),
            *(int((cell["status"] == status).sum()) for status in STATUSES),
            int((cell["method_used"] == "fused").sum()),
            int((cell["kriging"] == "done").sum()),
            cell["factorizations"].mean(),
        )
        for key, cell in groups(fits, CELL)
    ]
    return pd.DataFrame(rows, columns=[*CELL, "fits", *STATUSES, "fused", "kriged", "factorizations"])


def true_value(fits: pd.DataFrame, quantity: str) -> float:
    """Of one facet. A dataset's parameters have none, nor have those of a kernel other than the true one."""
    first = fits.iloc[0]
    return float(first[f"true_{quantity}"]) if first["kernel"] == first["true_kernel"] else math.nan


def summarise_estimates(fits: pd.DataFrame, fixed: Mapping[Key, Collection[str]]) -> pd.DataFrame:
    """For simulated fields. `fixed` names the parameters that a facet does not estimate."""
    rows = [
        (*key, name, len(cell), *_accuracy(name, cell[name], cell[f"{name}_se"], true_value(cell, name)))
        for key, cell in groups(fits[fits["true_kernel"] != ""], CELL)
        for name in quantities_in(fits)
        if name not in fixed[key[:-1]]
    ]
    measures = ["truth", "mean", "bias", "bias_mcse", "rmse", "rmse_mcse"]
    columns = [*CELL, "parameter", "fits", "count", *measures, "intervals", "coverage", "coverage_mcse"]
    return pd.DataFrame(rows, columns=columns)


def _accuracy(name: str, estimates: pd.Series, standard_errors: pd.Series, truth: float) -> tuple[float, ...]:
    misses = difference(name, estimates, truth)
    errors = numbers(misses)
    # A microergodic parameter can be so large that its fourth power overflows. A power of 2 rounds nothing.
    unit = 2.0 ** math.frexp(np.abs(errors).max(initial=0.0))[1]
    mse, mse_mcse = mean_and_mcse((errors / unit) ** 2)
    rmse = unit * math.sqrt(mse)
    # The delta method: d sqrt(m) = dm / (2 sqrt(m)).
    rmse_mcse = unit * mse_mcse / (2 * math.sqrt(mse)) if rmse else mse_mcse
    covered = numbers(misses.abs() - Z * standard_errors) <= 0
    coverage = float(np.mean(covered)) if len(covered) else math.nan
    coverage_mcse = math.sqrt(coverage * (1 - coverage) / len(covered)) if len(covered) > 1 else math.nan
    about = (int(estimates.count()), truth, mean_of(name, estimates, truth))
    return (*about, *mean_and_mcse(errors), rmse, rmse_mcse, len(covered), coverage, coverage_mcse)


def summarise_scores(fits: pd.DataFrame) -> pd.DataFrame:
    """Each score's mean over the replicates, and its mean difference from 100D's on the same fields."""
    differences = fits[list(SCORES)] - of_reference(fits, list(SCORES))[list(SCORES)]
    rows = []
    for key, cell in groups(fits.join(differences.add_suffix("_difference")), CELL):
        for name in SCORES:
            own, paired = numbers(cell[name]), numbers(cell[f"{name}_difference"])
            rows.append((*key, name, len(own), *mean_and_mcse(own), len(paired), *mean_and_mcse(paired)))
    columns = [*CELL, "score", "count", "mean", "mcse", "pairs", "difference", "difference_mcse"]
    return pd.DataFrame(rows, columns=columns)
