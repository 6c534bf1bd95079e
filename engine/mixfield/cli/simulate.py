"""`mixfield simulate`."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mixfield.cli.files import TABLES, check_output
from mixfield.cli.groups import with_groups
from mixfield.cli.inputs import InputFlags
from mixfield.cli.messages import progress, tell, tell_notes, warn
from mixfield.cli.options import THETA_FLAG, ModelFlags, SimulationFlags, flag, given
from mixfield.cli.parsing import parse_theta
from mixfield.cli.ranks import is_root
from mixfield.errors import InputError, RepeatedLocationsError
from mixfield.solver.remedies import Remedies, advising

if TYPE_CHECKING:
    from mixfield.arrays import Floats
    from mixfield.data.observations import Observations
    from mixfield.inference.results import Simulation

_BY_N = Remedies(
    points="ask for fewer points, as with --n {}", replicates="ask for fewer, as with --replicates {}"
)
_BY_SITES = replace(_BY_N, points="keep at most {} sites, with a shorter file, --bbox or --mask")


@dataclass(frozen=True, kw_only=True)
class SiteFlags:
    x: Annotated[
        str | None, flag("--x", "NAME", "With --at: the column or variable of x. Alone, for one dimension.")
    ] = None
    y: Annotated[str | None, flag("--y", "NAME", "Likewise. Default: x and y, or lon and lat.")] = None
    z: Annotated[str | None, flag("--z", "NAME", "A third coordinate of the sites.")] = None
    time: Annotated[
        str | None, flag("--time", "COLUMN", "The sites' times; or, with --n, a name for times from 0 to 1.")
    ] = None
    error: Annotated[
        str | None, flag("--error", "COLUMN", "With --at: add noise of each site's standard deviation.")
    ] = None
    select: Annotated[
        list[str] | None, flag("--select", "DIM=AT,...", "Where the sites or the mask vary, as in time=0.")
    ] = None
    mask: Annotated[str | None, flag("--mask", "NAME", "Keep the sites where this is above 0.5.")] = None
    bbox: Annotated[str | None, flag("--bbox", "BOX", "Keep the sites in XMIN,XMAX[,YMIN,YMAX].")] = None


@with_groups
def simulate(
    *,
    n: Annotated[int | None, typer.Option("--n", min=1, metavar="N", help="The number of locations.")] = None,
    at: Annotated[Path | None, flag("--at", "SITES", "Or your own: a table or a NetCDF file.")] = None,
    theta: Annotated[list[str], THETA_FLAG],
    out: Annotated[Path, flag("--out", "FILE", "FILE.nc, FILE.csv or FILE.parquet.")],
    replicates: Annotated[int, typer.Option(min=1, metavar="R", help="Fields on those locations.")] = 1,
    seed: Annotated[int, typer.Option(min=0, metavar="S", help="With N, it decides the locations.")] = 0,
    design: Annotated[
        str | None, flag("--design", "NAME", "jittered-grid (default), uniform or clustered.")
    ] = None,
    dimensions: Annotated[int | None, flag("--dimensions", "D", "With --n: 1, 2 (default) or 3.")] = None,
    mean: Annotated[
        float | None, flag("--mean", "M", "Default: 0. Under Box-Cox, on the normal scale.")
    ] = None,
    cokrige: Annotated[
        str | None, flag("--cokrige", "COLUMN", "Simulate a second variable, of this name.")
    ] = None,
    site_flags: SiteFlags,
    model_flags: ModelFlags,
    compute_flags: SimulationFlags,
) -> None:
    """Simulate fields in the unit interval, square or cube, or at your own sites.

    \b
    Examples:
      mixfield simulate --n 1600 --theta variance=1.5,range=0.1,smoothness=0.6 --replicates 20 --out fields.nc
      mixfield simulate --at sites.csv --theta variance=1,range=50,smoothness=1 --distance chordal --out a.nc
    """
    _check_places(n, at, given(design=design, dimensions=dimensions), site_flags)
    parameters = parse_theta(theta, "--theta")
    model_flags.check(parameters, time=site_flags.time is not None, cokrige=cokrige is not None)
    compute, selection = compute_flags.settings(), InputFlags(**vars(site_flags)).settings()
    check_output(out, (".nc", *TABLES), at)
    if model_flags.reml or model_flags.trend not in (None, "none"):
        warn(
            "--trend and --reml change nothing here: simulated fields have a constant mean, which --mean sets"
        )

    from mixfield.data.fields import check_column_names, write_simulation
    from mixfield.inference.simulation import simulate as simulate_fields

    check_column_names(selection.time, selection.error, out, cokrige)
    draw = partial(
        simulate_fields, theta=parameters, replicates=replicates, seed=seed, compute=compute, mean=mean or 0.0
    )
    sites, design = None, "jittered-grid" if design is None else design
    if at is not None:
        from mixfield.data.sites import read_sites

        sites = read_sites(at, selection)
        tell_notes(at, sites.notes)
        model_flags.note_degrees(sites.geographic)
        model = model_flags.for_data(
            replace(sites, description=replace(sites.description, cokrige_name=cokrige)), parameters
        )
        draw = partial(draw, model=model, time=sites.time, error=sites.error)
        fields = _at_sites(sites, draw, in_plane=model.distance == "euclidean")
    elif n is not None:
        model = model_flags.settings(parameters, time=selection.time is not None, cokrige=cokrige or False)
        with advising(_BY_N), progress(f"simulating at {n} points"):
            fields = draw(n, design=design, model=model, **given(dimensions=dimensions))
    settings = {
        "n": len(fields.locations),
        "replicates": replicates,
        "seed": seed,
        **({"at": at} if at else {"design": design}),
        "theta": model.complete(parameters),
        "kernel": model.kernel,
        "distance": model.distance,
        **given(
            anisotropy=model.anisotropy, time=selection.time, error=selection.error, dimensions=dimensions
        ),
        **given(mean=mean, transform=model.transform, cokrige=cokrige),
        **given(solver=compute_flags.solver and compute.solver),
    }
    if is_root():
        write_simulation(
            fields,
            out,
            settings,
            sites,
            time_name=selection.time,
            error_name=selection.error,
            cokrige_name=cokrige,
        )
    in_a_table = fields.locations.shape[1] == 3 and out.suffix.lower() in TABLES
    tell(f"wrote {out}" + ": to use its third coordinate, read it with --z z" * in_a_table)


def _check_places(n: int | None, at: Path | None, chosen: Collection[str], site_flags: SiteFlags) -> None:
    if (n is None) == (at is None):
        raise InputError("simulate needs the locations from one place: give either --n or --at")
    if at is not None and chosen:
        raise InputError(f"--{next(iter(chosen))} chooses the locations, and --at gives them: leave one out")
    if at is None and (flags := given(**vars(site_flags) | {"time": None})):
        raise InputError(f"--{next(iter(flags))} describes a file of sites: give --at, or leave it out")


def _at_sites(
    sites: "Observations", draw: "Callable[[Floats], Simulation]", *, in_plane: bool
) -> "Simulation":
    from mixfield.data.filters import join_longitudes

    # In the plane, sites on both sides of the date line are neighbours, as `fit` will take them to be.
    places = (join_longitudes(sites) if in_plane else sites).locations
    try:
        with advising(_BY_SITES), progress(f"simulating at {len(places)} sites"):
            return replace(draw(places), locations=sites.locations)
    except RepeatedLocationsError as error:
        remedy = "add a nugget to --theta, as in nugget=0.1, or list each site once"
        raise InputError(error.numbered(sites.rows.tolist(), remedy)) from error
