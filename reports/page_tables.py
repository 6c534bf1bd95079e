"""The tables on the page, as text."""

import pandas as pd

from mixfield.campaign.config import Campaign
from mixfield.inference.settings import PARAMETERS, STATUSES
from tidy import split

_ESTIMATES = {
    "loglik": ("Log-likelihood", "{:.4f}"),
    "fp64_error": ("Error against FP64", "{:.1e}"),
    "mspe": ("MSPE", "{:.5g}"),
    "uncertainty_sum": ("Uncertainty, sum", "{:.5g}"),
    "uncertainty_mean": ("Uncertainty, mean", "{:.5g}"),
    "factorizations": ("Evaluations", "{:.0f}"),
}


def _text(column: pd.Series, form: str) -> pd.Series:
    return column.map(lambda number: "" if pd.isna(number) else "0" if number == 0 else form.format(number))


def dataset_table(fits: pd.DataFrame) -> pd.DataFrame:
    """The paper's Tables 1 and 2. A column that no variant has a number for is left out."""
    forms = {**{name: (name.capitalize(), "{:.5g}") for name in PARAMETERS}, **_ESTIMATES}
    status = fits["status"] + fits["kriging"].map({"not_positive_definite": "; kriging broke down"}).fillna(
        ""
    )
    numbers = {
        head: _text(fits[name], form) for name, (head, form) in forms.items() if fits[name].notna().any()
    }
    return pd.DataFrame({"Variant": fits["variant"], "Status": status, **numbers})


def status_table(fits: pd.DataFrame) -> pd.DataFrame:
    """Every fit of an arm, by variant and status."""
    rows = []
    for variant, group in split(fits, "variant").items():
        row = {"Variant": variant, "Fits": str(len(group))}
        row |= {status: str((group["status"] == status).sum()) for status in STATUSES}
        if (group["method"] == "fused").any():
            row["Fused"] = str((group["method_used"] == "fused").sum())
        row["Evaluations a fit"] = f"{group['factorizations'].mean():.1f}"
        rows.append(row)
    return pd.DataFrame(rows)


def speed_table(points: pd.DataFrame) -> pd.DataFrame:
    """The points of the error figure: a row for each variant, and a column for each scenario."""
    error = (
        _text(points["error"], "{:.1e}") + " at " + _text(points["speedup"], "{:.2f}\N{MULTIPLICATION SIGN}")
    )
    error = error.where(points["speedup"].notna(), "no reference")
    cells = points.assign(cell=error.where(points["status"] == "done", "broke down"))
    columns = {name: rows.set_index("variant")["cell"] for name, rows in split(cells, "data").items()}
    return pd.DataFrame(columns).reset_index(names="Variant", allow_duplicates=True)


def efficiency_table(points: pd.DataFrame) -> pd.DataFrame:
    """A row for each curve, and a column for each count of ranks."""
    cell = _text(points["seconds"], "{:.3g} s") + _text(points["efficiency"], ", {:.0f}%")
    worst = points.groupby(["variant", "data", "size"], sort=False)["error"].transform("max")
    rows = {
        "Variant": points["variant"],
        "Scenario": points["data"],
        "n, fewest ranks": _text(points["size"], "{:,}"),
        "Largest error against FP64": _text(worst, "{:.1e}"),
    }
    return _spread(points, rows, points["ranks"].map(lambda n: f"{n} rank{'s' * (n > 1)}"), cell)


def optimisation_table(points: pd.DataFrame) -> pd.DataFrame:
    rows = {"Variant": points["variant"], "Scenario": points["place"], "n": _text(points["n"], "{:,}")}
    return _spread(points, rows, points["schedule"].str.capitalize(), _text(points["flops"] / 1e9, "{:,.1f}"))


def _spread(
    points: pd.DataFrame, rows: dict[str, pd.Series], heads: pd.Series, cells: pd.Series
) -> pd.DataFrame:
    long = pd.DataFrame(rows).assign(head=heads, cell=cells.where(points["status"] == "done", "broke down"))
    wide = long.pivot_table(index=list(rows), columns="head", values="cell", aggfunc="first", sort=False)
    return wide.fillna("").reset_index()


def scenario_table(campaign: Campaign) -> pd.DataFrame:
    rows = [
        {
            "Scenario": name,
            "Kernel": scenario.kernel,
            "n": f"{scenario.n:,}",
            **{key.replace("_", " ").capitalize(): f"{x:g}" for key, x in scenario.theta.given().items()},
        }
        for name, scenario in campaign.scenarios.items()
    ]
    return pd.DataFrame(rows).fillna("")
