"""Numbers, as the text of a table's cells."""

import pandas as pd

TIMES = "{:.2f}\N{MULTIPLICATION SIGN}"


def text(column: pd.Series, form: str) -> pd.Series:
    """Empty where there is no number."""
    cells = ["" if pd.isna(number) else "0" if number == 0 else form.format(number) for number in column]
    return pd.Series(cells, column.index, dtype=str)


def speedups(rows: pd.DataFrame) -> pd.Series:
    """One that rests on an extrapolated time has two digits, and says so."""
    rounded = rows["speedup"].map(lambda each: float(f"{each:.2g}"))
    extrapolated = text(rounded, "{:,g}\N{MULTIPLICATION SIGN}, extrapolated")
    return text(rows["speedup"], TIMES).mask(rows["extrapolated"].astype(bool), extrapolated)


def with_error(values: pd.Series, errors: pd.Series, digits: int = 4) -> pd.Series:
    """Such as `1.523 (0.041)`."""
    cells = text(values, f"{{:.{digits}g}}")
    return cells + text(errors, " ({:.2g})").replace("0", " (0)").where(cells != "", "")


def labels(rows: pd.DataFrame) -> dict[str, pd.Series]:
    return {"Data": rows["facet"], "Variant": rows["variant"]}


def without_empty(cells: pd.DataFrame) -> pd.DataFrame:
    """A column that no row has anything for is left out."""
    return cells.fillna("").loc[:, (cells.fillna("") != "").any()]


def spread(rows: dict[str, pd.Series], heads: pd.Series, cells: pd.Series) -> pd.DataFrame:
    """A column for each of the `heads`."""
    long = pd.DataFrame(rows).assign(head=heads, cell=cells)
    wide = long.pivot_table(index=list(rows), columns="head", values="cell", aggfunc="first", sort=False)
    return wide.fillna("").reset_index().rename_axis(columns=None)
