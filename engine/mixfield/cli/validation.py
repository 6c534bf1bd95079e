"""The work of `mixfield validate`: fits, forecasts of what is left out, and what is printed and written."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mixfield.arrays import Indices
from mixfield.cli.analysis import OneField, beside_values, link_of, plane_at, quantity_of
from mixfield.cli.files import file_rows, read_data, switches_of
from mixfield.cli.messages import progress, tell, tell_notes
from mixfield.cli.options import ModelFlags
from mixfield.cli.ranks import is_root
from mixfield.cli.records import arithmetic_record, fit_lines, fit_record, print_json, print_lines
from mixfield.cli.statuses import warn_of_status
from mixfield.data import sampling
from mixfield.data.names import listing
from mixfield.data.observations import Observations
from mixfield.data.output import write_table
from mixfield.data.predictions import places_of
from mixfield.data.selection import Holdout, Selection
from mixfield.data.splits import read_split, without
from mixfield.errors import InputError, NumericalError
from mixfield.inference.cross_validation import (
    LEAVE_ONE_OUT,
    CrossValidation,
    UndeterminedTrendError,
    compared,
    cross_validate,
)
from mixfield.inference.fitted import Fit
from mixfield.inference.fitting import fit_replicates
from mixfield.inference.settings import Compute, Model, Search, Theta

_LABELS = {
    "held_out": "held out",
    "mspe": "MSPE",
    "rmse": "RMSE",
    "mae": "MAE",
    "uncertainty_mean": "mean variance",
    "crps": "CRPS",
    "interval_score": "interval score",
    "coverage": "95% coverage",
}


@dataclass(frozen=True)
class Validation:
    """`folds` is None for a single hold-out."""

    compute: Compute
    split: Holdout
    folds: int | str | None
    back_transform: bool
    as_json: bool
    out: Path | None
    picture: Path | None

    def of_saved_fit(
        self, path: Path, selection: Selection, flags: ModelFlags, fit: Path, replicate: int | None
    ) -> None:
        field = OneField.read(path, selection, flags, fit, None, replicate, "validate --fit")
        assert field.saved is not None
        checked = self._cross_validated(field, self._fold_of_rows(field.data))
        tell(f"the estimates, the trend and the log-likelihood below are those that {fit} holds")
        self._report([field.saved.fits[field.chosen]], [checked], field.data, field.model, field.chosen)

    def of_new_fits(self, path: Path, selection: Selection, flags: ModelFlags, fixed: Theta) -> None:
        search = Search(fix=fixed)
        flags.check(searched=fixed, **switches_of(path, selection))
        if self.folds is None:
            points, held_out = read_split(path, selection, self.split)
            tell_notes(path, points.notes)
            fitted, tested = without(points, held_out), points.take(held_out & ~np.isnan(points.values[0]))
        else:
            fitted = tested = points = read_data(path, selection)
        model, folds = flags.for_data(points, searched=fixed), self._fold_of_rows(points)
        flags.note_degrees(points.geographic)
        if self.picture and len(points.values) > 1:
            raise InputError(
                f"--plot draws one field, and there are {len(points.values)}: choose one with --value or "
                "--select"
            )
        with (
            file_rows(fitted),
            progress(f"fitting {len(fitted.rows)} points, to krige {len(tested.rows)}") as show,
        ):
            fits = fit_replicates(
                fitted.locations,
                fitted.values,
                model=model,
                compute=self.compute,
                search=search,
                progress=lambda done, factorizations, best: show(f"{factorizations} factorizations"),
                **beside_values(fitted),
            )
        checks: list[CrossValidation | None] = []
        for index, fit in enumerate(fits):
            field = OneField(tested.replicate(index), model, fit.theta, selection)
            check = (
                partial(self._held_out, fit)
                if self.folds is None
                else partial(self._cross_validated, folds=folds)
            )
            checks.append(None if fit.theta is None else check(field))
            warn_of_status(fit, f"replicate {index}: " * (len(fits) > 1))
        self._report(
            [replace(fit, coordinate_names=tuple(points.description.names)) for fit in fits],
            checks,
            tested,
            model,
        )
        if all(fit.theta is None for fit in fits):
            raise NumericalError("there is no estimate to krige with, for the reason above")

    def _fold_of_rows(self, points: Observations) -> int | str | Indices:
        if not isinstance(self.folds, int):
            return LEAVE_ONE_OUT
        if self.folds > (count := int(np.isfinite(points.values[0]).sum())):
            raise InputError(f"--folds is {self.folds}, and there are {count} values: give fewer, or loo")
        if self.split.by != "blocks":
            return self.folds
        folds, how = sampling.block_folds(
            points.locations, self.folds, self.split.seed, self.split.block_size
        )
        tell(how)
        return folds

    def _cross_validated(self, field: OneField, folds: int | str | Indices) -> CrossValidation:
        data, link = field.data, link_of(field.data) if self.back_transform else None
        assert field.theta is not None
        try:
            with file_rows(data), progress(f"cross-validating {len(data.rows)} points"):
                plane = plane_at(data, data.locations)
                return cross_validate(
                    field.problem(), field.theta, self.compute, folds, self.split.seed, link, plane
                )
        except UndeterminedTrendError as error:
            raise InputError(error.about(f"row {listing(data.rows[error.rows], 5)}")) from error

    def _held_out(self, fit: Fit, field: OneField) -> CrossValidation:
        data, link = field.data, link_of(field.data) if self.back_transform else None
        with progress(f"kriging {len(data.rows)} points"):
            kriged = fit.predict(data.locations, covariates=data.covariates, time=data.time)
        return compared(kriged, data.values[0], data.error, link, plane_at(data, data.locations))

    def _report(
        self,
        fits: list[Fit],
        checks: list[CrossValidation | None],
        data: Observations,
        model: Model,
        first: int = 0,
    ) -> None:
        quantity = quantity_of(data, model, self.back_transform or bool(model.transform))
        way = {None: "a hold-out", LEAVE_ONE_OUT: "leave-one-out"}.get(self.folds, f"{self.folds} folds")  # type: ignore[arg-type]
        way += " of blocks" * (self.split.by == "blocks")
        tables = []
        for index, (fit, checked) in enumerate(zip(fits, checks, strict=True), first):
            scored: dict[str, Any] = dict.fromkeys([*_LABELS, "uncertainty_sum"]) | {
                "held_out": len(data.rows)
            }
            lines = {"validation": f"{way}, scored on {quantity.get('long_name', 'value')}"}
            if checked is not None:
                scored |= asdict(checked.scores) | {
                    "rmse": checked.scores.rmse,
                    "held_out": len(checked.rows),
                }
                used = data.take(checked.rows)
                rows: dict[str, Any] = {"replicate": index} if len(fits) > 1 else {}
                rows = rows | {"row": used.rows} | places_of(used, data.description)
                tables.append(pd.DataFrame(rows | dict(checked._columns())))
                if (check := checked.arithmetic).checked_targets:
                    lines["forecasts checked"] = (
                        f"by exact solves at a sample of {check.checked_targets}: variances within "
                        f"{100 * (check.variance_error or 0):.1g}%"
                    )
            if self.as_json:
                how = {"folds": self.folds, "kriging": checked and arithmetic_record(checked.arithmetic)}
                print_json({"replicate": index} | fit_record(fit) | scored | how)
            else:
                if checked is not None and checked.median is not None:
                    scored["uncertainty_mean"] = None  # It is on another scale than the rest.
                lines |= {
                    label: f"{scored[key]:.6g}" for key, label in _LABELS.items() if scored[key] is not None
                }
                print_lines(fit_lines(fit, data.description) | lines, index - first, len(fits))
        if self.out and tables and is_root():
            write_table(pd.concat(tables), self.out)
            tell(f"wrote {self.out}")
        if self.picture and (checked := checks[0]) is not None and is_root():
            from mixfield.data import pictures

            title = f"Validation by {way}: {len(checked.rows):,} values"
            pictures.save(
                partial(pictures.draw_diagnostics, checked, data.take(checked.rows), quantity, title),
                self.picture,
            )
            tell(f"wrote {self.picture}")
