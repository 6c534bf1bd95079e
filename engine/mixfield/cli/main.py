"""The `mixfield` command. Its modules import NumPy and the rest inside functions, so that help is quick."""

import signal
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

from mixfield.cli import campaign, ranks
from mixfield.cli.bench import bench
from mixfield.cli.compare import compare
from mixfield.cli.fit import fit
from mixfield.cli.hints import check_parameters_as_flags
from mixfield.cli.init import init
from mixfield.cli.loglik import loglik
from mixfield.cli.messages import warnings_as_lines
from mixfield.cli.predict import predict
from mixfield.cli.simulate import simulate
from mixfield.cli.tune import tune
from mixfield.cli.upgrade import upgrade
from mixfield.cli.validate import validate
from mixfield.cli.variogram import variogram
from mixfield.errors import InputError, NumericalError

_STOPPING = (signal.SIGTERM, signal.SIGUSR1)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    # Plain help loads faster, and its messages are not broken up by boxes in a log.
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command()(simulate)
app.command()(variogram)
app.command()(loglik)
app.command()(fit)
app.command()(compare)
app.command()(predict)
app.command()(validate)
app.command()(init)
app.command()(upgrade)
app.command()(bench)
app.command()(tune)
app.add_typer(campaign.app, name="campaign")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"mixfield {version('mixfield')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Exact Gaussian maximum likelihood and kriging on a mixed-precision tile Cholesky.

    \b
    Examples:
      mixfield simulate --n 1600 --theta variance=1.5,range=0.1,smoothness=0.6 --out field.csv
      mixfield fit field.csv --out fit.nc
      mixfield predict field.csv --fit fit.nc --at targets.csv --out kriged.csv
      mixfield init study --data field.csv
    """


class _Stopped(BaseException):
    """A signal asked the job to end. What it had finished is already saved."""


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    def stop(number: int, _: object) -> None:
        for each in _STOPPING:
            signal.signal(each, signal.SIG_IGN)
        raise _Stopped(signal.Signals(number).name)

    before = {number: signal.signal(number, stop) for number in _STOPPING}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _explain(error: BaseException) -> tuple[str, int]:
    if isinstance(error, InputError | NumericalError):
        return f"error: {error}", 2 if isinstance(error, InputError) else 3
    if isinstance(error, MemoryError):
        return f"error: out of memory ({error}): use fewer points, replicates or targets", 1
    if isinstance(error, OSError):
        return f"error: {error}", 1
    if isinstance(error, _Stopped):
        return f"stopped by {error}: with a checkpoint, the same command goes on from here", 1
    return "".join(traceback.format_exception(error)).rstrip(), 1


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit with 0 when done, 2 for bad input or usage, 3 for a numerical failure and 1 for anything else."""
    with _stopping_on_signals(), warnings_as_lines():
        try:
            ranks.join()
            check_parameters_as_flags(sys.argv[1:] if arguments is None else arguments)
            app(arguments, prog_name="mixfield")
        except (Exception, _Stopped) as error:
            ranks.fail(*_explain(error))
