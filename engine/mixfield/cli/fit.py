"""`mixfield fit`."""

from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from mixfield.cli.declared import THETA_HELP
from mixfield.cli.files import check_output, file_rows, read_data, switches_of
from mixfield.cli.groups import with_groups
from mixfield.cli.inputs import InputFlags
from mixfield.cli.messages import progress, tell, warn
from mixfield.cli.options import ComputeFlags, Data, Json, ModelFlags, Verify, flag, given
from mixfield.cli.parsing import parse_theta
from mixfield.cli.ranks import is_root
from mixfield.cli.records import fit_lines, fit_record, print_json, print_lines
from mixfield.cli.statuses import note_version, warn_of_status
from mixfield.errors import InputError, NumericalError

if TYPE_CHECKING:
    from mixfield.inference.settings import Search


@dataclass(frozen=True, kw_only=True)
class SearchFlags:
    method: Annotated[str | None, flag("--method", "NAME", "fast (default), paper or fused.")] = None
    fix: Annotated[list[str] | None, flag("--fix", "THETA", f"Hold any of these: {THETA_HELP}")] = None
    start: Annotated[
        list[str] | None, flag("--start", "THETA", "One more start. The paper method starts only here.")
    ] = None
    lower: Annotated[list[str] | None, flag("--lower", "THETA", "Lower bounds.")] = None
    upper: Annotated[list[str] | None, flag("--upper", "THETA", "Upper bounds.")] = None
    search_tolerance: Annotated[
        float | None,
        flag("--search-tolerance", "T", "In log-likelihood. Default: 0.001; 1e-7 for --method paper."),
    ] = None
    max_evaluations: Annotated[
        int | None, flag("--max-evaluations", "N", "The most factorizations in one fit. Default: 2000.")
    ] = None

    def settings(self) -> "Search":
        from mixfield.inference.settings import Search

        thetas = {
            name: parse_theta(getattr(self, name), f"--{name}") for name in ("fix", "start", "lower", "upper")
        }
        return Search(
            **given(
                method=self.method,
                tolerance=self.search_tolerance,
                max_evaluations=self.max_evaluations,
                **thetas,
            )
        )


@with_groups
def fit(
    *,
    data: Data,
    out: Annotated[Path | None, flag("--out", "FIT.nc", "Save the fit, with its data.")] = None,
    checkpoint: Annotated[
        Path | None, flag("--checkpoint", "PATH", "Save each evaluation here, and resume from what is saved.")
    ] = None,
    verify: Verify = False,
    as_json: Json = False,
    search_flags: SearchFlags,
    model_flags: ModelFlags,
    compute_flags: ComputeFlags,
    input_flags: InputFlags,
) -> None:
    """Estimate the covariance parameters by maximum likelihood.

    \b
    Examples:
      mixfield fit stations.csv --value rainfall --kernel exponential --nugget --trend linear --out fit.nc
      mixfield fit wrfout.nc --speed U10,V10 --select time=0 --distance chordal --subset 2000
      mixfield fit floats.csv --value temperature --time date --error sd --distance chordal
      mixfield fit fields.nc --method fused --json
    """
    model_flags.settings()
    compute, search, selection = compute_flags.settings(), search_flags.settings(), input_flags.settings()
    if out is not None:
        check_output(out, (".nc",), data, selection.values)
        if checkpoint is not None and checkpoint.resolve() == out.resolve():
            raise InputError(f"--checkpoint and --out both name {out}: give each its own file")
    searched = [*search.fix, *search.start, *search.lower, *search.upper]
    model_flags.check(searched=searched, **switches_of(data, selection))
    observations = read_data(data, selection)
    model = model_flags.for_data(observations, searched=searched)
    model_flags.note_degrees(observations.geographic)
    replicates, n = observations.values.shape

    from mixfield.cli.analysis import beside_values
    from mixfield.inference.fitting import fit_replicates
    from mixfield.store.checkpoint import Checkpoint
    from mixfield.store.fit_file import save_fits

    saving = Checkpoint(checkpoint, compute.grid) if checkpoint else nullcontext()
    with saving as journal, file_rows(observations), progress(f"fitting {n} points") as show:

        def report(done: int, factorizations: int, best: float | None) -> None:
            state = (
                f"{done} of {replicates} replicates, " * (replicates > 1) + f"{factorizations} factorizations"
            )
            show(state if best is None else f"{state}, log-likelihood {best:.3f}")

        fits = fit_replicates(
            observations.locations,
            observations.values,
            model=model,
            compute=compute,
            search=search,
            **beside_values(observations),
            verify=verify,
            progress=report,
            journal=journal,
        )
    fits = [replace(each, coordinate_names=tuple(observations.description.names)) for each in fits]
    if journal is not None and journal.reused:
        tell(f"resumed from {checkpoint}")
    elif journal is not None and journal.found:
        warn(f"{checkpoint} held work on other data or settings, which was kept and not used")
    for replicate, result in enumerate(fits):
        if as_json:
            print_json({"replicate": replicate} | fit_record(result))
        else:
            print_lines(fit_lines(result, observations.description), replicate, replicates)
        warn_of_status(result, f"replicate {replicate}: " * (replicates > 1))
    note_version(fits, "fit again with a new checkpoint")
    if all(result.theta is None for result in fits):
        raise NumericalError(
            "there is no estimate, for the reason above" + f"; {out} was not written" * bool(out)
        )
    if out is not None and is_root():
        settings = {"model": asdict(fits[0].model), "compute": asdict(compute), "search": asdict(search)}
        save_fits(
            fits,
            out,
            {"data": data, "input": asdict(selection), **settings},
            observations.description,
            observations.rows,
        )
        tell(f"wrote {out}")
