"""`mixfield tune`."""

from dataclasses import replace
from typing import Annotated

import typer

from mixfield.cli.bench import BY_N, Time, benchmark_model
from mixfield.cli.groups import with_groups
from mixfield.cli.messages import progress, warn
from mixfield.cli.options import THETA_FLAG, Anisotropy, Kernel, MachineFlags, flag
from mixfield.solver.remedies import advising


@with_groups
def tune(
    *,
    n: Annotated[int, typer.Option("--n", min=1, metavar="N", help="The matrix size.")] = 10_000,
    precision: Annotated[str, flag("--precision", "VARIANT", "Default: auto.")] = "auto",
    budget: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="How long to search.")] = 120,
    theta: Annotated[list[str] | None, THETA_FLAG] = None,
    kernel: Kernel = None,
    anisotropy: Anisotropy = False,
    time: Time = False,
    machine_flags: MachineFlags,
) -> None:
    """Search tile size and lookahead, and print the quickest as lines for a campaign's config.

    \b
    Examples:
      mixfield tune --n 10000 --budget 120
      mpiexec -n 4 mixfield tune --n 40000 --precision 10D:90S --budget 600
    """
    from mixfield.bench.contenders import Trial
    from mixfield.bench.tuning import Tuning

    compute = replace(machine_flags.settings(), precision=precision)
    with advising(BY_N), progress("tuning") as show:
        tuning = Tuning(
            Trial(n, *benchmark_model(theta, kernel, anisotropy=anisotropy, time=time), compute), budget, show
        )
        tuning.run()
    for (size, _), breakdown in tuning.broken.items():
        warn(f"tile size {size}: {breakdown}")
    if len(tuning.seconds) + len(tuning.broken) == 1:
        warn("the budget allowed only the default to be timed: raise --budget")
    print(f"# n = {n}, {compute.precision}, {compute.device}, grid {compute.grid}")
    for setting, seconds in sorted(tuning.seconds.items()):
        note = " (the default)" * (setting == tuning.default)
        print("# tile size {}, lookahead {}: ".format(*setting) + f"{seconds:.3g} s{note}")
    print("tile_size: {}\nlookahead: {}".format(*tuning.best))
