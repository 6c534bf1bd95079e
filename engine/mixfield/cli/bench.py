"""`mixfield bench`."""

import json
import statistics
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mixfield.cli.declared import added_by, names_time
from mixfield.cli.files import check_output
from mixfield.cli.groups import with_groups
from mixfield.cli.messages import progress, tell, warn
from mixfield.cli.options import THETA_FLAG, Anisotropy, Kernel, TileFlags, flag, given
from mixfield.cli.parsing import parse_theta
from mixfield.cli.records import print_json
from mixfield.errors import InputError
from mixfield.solver.remedies import Remedies, advising

if TYPE_CHECKING:
    from mixfield.bench.race import Timing
    from mixfield.inference.settings import Model, Theta

Time = Annotated[
    bool, flag("--time", None, "Give the points times from 0 to 1, for a model of space and time.")
]

BY_N = Remedies(points="ask for fewer points, as with --n {}", has_solver_flag=False)

_VARIANTS = "100D,10D:90S,100S,1D:99H,auto"
_THETA = {"variance": 1.5, "range": 0.162, "smoothness": 0.6, "nugget": 0.0}
_COLUMNS = {
    "n": "{}",
    "precision": "{}",
    "median_seconds": "{:.3f}",
    "gflops": "{:.1f}",
    "speedup_over_100D": "{:.2f}",
    "time_over_dpotrf": "{:.2f}",
    "peak_gb": "{:.2f}",
    "bytes_sent": "{:.3g}",
    "fp64_error": "{:.1e}",
    "realised": "{}",
    "emulated": "{}",
}
_HEADINGS = (
    "n",
    "variant",
    "seconds",
    "GFlop/s",
    "speed-up",
    "/ dpotrf",
    "peak GB",
    "bytes sent",
    "error",
    "tiles",
    "emulated",
)


def _items(given_: list[str]) -> list[str]:
    return [item.strip() for each in given_ for item in each.split(",")]


def _record(timing: "Timing", others: dict[str, "Timing"]) -> dict[str, Any]:
    exact, arithmetic = others.get("100D"), timing.arithmetic
    slowdown = timing.relative_to(exact)
    reference, value = ("100D", exact.loglik) if exact else ("iterative", timing.reference)
    error = None if value is None or timing.loglik is None else timing.loglik - value
    return {
        "n": timing.n,
        "precision": timing.name,
        "seconds": list(timing.seconds),
        "median_seconds": statistics.median(timing.seconds) if timing.seconds else None,
        "gflops": timing.flops / 1e9 if timing.seconds and timing.name != "iterative" else None,
        "speedup_over_100D": slowdown and 1 / slowdown,
        "time_over_dpotrf": timing.relative_to(others.get("dpotrf")),
        "peak_gb": timing.peak_bytes / 1e9 or None,
        "loglik": timing.loglik,
        "fp64_error": error,
        "reference": None if error is None else reference,
        "tile_size": arithmetic and arithmetic.tile_size,
        **{
            key: arithmetic and getattr(arithmetic, key)
            for key in ("grid", "device", "bytes_sent", "messages_sent")
        },
        "realised": arithmetic and arithmetic.realised,
        "emulated": arithmetic and arithmetic.emulated,
        "raised": list(arithmetic.raised) if arithmetic else [],
        "breakdown": timing.breakdown or None,
    }


def _print_table(records: list[dict[str, Any]]) -> None:
    rows = [
        ["" if record[key] is None else form.format(record[key]) for key, form in _COLUMNS.items()]
        for record in records
    ]
    widths = [max(map(len, column)) for column in zip(_HEADINGS, *rows, strict=True)]
    for row in (_HEADINGS, *rows):
        print("  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def benchmark_model(
    theta: list[str] | None, kernel: str | None, *, anisotropy: bool = False, time: bool = False
) -> tuple["Theta", "Model"]:
    """A parameter in THETA implies its switch. Without THETA, each parameter has a typical value."""
    from mixfield.inference.settings import Model

    parameters, model = parse_theta(theta, "--theta"), Model(**given(kernel=kernel))
    anisotropy = anisotropy or any(name in parameters for name in added_by("anisotropy"))
    model = replace(model, anisotropy=anisotropy, time=time or names_time(model, parameters))
    usual = {name: _THETA.get(name, each.starts[0]) for name, each in model.parameters.items()}
    return model.complete(parameters or usual | dict(model.family.fixed)), model


