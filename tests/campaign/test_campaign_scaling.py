"""Scaling studies: their plans, their rows, and what their figures show."""

import numpy as np
import pytest
from small_config import SMALL, changed, parse

from mixfield.campaign.plan import Plan
from mixfield.campaign.steps.rows import TimingRow, to_dataset
from mixfield.campaign.steps.timing import time_variants
from mixfield.campaign.tables.speedups import summarise_timings
from mixfield.errors import InputError
from mixfield.report.looks import variant_looks
from mixfield.report.sections.scaling import scaling_exhibits
from mixfield.report.tidy import with_facets

LOOKS = variant_looks(parse(SMALL))


def study(settings):
    return changed("sizes: [64]", settings.replace("; ", "\n    "))


def exhibits(settings, rows):
    """Each row is (variant, n, ranks, seconds, other columns), on a machine of two cores."""
    shared = {"study": "speed", "data": "rough", "replicate": 1, "seed": 1, "message": "", "tile_size": 16}
    timings = to_dataset(
        [
            TimingRow(
                **{"status": "done", "threads": 1, "cores": 2, "fp64_error": 0.0, **shared, **others},
                **{"variant": variant, "n": n, "ranks": ranks, "seconds": time, "flops": n**3 / 3 / time},
            )
            for variant, n, ranks, time, others in rows
        ]
    ).to_dataframe()
    scaling = parse(study(settings)).scaling["speed"]
    tables = {"speedups": with_facets(summarise_timings(timings))}
    return {each.name: each for each in scaling_exhibits("speed", scaling, tables, LOOKS)}


def solid(axes):
    return [line.get_xydata().tolist() for line in axes.lines if line.get_linestyle() == "-"]


def test_weak_scaling_keeps_the_matrix_of_a_rank_and_new_ranks_change_no_job():
    before, after = (
        Plan(parse(study(f"sizes: [100]; weak: true; ranks: {ranks}"))).timings
        for ranks in ([2, 8], [2, 8, 18])
    )
    sizes = [f"speed/rough/n-{n}-ranks-{ranks}" for n, ranks in ((100, 2), (200, 8), (300, 18))]
    assert [path for path in after if path.startswith("speed/")] == sizes
    assert all(after[path] == step for path, step in before.items())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("weak: true", "scaling.speed: weak scaling needs at least two"),
        ("optimisations: true; lookahead: 0", "lookahead must be at least 1"),
        ("device: gpu", "scaling.speed.device: Input should be 'cpu' or 'cuda'"),
    ],
)
def test_a_study_that_makes_no_sense_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        parse(study(f"sizes: [64]; {settings}"))


def test_lookahead_changes_no_bit_and_only_16_bits_have_a_bound():
    settings = "sizes: [160]; repeat: 1; lookahead: 2; optimisations: true; variants: [10D:10S:80H]"
    rows = time_variants(Plan(parse(study(settings))).timings["speed/rough/n-160"].job, 1).to_dataframe()
    assert rows[["variant", "lookahead", "bound"]].to_numpy().tolist() == [
        *(["100D", depth, False] for depth in (2, 0)),
        *(["10D:10S:80H", depth, False] for depth in (2, 0)),
        ["10D:10S:80H", 2, True],
    ]
    assert (
        rows["fp64_error"][0] == rows["fp64_error"][1] == 0 != rows["fp64_error"][2] == rows["fp64_error"][3]
    )
    assert np.isnan(rows["loglik"][4])
    assert (rows["seconds"] > 0).all()


def test_strong_scaling_gives_no_efficiency_for_more_ranks_than_cores():
    rows = [("100D", 3000, ranks, seconds, {}) for ranks, seconds in ((1, 9.0), (2, 6.0), (4, 4.5))]
    shown = exhibits("sizes: [3000]; ranks: [1, 2, 4]", rows)
    ranks = shown["speed.ranks"]
    speed, efficiency = ranks.draw().axes
    assert solid(speed) == [[[1, 1], [2, 1.5]]]
    assert solid(efficiency) == [[[1, 100], [2, 75]]]
    assert [text.get_text() for text in efficiency.texts] == ["more threads than cores"]
    assert shown["speed.efficiency"].cells.iloc[0, -3:].tolist() == ["9 s, 100%", "6 s, 75%", "4.5 s"]
    assert ranks.notes == ["4 ranks ran 4 threads on 2 cores: no measure of scaling."]


def test_weak_efficiency_is_by_operations_and_bytes_are_shares_of_fp64s():
    rows = [
        (variant, n, ranks, seconds, {"cores": 4, "bytes_sent": sent})
        for n, ranks, seconds, both in ((1000, 1, 1.0, (0, 0)), (2000, 4, 4.0, (8e6, 6e6)))
        for variant, sent in zip(("100D", "10D:90S"), both, strict=True)
    ]
    shown = exhibits("sizes: [1000]; ranks: [1, 4]; weak: true", rows)
    np.testing.assert_allclose(solid(shown["speed.ranks"].draw().axes[1]), [[[1, 100], [4, 50]]] * 2)
    (bars,) = shown["speed.bytes"].draw().axes
    assert [bar.get_height() for bar in bars.patches] == [8, 6]
    assert [text.get_text() for text in bars.texts] == ["100%", "75%"]


def test_each_schedule_has_its_own_line():
    schedules = [
        {},
        {"lookahead": 0},
        {"gpu_mapping": "2d"},
        {"gpu_mapping": "2d", "lookahead": 0},
        {"bound": True},
    ]
    rows = [("100D", 3000, 1, 9 / rate, others) for rate, others in enumerate(schedules, start=1)]
    shown = exhibits("sizes: [3000]; optimisations: true", rows)
    figure = shown["speed.optimisations"].draw()
    assert shown["speed.schedules"].cells.iloc[0, 3:].to_dict() == {
        **{"Lookahead": "1.0", "No lookahead": "2.0", "2d, lookahead": "3.0", "2d, no lookahead": "4.0"},
        "Bound": "5.0",
    }
    styles = {line.get_label(): line.get_marker() for line in figure.legends[0].get_lines()}
    rates = {line.get_marker(): line.get_ydata()[0] for line in figure.axes[0].lines}
    assert rates[styles["2d mapping, no lookahead"]] == pytest.approx(4)
    assert rates[styles["bound: no 16-bit products"]] == pytest.approx(5)


def test_a_reference_that_broke_down_leaves_the_other_variants_their_figures():
    broken = {"status": "not_positive_definite", "fp64_error": np.nan}
    rows = [("100D", 3000, ranks, np.nan, broken) for ranks in (1, 2)]
    rows += [("auto", 3000, ranks, 9 / ranks, {"bytes_sent": 1e6 * (ranks - 1)}) for ranks in (1, 2)]
    shown = exhibits("sizes: [3000]; ranks: [1, 2]", rows)
    assert shown["speed.efficiency"].cells.iloc[:, -1].tolist() == ["broke down", "4.5 s, 100%"]
    assert "broke down:\n100D" in [text.get_text() for text in shown["speed.ranks"].draw().axes[1].texts]
    assert "speed.bytes" in shown
