"""`mixfield validate`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from mixfield.cli.declared import THETA_HELP
from mixfield.cli.files import file_rows, has_time
from mixfield.cli.groups import with_groups
from mixfield.cli.inputs import InputFlags
from mixfield.cli.messages import progress, tell_notes
from mixfield.cli.options import ComputeFlags, Data, Json, ModelFlags, flag, given
from mixfield.cli.parsing import parse_theta
from mixfield.cli.records import fit_lines, fit_record, print_json, print_lines
from mixfield.cli.statuses import warn_of_status
from mixfield.data.selection import Holdout
from mixfield.errors import InputError, NumericalError

if TYPE_CHECKING:
    from mixfield.arrays import Floats
    from mixfield.data.observations import Observations
    from mixfield.inference.fitted import Fit


@with_groups
def validate(
    *,
    data: Data,
    holdout: Annotated[float | None, flag("--holdout", "SHARE", "Of the points. Default: 0.1.")] = None,
    holdout_by: Annotated[str, flag("--holdout-by", "WAY", "random (default) or blocks.")] = "random",
    test: Annotated[Path | None, flag("--test", "FILE", "Hold out this file's points instead.")] = None,
    test_values: Annotated[Path | None, flag("--test-values", "FILE", "As --values, for --test.")] = None,
    fix: Annotated[list[str] | None, flag("--fix", "THETA", f"Hold any of these: {THETA_HELP}")] = None,
    as_json: Json = False,
    model_flags: ModelFlags,
    compute_flags: ComputeFlags,
    input_flags: InputFlags,
) -> None:
    """Fit without some points, krige them, and score the predictions.

    \b
    Examples:
      mixfield validate stations.csv --value rainfall --nugget --holdout 0.2 --holdout-by blocks
      mixfield validate train.txt --values u_train.txt --subset 5000 --test test.txt --test-values u_test.txt
    """
    if test is not None and holdout is not None:
        raise InputError("--test and --holdout both say what is held out: give one of them")
    side = input_flags.block_size if holdout_by == "blocks" else None
    if side is not None and input_flags.subset_by != "blocks":
        input_flags = replace(input_flags, block_size=None)
    model_flags.settings()
    compute, selection = compute_flags.settings(), input_flags.settings()
    # With the subset's own seed, the first block to be drawn would also be the first to be held out.
    choices = given(fraction=holdout, block_size=side, test=test, test_values=test_values)
    split = Holdout(by=holdout_by, seed=selection.seed + 1, **choices)

    from mixfield.data.splits import read_split
    from mixfield.inference.fitting import fit_replicates
    from mixfield.inference.settings import Search

    search = Search(fix=parse_theta(fix, "--fix"))
    model_flags.check(searched=search.fix, time=has_time(data, selection))
    points, held_out = read_split(data, selection, split)
    tell_notes(data, points.notes)
    model = model_flags.for_data(points, searched=search.fix)
    model_flags.note_degrees(points.geographic)
    fitted, tested = points.take(~held_out), points.take(held_out)
    with (
        file_rows(fitted),
        progress(f"fitting {len(fitted.rows)} points, to krige {len(tested.rows)}") as show,
    ):
        fits = fit_replicates(
            fitted.locations,
            fitted.values,
            model=model,
            compute=compute,
            search=search,
            covariates=fitted.covariates,
            time=fitted.time,
            error=fitted.error,
            progress=lambda done, factorizations, best: show(f"{factorizations} factorizations"),
        )
        scores = [_scores(fit, tested, values) for fit, values in zip(fits, tested.values, strict=True)]
    for replicate, (fit, scored) in enumerate(zip(fits, scores, strict=True)):
        if as_json:
            print_json({"replicate": replicate} | fit_record(fit) | scored)
        else:
            lines = {label: f"{scored[key]:.6g}" for key, label in _LABELS.items() if scored[key] is not None}
            print_lines(fit_lines(fit, points.description) | lines, replicate, len(fits))
        warn_of_status(fit, f"replicate {replicate}: " * (len(fits) > 1))
    if all(fit.theta is None for fit in fits):
        raise NumericalError("there is no estimate to krige with, for the reason above")


_LABELS = {
    "held_out": "held out",
    "mspe": "MSPE",
    "uncertainty_mean": "mean variance",
    "crps": "CRPS",
    "interval_score": "interval score",
    "coverage": "95% coverage",
}


def _scores(fit: "Fit", tested: "Observations", values: "Floats") -> dict[str, Any]:
    """The forecasts are of observations, so they include the nugget and any known errors."""
    from mixfield.inference.scores import score

    scored = dict.fromkeys([*_LABELS, "uncertainty_sum"]) | {"held_out": len(values)}
    if fit.theta is None:
        return scored
    prediction = fit.predict(tested.locations, covariates=tested.covariates, time=tested.time)
    return scored | asdict(score(prediction, values, error=tested.error))
