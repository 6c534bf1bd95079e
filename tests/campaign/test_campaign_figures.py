"""What the figures show, read back from their artists."""

import numpy as np
import pandas as pd
import pytest
from small_config import SMALL, parse

from mixfield.campaign.steps.rows import TimingRow, defaults
from mixfield.campaign.tables.speedups import summarise_timings
from mixfield.report.looks import variant_looks
from mixfield.report.plots.boxplots import Quantity, count_fits, draw_boxplots, panel_limits
from mixfield.report.plots.fields import draw_checks, draw_field
from mixfield.report.plots.precision_maps import arithmetic_notes, draw_maps
from mixfield.report.plots.speed import draw_errors, with_places
from mixfield.report.plots.sweeps import against, draw_trends
from mixfield.report.tidy import with_facets

LOOKS = variant_looks(parse(SMALL))
TYPICAL = np.linspace(1, 2, 20)


def texts(axes):
    return [text.get_text() for text in axes.texts]


@pytest.mark.parametrize("odd", [np.append(TYPICAL, 1e6), TYPICAL * 1e4, np.array([])])
def test_neither_an_outlier_nor_a_wild_variant_flattens_a_panel(odd):
    low, high = panel_limits([TYPICAL, TYPICAL, odd], truth=0.9)
    assert 0.5 < low < 0.9
    assert 2 < high < 2.5


def test_a_wild_variant_does_not_flatten_its_only_neighbour():
    assert panel_limits([TYPICAL, TYPICAL * 1e4], truth=1.5)[1] < 2.5


def test_boxes_show_their_own_variant_and_account_for_every_replicate():
    fits = pd.DataFrame(
        {
            "variant": ["100D"] * 5 + ["10D:90S"] * 5,
            "variance": [1, 2, 3, 4, 5, 2, 3.5, 1e9, np.nan, np.nan],
            "status": ["converged"] * 7 + ["stalled"] + ["not_positive_definite"] * 2,
        }
    ).assign(facet="rough", kernel="matern", true_kernel="matern", true_variance=1.5)
    counts, boxes = draw_boxplots(fits, [Quantity("variance", "variance")], LOOKS).axes
    assert [label.get_text() for label in boxes.get_xticklabels()] == ["100D", "10D:90S"]
    assert texts(counts) == ["5", "0", "0", "3", "1", "2"]
    assert texts(boxes) == ["▲1"]
    assert [line.get_ydata()[0] for line in boxes.lines if line.get_linewidth() == 1.6] == [3, 3.5, 1.5]


def test_a_single_fit_is_shown_with_its_interval():
    fit = {"variant": ["100D"], "variance": 1.44, "variance_se": 0.1, "status": "converged", "facet": "rough"}
    fits = pd.DataFrame(fit).assign(kernel="matern", true_kernel="matern", true_variance=1.5)
    _, boxes = draw_boxplots(fits, [Quantity("variance", "variance")], LOOKS).axes
    ((low, high),) = (segment[:, 1] for segment in boxes.collections[0].get_segments())
    assert (low, high) == pytest.approx((1.244, 1.636))
    assert boxes.get_ylim()[0] < low < high < boxes.get_ylim()[1]


def timings():
    return pd.DataFrame(
        defaults(TimingRow)
        | {
            "variant": np.repeat(["100D", "10D:90S", "auto"], 2),
            "status": ["done"] * 2 + ["not_positive_definite"] * 2 + ["done"] * 2,
            "seconds": np.repeat([2, np.nan, 0.5], 2),
            "fp64_error": [0, 0, np.nan, np.nan, 1e-3, -7e-3],
        }
    ).assign(study="speed", data="rough", n=64, threads=2, cores=2)


def test_the_error_figure_shows_the_worst_error_speed_up_and_breakdowns():
    (axes,) = draw_errors(with_places(with_facets(summarise_timings(timings()))), 0.01, LOOKS).axes
    points = {line.get_color(): line.get_xydata()[0] for line in axes.lines}
    assert points[LOOKS["auto"].colour] == pytest.approx([4, np.log10(7e-3)])
    assert points[LOOKS["100D"].colour] == pytest.approx([1, axes.get_yticks()[0]])
    assert axes.get_yticklabels()[0].get_text() == "0"
    assert texts(axes) == ["broke down:\n10D:90S"]


