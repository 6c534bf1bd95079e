"""`mixfield simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from mixfield.cli.files import check_output
from mixfield.cli.groups import with_groups
from mixfield.cli.messages import progress, tell, warn
from mixfield.cli.options import THETA_FLAG, ModelFlags, TileFlags, flag
from mixfield.cli.parsing import parse_theta
from mixfield.cli.ranks import is_root


@with_groups
def simulate(
    *,
    n: Annotated[int, typer.Option("--n", min=1, metavar="N", help="The number of locations.")],
    theta: Annotated[list[str], THETA_FLAG],
    out: Annotated[Path, flag("--out", "FILE", "FILE.nc or FILE.csv.")],
    replicates: Annotated[int, typer.Option(min=1, metavar="R", help="Fields on those locations.")] = 1,
    seed: Annotated[int, typer.Option(min=0, metavar="S", help="With N, it decides the locations.")] = 0,
    design: Annotated[
        str, flag("--design", "NAME", "jittered-grid (default), uniform or clustered.")
    ] = "jittered-grid",
    model_flags: ModelFlags,
    tile_flags: TileFlags,
) -> None:
    """Simulate zero-mean fields in the unit square.

    \b
    Example:
      mixfield simulate --n 1600 --theta variance=1.5,range=0.1,smoothness=0.6 --replicates 20 --out fields.nc
    """
    parameters = parse_theta(theta, "--theta")
    model, compute = model_flags.settings(parameters), tile_flags.settings()
    check_output(out, (".nc", ".csv"))
    if model.reml or model.trend not in (None, "none"):
        warn("--trend and --reml change nothing here: simulated fields have mean zero")

    from mixfield.data.fields import write_simulation
    from mixfield.inference.simulation import simulate as simulate_fields

    with progress(f"simulating at {n} points"):
        fields = simulate_fields(
            n, parameters, replicates=replicates, seed=seed, design=design, model=model, compute=compute
        )
    settings = {
        "n": n,
        "replicates": replicates,
        "seed": seed,
        "design": design,
        "theta": model.complete(parameters),
    }
    if is_root():
        write_simulation(fields, out, settings | {"kernel": model.kernel, "distance": model.distance})
    tell(f"wrote {out}")
