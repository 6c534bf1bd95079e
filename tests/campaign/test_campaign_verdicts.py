import numpy as np
import pandas as pd
import pytest
from small_config import parse

from mixfield.campaign.plan import Plan
from mixfield.campaign.steps.rows import FitRow, TimingRow, defaults
from mixfield.campaign.tables.speedups import summarise_timings
from mixfield.campaign.tables.verdicts import judge

CONFIG = """\
name: judged
seed: 1
variants: [100D, 10D:90S, 1D:99H, auto]
scenarios:
  d: {n: 100, theta: {variance: 1, range: 0.1, smoothness: 1}}
fits:
  s: {data: [d], replicates: 2, tolerance: 0.05}
"""
VARIANTS = ["100D", "10D:90S", "1D:99H", "auto"]
SHARED = {"study": "s", "data": "d", "n": 90, "loglik": -10.0, "threads": 2, "tile_size": 16}


def verdict(fit=None, timing=None, variant="1D:99H"):
    """Unless that variant's second fit or its timing is spoilt, 1D:99H wins. `auto` came to plain FP64."""
    fits = pd.DataFrame(
        defaults(FitRow)
        | SHARED
        | {"variant": np.repeat(VARIANTS, 2), "replicate": [1, 2] * 4, "status": "converged"}
        | {"variance": 1.0, "fp64_loglik": -10.0, "kriging": "done"}
    )
    timings = pd.DataFrame(
        defaults(TimingRow)
        | SHARED
        | {"variant": VARIANTS, "status": "done", "seconds": [6.0, 4.0, 3.0, 1.0], "fp64_error": 0.0}
        | {"realised": ["3D", "2D 1S", "2D 1H", "3D"], "cores": 2}
    )
    for rows, row, changes in (
        (fits, 2 * VARIANTS.index(variant) + 1, fit),
        (timings, VARIANTS.index(variant), timing),
    ):
        for column, value in (changes or {}).items():
            rows.loc[row, column] = value
    tables = judge(Plan(parse(CONFIG)), fits, summarise_timings(timings))
    judgement = tables["candidates"].set_index("variant")["judgement"][variant]
    return (*tables["verdicts"].iloc[0][["outcome", "variant", "speedup"]], judgement)


@pytest.mark.parametrize(
    "fit", [{}, {"loglik": -10.04}, {"loglik": -9.0, "fp64_loglik": -9.0}, {"status": "at_bound"}]
)
def test_the_fastest_safe_variant_wins_and_plain_fp64_never_does(fit):
    assert verdict(fit) == ("fastest", "1D:99H", 2, "within")


@pytest.mark.parametrize(
    ("fit", "timing", "judgement"),
    [
        ({"loglik": -10.06}, {}, "beyond"),
        ({"loglik": -9.94}, {}, "beyond"),
        ({"loglik": -10.06, "fp64_loglik": -10.06}, {}, "beyond"),
        ({"status": "not_positive_definite"}, {}, "broke_down"),
        ({"kriging": "not_positive_definite"}, {}, "broke_down"),
        ({"status": "stalled"}, {}, "unfinished"),
        ({"fp64_loglik": np.nan}, {}, "unchecked"),
        ({}, {"fp64_error": -0.06}, "beyond_when_timed"),
        ({}, {"status": "not_positive_definite", "seconds": np.nan}, "broke_down_when_timed"),
    ],
)
def test_one_bad_replicate_passes_the_verdict_to_the_next_fastest(fit, timing, judgement):
    assert verdict(fit, timing) == ("fastest", "10D:90S", 1.5, judgement)


def test_fp64_wins_if_it_is_fastest_and_nothing_wins_if_it_broke_down():
    assert verdict(timing={"seconds": 2.0}, variant="100D")[:3] == ("fastest", "100D", 1)
    assert verdict({"status": "not_positive_definite"}, variant="100D")[:2] == ("no_reference", "")


def scaling_verdict(seconds, noise=np.nan):
    """`seconds` has 100D's and auto's for each n. The study `small` has only the first size."""
    scaling = f"scaling:\n  small: {{scenarios: [d], sizes: [{min(seconds)}]}}\n"
    scaling += f"  all: {{scenarios: [d], sizes: {list(seconds)}}}\n"
    rows = [
        defaults(TimingRow)
        | SHARED
        | {"study": study, "n": n, "variant": variant, "realised": variant, "seconds": time, "noise": noise}
        | {"status": "done", "fp64_error": 0.0, "cores": 2}
        for study, sizes in (("small", [min(seconds)]), ("all", seconds))
        for n in sizes
        for variant, time in zip(["100D", "auto"], seconds[n], strict=True)
    ]
    plan, fits = Plan(parse(CONFIG.partition("fits:")[0] + scaling)), pd.DataFrame(columns=defaults(FitRow))
    return judge(plan, fits, summarise_timings(pd.DataFrame(rows)))["verdicts"].iloc[0]


@pytest.mark.parametrize(
    ("times", "noise", "tied", "too_small"),
    [
        ((1.05, 1), np.nan, "100D auto", False),
        ((1, 1.05), np.nan, "100D auto", False),
        ((1.3, 1), 0.05, "", False),
        ((1.3, 1), 0.2, "100D auto", False),
        ((0.05, 0.02), 0.0, "100D auto", True),
    ],
)
def test_times_within_their_noise_are_a_tie(times, noise, tied, too_small):
    assert tuple(scaling_verdict({100: times}, noise)[["tied", "too_small"]]) == (tied, too_small)


def test_a_gain_begins_where_it_lasts():
    seconds = {100: (0.05, 0.02), 200: (1.5, 1), 400: (2, 2), 800: (6, 4), 1600: (20, 10)}
    assert scaling_verdict(seconds)["gain_from"] == 800


def swept_verdicts(tolerance):
    """At n = 800, 100S is twice as fast, and off by 0.001 at smoothness 0.5 and by 0.1 at 1.5."""
    sweep = "scenarios: [d], sweep: {theta.smoothness: [0.5, 1.5]}"
    scaling = f"scaling:\n  small: {{{sweep}, sizes: [100], tolerance: {tolerance}}}\n"
    scaling += f"  large: {{{sweep}, sizes: [800], tolerance: 1}}\n"
    rows = [
        defaults(TimingRow)
        | SHARED
        | {"study": study, "case": f"theta.smoothness={smoothness}", "n": n, "status": "done", "cores": 2}
        | {
            "variant": variant,
            "realised": variant,
            "seconds": time,
            "fp64_error": error * (variant != "100D"),
        }
        for study, n, times in (("small", 100, (1, 1)), ("large", 800, (6, 3)))
        for smoothness, error in ((0.5, 0.001), (1.5, 0.1))
        for variant, time in zip(["100D", "100S"], times, strict=True)
    ]
    plan, fits = Plan(parse(CONFIG.partition("fits:")[0] + scaling)), pd.DataFrame(columns=defaults(FitRow))
    return judge(plan, fits, summarise_timings(pd.DataFrame(rows)))["verdicts"].query("study == 'small'")


@pytest.mark.parametrize(("tolerance", "begins"), [(1, [800, 800]), (0.01, [800, 0]), (0.0001, [0, 0])])
def test_a_gain_counts_only_for_its_own_case_and_within_the_judged_tolerance(tolerance, begins):
    verdicts = swept_verdicts(tolerance)
    assert verdicts["gain_from"].fillna(0).tolist() == begins
    assert verdicts["gain_in"].tolist() == ["", ""]
