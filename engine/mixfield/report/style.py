"""The figures' style, which a campaign's folder holds as a matplotlib style sheet."""

import logging
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import matplotlib
import seaborn as sns
from matplotlib.colors import to_hex

from mixfield.errors import InputError
from mixfield.report.looks import COLOURS


@dataclass(frozen=True)
class FigureStyle:
    """`colours` are those of the variants, in order. `settings` are matplotlib's other keys."""

    colours: tuple[str, ...]
    settings: dict[Any, Any]

    def apply(self) -> None:
        sns.set_theme(context="notebook", style="ticks", rc=self.settings)


def read_style(path: Path) -> FigureStyle:
    """Matplotlib skips a line that it cannot read, with a warning in its log. Here that is an error."""
    log, complaints = logging.getLogger("matplotlib"), BufferingHandler(capacity=10_000)
    complaints.setLevel(logging.WARNING)
    log.addHandler(complaints)
    try:
        settings: dict[Any, Any] = dict(matplotlib.rc_params_from_file(path, use_default_template=False))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    finally:
        log.removeHandler(complaints)
    if complaints.buffer:
        complaint = complaints.buffer[0].getMessage().strip().splitlines()[0]
        raise InputError(f"{complaint}: correct or delete that line")
    cycle = settings.pop("axes.prop_cycle", None)
    colours = cycle.by_key().get("color", COLOURS) if cycle else COLOURS
    return FigureStyle(tuple(to_hex(colour).upper() for colour in colours), settings)
