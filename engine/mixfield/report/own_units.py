"""A dataset's tables, in its own coordinates and units in place of those that were fitted."""

import math

import numpy as np
import pandas as pd

from mixfield.campaign.config import Campaign
from mixfield.campaign.steps.units import Units
from mixfield.inference.settings import Model
from mixfield.report.tidy import Tables

_SQUARES = ["mspe", "uncertainty_sum", "uncertainty_mean"]
_LENGTHS = ["crps", "interval_score"]


def in_own_units(campaign: Campaign, study: str, tables: Tables) -> Tables:
    """`tables` hold that study of fits alone. `points` gains the labels of its axes."""
    stored = dict(tables["provenance"][["file", "own_units"]].to_numpy())
    changed = {name: rows.copy() for name, rows in tables.items()}
    changed["points"][["x_label", "y_label", "value_label"]] = ""
    for case in campaign.cases_of(campaign.fits[study]):
        if case.data in campaign.datasets:
            units = Units.from_json(stored.get(f"datasets/{case.data_folder}.nc", ""))
            own = {
                name: rows[(rows["data"] == case.data) & (rows["case"] == case.label)]
                for name, rows in changed.items()
                if "case" in rows
            }
            for name, rows in _converted(own, units, case.study.model.resolve(case.source)).items():
                changed[name] = pd.concat([changed[name].drop(rows.index), rows]).sort_index()
    return changed


def _converted(tables: Tables, units: Units, model: Model) -> Tables:
    points, square = _on_a_map(tables["points"], units, "value"), units.spread**2
    if units.labels:
        x, y, value = units.labels[0], units.labels[1], units.labels[-1]
        points = points.assign(x_label=x, y_label=y, value_label=value)
    held_out = tables["predictions"].join(tables["points"].set_index("point")[["x", "y"]], on="point")
    curves, scores = tables["variograms"], tables["scores"].copy()
    scales = scores["score"].map(dict.fromkeys(_SQUARES, square) | dict.fromkeys(_LENGTHS, units.spread))
    for column in ("mean", "difference"):
        scores[column] = scores[column] * scales.fillna(1.0)
    return {
        "points": points,
        "surfaces": _on_a_map(tables["surfaces"], units, "mean"),
        "predictions": _on_a_map(held_out, units, "mean").drop(columns=["x", "y"]),
        "variograms": curves.assign(
            distance=curves["distance"] * units.side, semivariance=curves["semivariance"] * square
        ),
        "scores": scores,
        "fits": _fits(tables["fits"], units, model, points),
    }


def _on_a_map(rows: pd.DataFrame, units: Units, column: str) -> pd.DataFrame:
    places = units.places(rows[["x", "y"]].to_numpy(float))
    found = {"x": places[:, 0], "y": places[:, 1], column: units.values(rows[column].to_numpy(float), places)}
    return rows.assign(
        **found, **({"variance": rows["variance"] * units.spread**2} if "variance" in rows else {})
    )


def _fits(fits: pd.DataFrame, units: Units, model: Model, points: pd.DataFrame) -> pd.DataFrame:
    if not units.is_scaled or fits.empty:
        return fits
    factors = pd.DataFrame([units.factors(model, dict(row)) for _, row in fits.iterrows()], fits.index)
    names = list(map(str, factors))
    scaled = {column: fits[column] * factors[name] for name in names for column in (name, f"{name}_se")}
    scaled |= {name: fits[name] * units.spread**2 for name in _SQUARES}
    scaled |= {name: fits[name] * units.spread for name in _LENGTHS}
    # Each value that was fitted adds the logarithm of its scale. Under REML, each contrast does.
    count = int(np.sum(~points["held_out"].astype(bool))) - model.reml * fits["trend_terms"]
    loglik = fits["loglik"] - count * math.log(units.spread)
    return fits.assign(**scaled | {"range_se": fits["own_range_se"]}, loglik=loglik)