def test_maps_are_drawn_tile_by_tile_and_equal_ones_are_named():
    rows = pd.DataFrame(
        {
            "variant": ["100D", "1D:99H", "1D:99H+W", "auto"],
            "map": ["double", "half", "half", "double"],
            "realised": ["3D", "2D 1H", "2D 1H +W", "3D"],
            "emulated": ["", "H", "H", ""],
        }
    ).assign(facet="rough", raised="")
    same, emulated = arithmetic_notes(rows)
    assert same == "100D and auto are the same map."
    assert "1D:99H, 1D:99H+W." in emulated

    maps = pd.DataFrame({"map": ["double", "double", "half", "half"], "tiles": ["D", "DD", "D", "HD"]})
    half = draw_maps(rows, maps).axes[1]
    assert half.collections[0].get_array().tolist() == [[0, None], [2, 0]]
    assert texts(half) == ["2D 1H\nH emulated"]


def test_a_map_puts_each_node_in_its_place_and_leaves_the_rest_blank():
    points = pd.DataFrame({"x": [0.0, 6.0], "y": [10.0, 14.0], "value": [1.0, 3.0]})
    surface = pd.DataFrame(
        {"x": [1.0, 5.0, 1.0], "y": [11.0, 11.0, 13.0], "mean": [1, 2, 3], "variance": 4.0}
    )
    _, mean, deviation, *_ = draw_field(points, surface, gridded=True).axes
    assert mean.images[0].get_array().tolist() == [[1, None, 2], [3, None, None]]
    assert (mean.images[0].get_extent(), mean.images[0].origin) == ([0, 6, 10, 14], "lower")
    assert deviation.images[0].get_array().max() == 2


def test_a_wild_residual_is_counted_and_a_field_with_no_estimate_is_still_drawn():
    variograms = pd.DataFrame({"variant": ["", "100D"], "distance": 1.0, "semivariance": [2.0, 2e6]})
    predictions = pd.DataFrame({"variant": "100D", "residual": [0.5, -1.0, np.inf]})
    variogram, quantiles = draw_checks(variograms, predictions, LOOKS).axes
    assert variogram.get_ylim() == (0, 5)
    assert list(quantiles.lines[0].get_ydata()) == [-1, 0.5, 4.5]
    assert texts(quantiles) == ["beyond ±4.5:\n100D: 1"]
    points = pd.DataFrame({"x": [0.0, 1.0], "y": 2.0, "value": 1.0, "mean": 0.0, "variance": 0.0})
    assert texts(draw_field(points, points[:0], gridded=False).axes[1]) == ["no variant was kriged"]


def test_a_swept_number_goes_along_x_in_order_and_the_other_keys_make_the_panels():
    cases = [f"design={design};n={n}" for design in ("uniform", "clustered") for n in (900, 1000, 80)]
    cells = pd.DataFrame({"case": cases, "mspe": range(6)})
    cells = cells.assign(data="rough", variant="auto", status="done", emulated="")
    uniform, clustered = draw_trends(against(cells, "n"), "n", {"mspe": ("MSPE", None)}, LOOKS).axes
    assert uniform.get_title("left").split() == ["rough,", "design", "=", "uniform"]
    assert clustered.lines[0].get_xydata().tolist() == [[80, 5], [900, 3], [1000, 4]]


def test_a_maximum_on_a_bound_is_not_counted_as_unconverged():
    statuses = ["converged", "at_bound", "stalled", "max_evaluations", "not_positive_definite"]
    fits = pd.DataFrame({"status": statuses, "variance": [1, 1, 1, 1, np.nan]})
    assert count_fits(fits, "variance") == {"in the box": 4, "not converged": 2, "failed": 1}
