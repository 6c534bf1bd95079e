"""One look for every figure: a variant's colour and marker, and the page's width."""

import textwrap
from collections.abc import Sequence
from colorsys import hsv_to_rgb
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from mixfield.arrays import Floats
from mixfield.campaign.config import Campaign
from mixfield.campaign.plan import REFERENCE

WIDTH = 12.0
"""Inches. The page shows a figure at about 96 pixels an inch."""

PANELS_ACROSS = 4
ALARM = "#B2182B"

# For a style sheet that sets none: grey for the reference, then Paul Tol's "muted" scheme.
COLOURS = (
    *("#555555", "#88CCEE", "#DDCC77", "#CC6677", "#882255"),
    *("#44AA99", "#999933", "#332288", "#117733", "#AA4499"),
)
USUAL_VARIANTS = (
    *(REFERENCE, "10D:90S", "10D:30S:60H", "5D:5S:90H", "1D:99H"),
    *("1D:99H+W", "100S", "auto", "iterative", "10D:10S:80H"),
)
"""These take the colours in order. Any other variant's follows from its name."""
_MARKERS, _OTHER_MARKERS = "osD^vP<>*X", "hpd8H"


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str


def variant_looks(campaign: Campaign, colours: Sequence[str] = COLOURS) -> dict[str, Look]:
    variants = [REFERENCE, *campaign.variants]
    for study in (*campaign.fits.values(), *campaign.scaling.values()):
        variants += campaign.variants_of(study)
    return {variant: _look(variant, colours) for variant in variants}


def _look(variant: str, colours: Sequence[str]) -> Look:
    if variant in USUAL_VARIANTS:
        index = USUAL_VARIANTS.index(variant)
        return Look(colours[index % len(colours)], _MARKERS[index])
    # A variant and its whitened form are often compared, so they get opposite hues and other markers.
    whitened = variant.endswith("+W")
    hue, shade, marker, *_ = sha256(variant.removesuffix("+W").encode()).digest()
    hue, marker = (hue + 128 * whitened) % 256, marker + whitened
    colour = to_hex(hsv_to_rgb(hue / 256, 0.9, 0.65 + 0.3 * shade / 255)).upper()
    return Look(colour, _OTHER_MARKERS[marker % len(_OTHER_MARKERS)])


def wrapped(title: str, width: int) -> str:
    """A facet's title, broken after its commas alone."""
    glued = title.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
    return textwrap.fill(glued, width, break_on_hyphens=False, break_long_words=False)


def show_decades(axes: Axes, values: Floats, floor: int = -6) -> None:
    """A y axis that is logarithmic on both sides of zero, and linear within 10^floor of it."""
    finite = np.append(values[np.isfinite(values)], 0)
    top, bottom = (int(np.ceil(np.log10(max(end, 10.0**floor)))) for end in (finite.max(), -finite.min()))
    step = 2 if top + bottom - 2 * floor < 13 else 4
    above, below = (range(floor + 2, end + 1, step) for end in (top, bottom))
    axes.set_yscale("symlog", linthresh=10.0**floor, linscale=0.4)
    axes.set_yticks(
        [*(-(10.0**power) for power in below), 0, *(10.0**power for power in above)],
        [*(f"$-10^{{{power}}}$" for power in below), "0", *(f"$10^{{{power}}}$" for power in above)],
    )
    axes.set_yticks([], minor=True)
    axes.set_ylim(-2 * 10.0**bottom, 2 * 10.0**top)


def panels(count: int, across: int, height: float, *, share: bool = False) -> tuple[Figure, list[Axes]]:
    """A figure of the page's width with `count` panels, each `height` inches high."""
    across = min(count, across)
    down = -(-count // across)
    figure = Figure(figsize=(WIDTH, height * down), layout="constrained")
    axes = list(np.ravel(figure.subplots(down, across, sharex=share, sharey=share, squeeze=False)))
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]
