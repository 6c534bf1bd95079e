"""The flags that commands share: MODEL and COMPUTE. The defaults are the engine's own."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mixfield.cli.declared import KERNELS_HELP, THETA_HELP, check_switches, names_time
from mixfield.cli.messages import tell
from mixfield.cli.ranks import check_grid, default_grid
from mixfield.errors import InputError

if TYPE_CHECKING:
    from mixfield.data.observations import Observations
    from mixfield.inference.settings import Compute, Model, Theta


def flag(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


def given(**flags: Any) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None and value is not False}


THETA_FLAG = flag("--theta", "THETA", THETA_HELP)
Kernel = Annotated[str | None, flag("--kernel", "NAME", KERNELS_HELP)]
Anisotropy = Annotated[
    bool, flag("--anisotropy", None, "Let correlation reach further in one direction of the plane.")
]
Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="A table (text, xlsx, Parquet or R's), NetCDF or GeoTIFF.")
]
Replicate = Annotated[int | None, flag("--replicate", "R", "Which replicate, from 0, if there are several.")]
Json = Annotated[bool, flag("--json", None, "Print one JSON object a line, one for each replicate.")]
Verify = Annotated[bool, flag("--verify", None, "Evaluate once in FP64 too, and report the real error.")]


@dataclass(frozen=True, kw_only=True)
class ModelFlags:
    kernel: Kernel = None
    nugget: Annotated[bool, flag("--nugget", None, "Estimate a nugget. A known one goes in THETA.")] = False
    trend: Annotated[
        str | None,
        flag("--trend", "NAME", "none, constant or linear. Default: constant; none for --method paper."),
    ] = None
    distance: Annotated[
        str | None,
        flag("--distance", "NAME", "euclidean (default), great-circle or chordal (degrees in, km out)."),
    ] = None
    reml: Annotated[bool, flag("--reml", None, "Use the restricted likelihood.")] = False
    anisotropy: Anisotropy = False
    transform: Annotated[
        str | None, flag("--transform", "NAME", "For skewed values: box-cox or tukey-gh.")
    ] = None

    def settings(
        self,
        theta: "Theta | None" = None,
        *,
        time: bool = False,
        error: bool = False,
        cokrige: bool | str = False,
    ) -> "Model":
        """With `theta`, for a command that estimates nothing."""
        from mixfield.inference.settings import Model

        model = Model(**given(**asdict(self), time=time, error=error, cokrige=cokrige))
        if theta is not None:
            check_switches(model, theta)
            model.complete(theta)
            if self.nugget and "nugget" not in theta:
                raise InputError("only fit estimates a nugget: give its value in --theta, as nugget=0.1")
        return model

    def check(
        self,
        theta: "Theta | None" = None,
        searched: Collection[str] = (),
        *,
        time: bool,
        cokrige: bool = False,
    ) -> None:
        """Refuse what can be refused before the data are read. `searched` are names in --fix and the like.

        A time that turns out to be the only coordinate adds no parameter, so none is demanded yet.
        """
        model = self.settings(time=time, cokrige=cokrige)
        check_switches(model, searched)
        self.settings(theta, time=time and names_time(model, theta or ()), cokrige=cokrige)

    def for_data(
        self, data: "Observations", theta: "Theta | None" = None, searched: Collection[str] = ()
    ) -> "Model":
        model = self.settings(
            theta,
            time=data.time is not None,
            error=data.error is not None,
            cokrige=data.description.cokrige_name or False,
        )
        if model.transform and (prepared := data.description.transforms):
            raise InputError(
                f"--transform is estimated from the values as they are given: leave out {prepared}"
            )
        check_switches(model, searched)
        return model

    def note_degrees(self, geographic: bool) -> None:
        if geographic and self.distance is None:
            tell("note: longitude and latitude are taken as a plane: use --distance chordal for the sphere")

    def check_against(self, fitted: "Model", theta: "Theta") -> None:
        saved = asdict(fitted) | {"nugget": "nugget" in theta}
        for name, value in given(**asdict(self)).items():
            if value != saved[name]:
                has = f"no --{name}" if value is True or saved[name] is None else f"--{name} {saved[name]}"
                raise InputError(
                    f"--{name} conflicts with the fit, which has {has}: leave it out, or fit again"
                )


@dataclass(frozen=True, kw_only=True)
class MachineFlags:
    threads: Annotated[int | None, flag("--threads", "N", "In each rank. Default: every usable core.")] = None
    device: Annotated[str | None, flag("--device", "NAME", "cpu (default) or cuda.")] = None
    grid: Annotated[
        str | None, flag("--grid", "PxQ", "Under mpiexec or srun. Default: the closest to a square.")
    ] = None
    gpu_mapping: Annotated[
        str | None, flag("--gpu-mapping", "NAME", "For a rank with several GPUs: nested (default) or 2d.")
    ] = None

    def settings(self) -> "Compute":
        from mixfield.inference.settings import Compute

        compute = Compute(
            **given(**asdict(self) | {"grid": default_grid() if self.grid is None else self.grid})
        )
        check_grid(compute.grid)
        return compute


@dataclass(frozen=True, kw_only=True)
class TileFlags(MachineFlags):
    tile_size: Annotated[int | None, flag("--tile-size", "N", "Default: a function of n alone.")] = None
    lookahead: Annotated[int | None, flag("--lookahead", "N", "Panels factored ahead. Default: 1.")] = None


@dataclass(frozen=True, kw_only=True)
class SimulationFlags(TileFlags):
    solver: Annotated[
        str | None, flag("--solver", "NAME", "cholesky (default), or iterative for many points.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class ComputeFlags(TileFlags):
    solver: Annotated[
        str | None, flag("--solver", "NAME", "auto (default) takes the quicker of cholesky and iterative.")
    ] = None
    ordering: Annotated[str | None, flag("--ordering", "NAME", "morton (default), hilbert or random.")] = None
    precision: Annotated[
        str | None,
        flag("--precision", "VARIANT", "auto (default), or bands such as 100D, 10D:30S:60H or 1D:99B+W."),
    ] = None
    tolerance: Annotated[
        float | None,
        flag("--tolerance", "T", "For the log-likelihood, unless there are bands. Default: 0.01."),
    ] = None
