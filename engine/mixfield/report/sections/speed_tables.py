"""The page's tables of timings."""

import pandas as pd

from mixfield.report.cells import speedups, spread, text
from mixfield.solver.compute import ITERATIVE


def speed_table(points: pd.DataFrame, several_fields: bool = False) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Data": points["place"],
            "Variant": points["variant"],
            "n": text(points["n"], "{:,}"),
            "Seconds": _timed(points, text(points["seconds"], "{:.3g}")).mask(
                points["status"] == "not_run",
                text(points["seconds"], "{:,.0f}, extrapolated").replace("", "not run"),
            ),
            "GFlop/s": text(points["flops"].where(points["variant"] != ITERATIVE) / 1e9, "{:,.1f}"),
            "Speed-up": speedups(points),
            "Error": text(points["error"], "{:.1e}"),
            **({"Worst error": text(points["worst"], "{:.1e}")} if several_fields else {}),
            "Tiles": points["realised"]
            + points["emulated"].map(lambda letters: ", emulated" * bool(letters)),
        }
    )


def efficiency_table(points: pd.DataFrame) -> pd.DataFrame:
    """A row for each curve, and a column for each count of ranks."""
    cell = text(points["seconds"], "{:.3g} s") + text(points["efficiency"], ", {:.0f}%")
    worst = points.groupby(["variant", "facet", "size"], sort=False)["worst"].transform("max")
    rows = {
        "Data": points["facet"],
        "Variant": points["variant"],
        "n, fewest ranks": text(points["size"], "{:,}"),
        "Largest error against FP64": text(worst, "{:.1e}"),
    }
    return spread(rows, points["ranks"].map(lambda n: f"{n} rank{'s' * (n > 1)}"), _timed(points, cell))


def optimisation_table(points: pd.DataFrame) -> pd.DataFrame:
    rows = {"Data": points["place"], "Variant": points["variant"], "n": text(points["n"], "{:,}")}
    rates = _timed(points, text(points["flops"] / 1e9, "{:,.1f}"))
    return spread(rows, points["schedule"].str.capitalize(), rates)


def _timed(points: pd.DataFrame, cells: pd.Series) -> pd.Series:
    faults = points["status"].map(
        {"not_positive_definite": "broke down", "no_estimate": "no estimate", "not_run": "not run"}
    )
    return cells.where(points["status"] == "done", faults)