def _write_trace(timings: list["Timing"], grid: str, path: Path) -> None:
    from mixfield.linalg.timeline import trace_events
    from mixfield.solver.placement import ranks_for

    ranks = ranks_for(grid)
    processes = {
        f"{timing.name}, n = {timing.n}, rank {rank}": spans
        for timing in timings
        for rank, spans in enumerate(ranks.gather(timing.spans))
        if spans
    }
    if ranks.rank == 0:
        path.write_text(json.dumps({"traceEvents": list(trace_events(processes))}))
        tell(f"wrote {path}")


@with_groups
def bench(
    *,
    n: Annotated[list[str] | None, flag("--n", "N,...", "Matrix sizes. Default: 1600,10000.")] = None,
    precision: Annotated[
        list[str] | None,
        flag("--precision", "VARIANT,...", f"Bands, auto or iterative. Default: {_VARIANTS}."),
    ] = None,
    baseline: Annotated[
        list[str] | None,
        flag(
            "--baseline",
            "NAME,...",
            "dpotrf, numpy, both or none. Default: dpotrf, beside a Cholesky on one rank.",
        ),
    ] = None,
    theta: Annotated[list[str] | None, THETA_FLAG] = None,
    kernel: Kernel = None,
    anisotropy: Anisotropy = False,
    time: Time = False,
    repeat: Annotated[int, typer.Option(min=1, metavar="K", help="Timed rounds.")] = 3,
    warm_up: Annotated[bool, typer.Option(help="Run an untimed round first.")] = True,
    tolerance: Annotated[
        float | None, flag("--tolerance", "T", "For auto and iterative. Default: 0.01.")
    ] = None,
    trace: Annotated[
        Path | None, flag("--trace", "FILE.json", "Write the last round's tasks, for Perfetto.")
    ] = None,
    as_json: Annotated[bool, flag("--json", None, "Print one JSON object a line.")] = False,
    tile_flags: TileFlags,
) -> None:
    """Time whole evaluations (generate, whiten, factor, solve) side by side, with their peak memory.

    \b
    Examples:
      mixfield bench --n 10000
      mixfield bench --n 1600 --precision 100D --baseline numpy --repeat 20
      mpiexec -n 4 mixfield bench --n 20000 --precision 10D:90S --trace tasks.json
    """
    from mixfield.bench.race import BASELINES, Trial, check_race, race
    from mixfield.inference.settings import Compute

    compute = replace(tile_flags.settings(), **given(tolerance=tolerance))
    if trace:
        check_output(trace, (".json",), flag="--trace")
    sizes = _items(n or ["1600,10000"])
    if not all(size.isdecimal() and len(size) < 1000 and int(size) > 0 for size in sizes):
        raise InputError(f"--n is {','.join(sizes):.100}: give whole numbers above zero, as in 1600,10000")
    named = {"both": BASELINES, "none": (), **{name: (name,) for name in BASELINES}}
    if unknown := [name for name in _items(baseline or []) if name not in named]:
        raise InputError(f"--baseline {unknown[0]!r} is not known: choose {', '.join(named)}")
    variants = [Compute().in_variant(variant).variant for variant in _items(precision or [_VARIANTS])]
    usual = "dpotrf" if compute.grid == "1x1" and set(variants) != {"iterative"} else "none"
    names = [each for name in _items(baseline or [usual]) for each in named[name]] + variants
    parameters, model = benchmark_model(theta, kernel, anisotropy=anisotropy, time=time)

    records, traced = [], []
    cases = [Trial(int(size), parameters, model, compute) for size in sizes]
    with advising(BY_N), progress("timing") as show:
        for case in sorted(cases, key=lambda case: -case.n):
            check_race(case, names, repeat, warm_up)
        for case in cases:
            timings = race(case, names, repeat, warm_up, show)
            records += [_record(timing, {each.name: each for each in timings}) for timing in timings]
            traced += timings
    for record in records:
        if as_json:
            print_json(record)
        for note in filter(None, (record["breakdown"], *record["raised"])):
            warn(f"{record['precision']} at n = {record['n']}: {note}")
    if not as_json:
        _print_table(records)
        if any(record["reference"] == "iterative" for record in records):
            tell("100D was not run, so the reference is the iterative solver at a tighter tolerance")
    if trace:
        _write_trace(traced, compute.grid, trace)
