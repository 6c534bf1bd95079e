"""The figures and tables of timings. Which are drawn follows from what a study varies."""

from collections.abc import Iterator, Mapping
from functools import partial

import pandas as pd

from mixfield.campaign.config import Scaling, Study
from mixfield.report.exhibits import (
    TIGHTER,
    Exhibit,
    PageTable,
    Plot,
    counts,
    plural,
    reference_name,
    reference_notes,
)
from mixfield.report.looks import PANELS_ACROSS, Look
from mixfield.report.plots.precision_maps import arithmetic_notes, draw_maps
from mixfield.report.plots.scaling import draw_bytes, draw_optimisations, draw_scaling, with_efficiency
from mixfield.report.plots.speed import draw_errors, draw_flops, with_places
from mixfield.report.plots.sweeps import draw_trends
from mixfield.report.plots.times import draw_times
from mixfield.report.sections.speed_tables import efficiency_table, optimisation_table, speed_table
from mixfield.report.tidy import Tables, in_parts
from mixfield.solver.compute import ITERATIVE

_HOLLOW = " Hollow markers are emulated."


def scaling_exhibits(
    name: str, study: Scaling, tables: Tables, looks: Mapping[str, Look]
) -> Iterator[Exhibit]:
    everything = with_places(tables["speedups"])
    points = everything[everything["own"]]
    everything = everything[(everything["variant"] != ITERATIVE) & (everything["status"] != "not_run")]
    timing = timing_method(study, points, "the true parameters")
    if len(study.sizes) > 1 and not study.weak:
        yield from _times(name, study, points, looks)
        for part, rows in in_parts(
            points[points["variant"] != ITERATIVE].query("status != 'not_run'"), "place", 2
        ):
            caption = f"As the paper's Figures 9 and 11. {timing}{_HOLLOW}"
            yield Plot(f"{name}.flops{part}", "Flop/s against n", caption, partial(draw_flops, rows, looks))
    if len(study.ranks or []) > 1:
        yield from _against_ranks(name, with_efficiency(points, study), study, looks, timing)
    if study.optimisations and len(everything):
        title = "Lookahead, and the bound"
        caption = (
            f"As the paper's Figure 8, with a lookahead of {study.lookahead}. The bound leaves out the "
            f"16-bit products, so a variant with no 16-bit tile has none. {timing}"
        )
        yield Plot(f"{name}.optimisations", title, caption, partial(draw_optimisations, everything, looks))
        yield PageTable(f"{name}.schedules", title, f"In GFlop/s. {caption}", optimisation_table(everything))
    if (points["bytes_sent"] > 0).any():
        yield Plot(
            f"{name}.bytes",
            "Bytes sent",
            "By all ranks together, counted as they were sent, and as a share of 100D's. Tiles travel in "
            "their stored precision, which for 16-bit tiles is FP32. A variant that broke down has no bar.",
            partial(draw_bytes, points[points["ranks"] > 1], looks),
        )
    fields, run = plural(study.replicates, "field"), points[points["status"] != "not_run"]
    if study.is_plain and len(study.sizes) > 1:
        caption = (
            f"The largest difference from the reference at the true parameters, over "
            f"{fields}. The dotted line is the tolerance, {study.tolerance:g}.{_HOLLOW}"
        )
        errors = {"worst": ("error of the log-likelihood", study.tolerance)}
        for part, rows in in_parts(run.assign(x=run["n"]), "facet", 3):
            draw = partial(draw_trends, rows, "locations, n", errors, looks)
            yield Plot(f"{name}.growth{part}", "Error against n", caption, draw, reference_notes(rows))
    if study.is_plain:
        measured = points[~points["extrapolated"]]
        largest = measured[measured["n"] == measured["n"].max()]
        yield from accuracy_plots(name, study, largest, tables["maps"], looks, f"{fields}. {timing}")
    caption = f"{timing} Errors are against {reference_name(points)}, over {fields}."
    caption += " Error is the root mean square, and the verdict goes by the worst." * (study.replicates > 1)
    table = speed_table(points, study.replicates > 1)
    yield PageTable(f"{name}.timings", "Timings", caption, table, reference_notes(points))


