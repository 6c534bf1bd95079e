"""`mixfield validate`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from mixfield.cli.declared import THETA_HELP
from mixfield.cli.files import PICTURES, TABLES, check_output
from mixfield.cli.groups import with_groups
from mixfield.cli.inputs import InputFlags
from mixfield.cli.options import ComputeFlags, Data, Json, ModelFlags, Replicate, flag, given
from mixfield.cli.parsing import parse_theta
from mixfield.data.selection import Holdout
from mixfield.errors import InputError


@dataclass(frozen=True, kw_only=True)
class SplitFlags:
    folds: Annotated[
        str | None,
        flag("--folds", "K|loo", "Cross-validate at the fitted parameters: K folds, or leave-one-out."),
    ] = None
    holdout: Annotated[float | None, flag("--holdout", "SHARE", "Or fit without these. Default: 0.1.")] = None
    holdout_by: Annotated[
        str, flag("--holdout-by", "WAY", "How a hold-out or a fold is drawn: random (default) or blocks.")
    ] = "random"
    test: Annotated[Path | None, flag("--test", "FILE", "Hold out this file's points instead.")] = None
    test_values: Annotated[Path | None, flag("--test-values", "FILE", "As --values, for --test.")] = None

    def __post_init__(self) -> None:
        if len(ways := list(given(test=self.test, holdout=self.holdout, folds=self.folds))) > 1:
            raise InputError(f"--{ways[0]} and --{ways[1]} both say what is held out: give one of them")
        if self.count == "loo" and self.holdout_by != "random":
            raise InputError("--folds loo leaves out single points: for blocks, give a number of folds")

    @property
    def count(self) -> int | str | None:
        if self.folds is None or self.folds.strip().lower() == "loo":
            return self.folds and "loo"
        if not self.folds.strip().isdecimal() or len(self.folds) > 12 or int(self.folds) < 2:
            raise InputError(f"--folds {self.folds!r} is not understood: give a number from 2, or loo")
        return int(self.folds)


@with_groups
def validate(
    *,
    data: Data,
    split_flags: SplitFlags,
    fit: Annotated[
        Path | None, flag("--fit", "FIT.nc", "With --folds: take the model and THETA from this.")
    ] = None,
    replicate: Replicate = None,
    fix: Annotated[list[str] | None, flag("--fix", "THETA", f"Hold any of these: {THETA_HELP}")] = None,
    back_transform: Annotated[
        bool, flag("--back-transform", None, "After --log, score in the data's units.")
    ] = False,
    out: Annotated[Path | None, flag("--out", "FILE", "Write each row's residual: .csv or .parquet.")] = None,
    picture: Annotated[
        Path | None, flag("--plot", "FILE", "Draw the diagnostics: .png, .pdf or .svg.")
    ] = None,
    as_json: Json = False,
    model_flags: ModelFlags,
    compute_flags: ComputeFlags,
    input_flags: InputFlags,
) -> None:
    """Forecast some values from the others, and score the forecasts.

    \b
    Examples:
      mixfield validate fit.nc --fit fit.nc --folds loo --out residuals.csv --plot checks.png
      mixfield validate stations.csv --value rainfall --nugget --folds 10 --holdout-by blocks
      mixfield validate stations.csv --value rainfall --nugget --holdout 0.2 --holdout-by blocks
      mixfield validate train.txt --values u_train.txt --subset 5000 --test test.txt --test-values u_test.txt
    """
    side = input_flags.block_size if split_flags.holdout_by == "blocks" else None
    if side is not None and input_flags.subset_by != "blocks":
        input_flags = replace(input_flags, block_size=None)
    model_flags.settings()
    compute, selection, fixed = compute_flags.settings(), input_flags.settings(), parse_theta(fix, "--fix")
    if fit is not None and (fixed or split_flags.folds is None):
        raise InputError(
            "--fit gives the parameters for cross-validation: give --folds with it, and no --fix"
        )
    if replicate is not None and fit is None:
        raise InputError("--replicate goes with --fit: without that, every replicate is validated")
    inputs = data, fit, selection.values, split_flags.test, split_flags.test_values
    for path, suffixes, name in ((out, TABLES, "--out"), (picture, PICTURES, "--plot")):
        if path:
            check_output(path, suffixes, *inputs, flag=name)
    # With the subset's own seed, the first block to be drawn would also be the first to be held out.
    choices = given(
        fraction=split_flags.holdout,
        block_size=side,
        test=split_flags.test,
        test_values=split_flags.test_values,
    )
    split = Holdout(by=split_flags.holdout_by, seed=selection.seed + 1, **choices)

    from mixfield.cli.validation import Validation

    validation = Validation(compute, split, split_flags.count, back_transform, as_json, out, picture)
    if fit is not None:
        validation.of_saved_fit(data, selection, model_flags, fit, replicate)
    else:
        validation.of_new_fits(data, selection, model_flags, fixed)
