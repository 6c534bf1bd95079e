"""Each fit against the 100D fit of the same field."""

import math

import numpy as np
import pandas as pd

from mixfield.campaign.plan import REFERENCE
from mixfield.campaign.tables.angles import difference
from mixfield.campaign.tables.summaries import (
    CELL,
    QUANTITIES,
    groups,
    mean_and_mcse,
    numbers,
    of_reference,
    quantities_in,
)

SHIFTS = [f"{name}_shift" for name in QUANTITIES]


def shifts_in(pairs: pd.DataFrame) -> list[str]:
    return [name for name in SHIFTS if name in pairs]


def pair_fits(fits: pd.DataFrame) -> pd.DataFrame:
    """A row for every fit in another variant, with empty cells where either fit lacks a number.

    A shift is in 100D's standard errors. Both log-likelihoods are FP64's, each at its own fit's estimate,
    so the loss is negative where the variant's search ended nearer the maximum.
    """
    names = quantities_in(fits)
    reference = of_reference(fits, [*names, *(f"{name}_se" for name in names), "fp64_loglik"])
    shifts = {
        f"{name}_shift": difference(name, fits[name], reference[name])
        / reference[f"{name}_se"].replace(0, math.nan)
        for name in names
    }
    lost = reference["fp64_loglik"] - fits["fp64_loglik"]
    pairs = fits[[*CELL, "replicate", "status"]].assign(**shifts, loglik_lost=lost)
    return pairs[pairs["variant"] != REFERENCE]


def summarise_pairs(pairs: pd.DataFrame) -> pd.DataFrame:
    """`worst` is the shift that is farthest from zero, or the largest loss."""
    rows = []
    for key, cell in groups(pairs, CELL):
        for name in [*shifts_in(pairs), "loglik_lost"]:
            values = numbers(cell[name])
            badness = np.abs(values) if name in SHIFTS else values
            worst = values[badness.argmax()] if len(values) else math.nan
            rows.append((*key, name, len(values), *mean_and_mcse(values), worst))
    return pd.DataFrame(rows, columns=[*CELL, "quantity", "pairs", "mean", "mcse", "worst"])
