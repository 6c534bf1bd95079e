"""The figures of a scaling study. Which are drawn follows from what the study varies."""

from collections.abc import Iterator, Mapping

import pandas as pd

from exhibits import Exhibit, counts
from looks import Look
from map_plots import arithmetic_notes, draw_maps
from mixfield.campaign.config import Scaling
from page_tables import efficiency_table, optimisation_table, speed_table
from scaling_plots import draw_bytes, draw_optimisations, draw_scaling, with_efficiency
from speed_plots import draw_errors, draw_flops, summarise


def scaling_exhibits(
    name: str, timings: pd.DataFrame, study: Scaling, maps: pd.DataFrame, looks: Mapping[str, Look]
) -> Iterator[Exhibit]:
    everything = summarise(timings, study.lookahead)
    points = everything[everything["own"]]
    gpus = f"; GPUs a rank: {counts(points['gpus'])}" * bool(points["gpus"].any())
    timing = (
        f"Times are of a whole evaluation (generate, whiten, factor, solve) at the true parameters, the "
        f"fastest of {study.repeat}, counted as n³/3 operations; threads a rank: "
        f"{counts(points['threads'])}{gpus}."
    )
    hollow = " Hollow markers are emulated."
    if len(study.sizes) > 1 and not study.weak:
        caption = f"As the paper's Figures 9 and 11. {timing}{hollow}"
        yield Exhibit(f"{name}.flops", "Flop/s against n", caption, figure=draw_flops(points, looks))
    if several_ranks := len(study.ranks or []) > 1:
        yield _against_ranks(name, with_efficiency(points, study), study, looks, timing + hollow)
    if study.optimisations:
        yield Exhibit(
            f"{name}.optimisations",
            "Lookahead, and the bound",
            f"As the paper's Figure 8, with a lookahead of {study.lookahead}. The bound leaves out the "
            f"16-bit products, so a variant with no 16-bit tile has none. {timing} The table is in GFlop/s.",
            figure=draw_optimisations(everything, looks),
            table=optimisation_table(everything),
        )
    if (points["bytes_sent"] > 0).any():
        yield Exhibit(
            f"{name}.bytes",
            "Bytes sent",
            "By all ranks together, counted as they were sent, and as a share of 100D's. Tiles travel in "
            "their stored precision, which for 16-bit tiles is FP32. A variant that broke down has no bar.",
            figure=draw_bytes(points[points["ranks"] > 1], looks),
        )
    if not several_ranks and not study.optimisations:
        yield from _accuracy(
            name, points[points["n"] == max(study.sizes)], study, maps, looks, timing + hollow
        )


def _against_ranks(
    name: str, points: pd.DataFrame, study: Scaling, looks: Mapping[str, Look], timing: str
) -> Exhibit:
    kind = (
        "n grows as the square root of the ranks, so that each holds as much of the matrix."
        if study.weak
        else "As the paper's Figure 10b."
    )
    crowded = points[points["crowded"]].drop_duplicates("ranks")
    return Exhibit(
        f"{name}.ranks",
        "Weak scaling" if study.weak else "Strong scaling",
        f"{kind} Efficiency is a rank's Flop/s, as a share of that with the fewest ranks. Dotted lines are "
        f"perfect scaling. {timing}",
        figure=draw_scaling(points, study.weak, looks),
        table=efficiency_table(points),
        notes=[
            f"{ranks} ranks ran {ranks * threads} threads on {cores} cores: no measure of scaling."
            for ranks, threads, cores in crowded[["ranks", "threads", "cores"]].astype(int).to_numpy()
        ],
    )


def _accuracy(
    name: str,
    largest: pd.DataFrame,
    study: Scaling,
    maps: pd.DataFrame,
    looks: Mapping[str, Look],
    timing: str,
) -> Iterator[Exhibit]:
    n = max(study.sizes)
    fields = f"{study.replicates} fields" if study.replicates > 1 else "one field"
    yield Exhibit(
        f"{name}.errors",
        "Error against speed",
        f"The root mean square difference from the FP64 log-likelihood at n = {n:,}, over {fields}. "
        f"The dotted line is the tolerance of auto, {study.tolerance:g}. {timing}",
        figure=draw_errors(largest, study.tolerance, looks),
        table=speed_table(largest),
    )
    if (largest["map"] != "").any():
        yield Exhibit(
            f"{name}.maps",
            "Precision maps",
            f"The precision of each tile at n = {n:,}, in tiles of {counts(largest['tile_size'])}, and the "
            "count of tiles in each precision. With +W the tiles are those of the whitened matrix."
            + " A variant is left out where it broke down."
            * bool((largest["map"] == "").any()),
            figure=draw_maps(largest, maps),
            notes=arithmetic_notes(largest),
        )
