"""The `mixfield` command. Its modules import NumPy and the rest inside functions, so that help is quick."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from mixfield.cli import campaign
from mixfield.cli.bench import bench
from mixfield.cli.fit import fit
from mixfield.cli.loglik import loglik
from mixfield.cli.messages import tell
from mixfield.cli.predict import predict
from mixfield.cli.simulate import simulate
from mixfield.errors import InputError, NumericalError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    # Plain help loads faster, and its messages are not broken up by boxes in a log.
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command()(simulate)
app.command()(loglik)
app.command()(fit)
app.command()(predict)
app.command()(bench)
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
    """


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit with 0 when done, 2 for bad input or usage, 3 for a numerical failure and 1 for anything else."""
    try:
        app(arguments, prog_name="mixfield")
    except (InputError, NumericalError) as error:
        tell(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 3)
    except MemoryError as error:
        tell(f"error: out of memory ({error}): use fewer points, as with --subset")
        sys.exit(1)
