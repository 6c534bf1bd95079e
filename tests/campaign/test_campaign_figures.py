"""What the figures show, read back from their artists."""

import numpy as np
import pandas as pd
import pytest
from small_config import SMALL, parse

from boxplots import draw_boxplots, panel_limits
from looks import variant_looks
from map_plots import arithmetic_notes, draw_maps
from speed_plots import draw_errors, summarise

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
    ).assign(data="rough", kernel="matern", true_kernel="matern", true_variance=1.5)
    counts, boxes = draw_boxplots(fits, {"variance": "variance"}, LOOKS).axes
    assert [label.get_text() for label in boxes.get_xticklabels()] == ["100D", "10D:90S"]
    assert texts(counts) == ["5", "0", "0", "3", "1", "2"]
    assert texts(boxes) == ["▲1"]
    assert [line.get_ydata()[0] for line in boxes.lines if line.get_linewidth() == 1.6] == [3, 3.5, 1.5]


def timings():
    return pd.DataFrame(
        {
            "variant": np.repeat(["100D", "10D:90S", "auto"], 2),
            "status": ["done"] * 2 + ["not_positive_definite"] * 2 + ["done"] * 2,
            "seconds": np.repeat([2, np.nan, 0.5], 2),
            "fp64_error": [0, 0, np.nan, np.nan, 1e-3, -7e-3],
        }
    ).assign(
        data="rough",
        n=64,
        emulated="",
        ranks=1,
        threads=2,
        cores=2,
        lookahead=1,
        gpu_mapping="nested",
        bound=False,
    )


def test_the_error_figure_shows_root_mean_square_error_speed_up_and_breakdowns():
    (axes,) = draw_errors(summarise(timings()), 0.01, LOOKS).axes
    points = {line.get_color(): line.get_xydata()[0] for line in axes.lines}
    assert points[LOOKS["auto"].colour] == pytest.approx([4, np.log10(5e-3)])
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
    ).assign(data="rough", raised="")
    same, emulated = arithmetic_notes(rows)
    assert same == "100D and auto are the same map."
    assert "1D:99H, 1D:99H+W." in emulated

    maps = pd.DataFrame({"map": ["double", "double", "half", "half"], "tiles": ["D", "DD", "D", "HD"]})
    half = draw_maps(rows, maps).axes[1]
    assert half.collections[0].get_array().tolist() == [[0, None], [2, 0]]
    assert texts(half) == ["2D 1H\nH emulated"]