def _times(name: str, study: Scaling, points: pd.DataFrame, looks: Mapping[str, Look]) -> Iterator[Plot]:
    fastest = f", the fastest of {study.repeat}" * (study.repeat > 1)
    worst = f", at worst over {study.replicates:,} fields" * (study.replicates > 1)
    caption = (
        f"One whole evaluation of the log-likelihood{fastest}, and its error against "
        f"{reference_name(points)}{worst}. Threads in a rank: {counts(points['threads'])}."
    )
    caption += _HOLLOW * bool((points["emulated"] != "").any())
    caption += f" {TIGHTER}" * bool(reference_notes(points))
    for part, rows in in_parts(points, "place", 2):
        yield Plot(
            f"{name}.times{part}",
            "Time against n",
            caption,
            partial(draw_times, rows, study.tolerance, looks),
        )


def timing_method(study: Study, points: pd.DataFrame, where: str) -> str:
    gpus = f"; GPUs a rank: {counts(points['gpus'])}" * bool(points["gpus"].any())
    return (
        f"Times are of a whole evaluation (generate, whiten, factor, solve) at {where}, the fastest of "
        f"{study.repeat}, counted as n³/3 operations; threads a rank: {counts(points['threads'])}{gpus}."
    )


def accuracy_plots(
    name: str, study: Study, points: pd.DataFrame, maps: pd.DataFrame, looks: Mapping[str, Look], over: str
) -> Iterator[Plot]:
    """`points` have one size for each facet, and `over` says on which fields they were measured."""
    for part, rows in in_parts(points[~points["extrapolated"]], "facet", PANELS_ACROSS):
        yield Plot(
            f"{name}.errors{part}",
            "Error against speed",
            f"The largest difference from the FP64 log-likelihood at n = {counts(rows['n'])}, over "
            f"{over} The dotted line is at {study.tolerance:g}.{_HOLLOW}",
            partial(draw_errors, rows, study.tolerance, looks),
        )
        if ((rows := rows[rows["variant"] != ITERATIVE])["map"] != "").any():
            yield Plot(
                f"{name}.maps{part}",
                "Precision maps",
                f"As the paper's Figure 1: the precision of each tile at n = {counts(rows['n'])}, in "
                f"tiles of {counts(rows['tile_size'])}, and the count of tiles in each precision. With +W "
                "the tiles are those of the whitened matrix."
                + " A variant is left out where it broke down."
                * bool((rows["map"] == "").any()),
                partial(draw_maps, rows, maps[maps["map"].isin(rows["map"])]),
                arithmetic_notes(rows),
            )


def _against_ranks(
    name: str, points: pd.DataFrame, study: Scaling, looks: Mapping[str, Look], timing: str
) -> Iterator[Exhibit]:
    title, kind = (
        ("Weak scaling", "n grows as the square root of the ranks, so that each holds as much of the matrix.")
        if study.weak
        else ("Strong scaling", "As the paper's Figure 10b.")
    )
    caption = f"{kind} Efficiency is a rank's Flop/s, as a share of that with the fewest ranks. {timing}"
    caption += " That of iterative is in points a second." * bool((points["variant"] == ITERATIVE).any())
    points = points[points["status"] != "not_run"]
    crowded = points[points["crowded"]].drop_duplicates("ranks")
    notes = [
        f"{ranks} ranks ran {ranks * threads} threads on {cores} cores: no measure of scaling."
        for ranks, threads, cores in crowded[["ranks", "threads", "cores"]].astype(int).to_numpy()
    ]
    for part, rows in in_parts(points, "facet", 2):
        draw = partial(draw_scaling, rows, study.weak, looks)
        yield Plot(
            f"{name}.ranks{part}", title, f"{caption} Dotted lines are perfect scaling.{_HOLLOW}", draw, notes
        )
    yield PageTable(f"{name}.efficiency", title, caption, efficiency_table(points), notes)
