"""Fits that are cut short and resumed."""

import resource
from dataclasses import asdict, replace

import numpy as np
import pytest

import mixfield as mf
from mixfield.linalg.rounding_error import Probes
from mixfield.solver.cholesky.solver import CholeskySolver
from mixfield.store.checkpoint import Checkpoint

THETA = {"variance": 1.5, "range": 0.162, "smoothness": 0.6}
FIELD = mf.simulate(150, THETA, replicates=6)
SEARCH = mf.Search(fix={"smoothness": 0.6})


@pytest.fixture
def factored(monkeypatch):
    """Grows by one at each factorization."""
    calls, factor = [], CholeskySolver.factor
    monkeypatch.setattr(CholeskySolver, "factor", lambda self, at: (calls.append(at), factor(self, at)))
    return calls


def fit(path, values=FIELD.values[:2], **settings):
    with Checkpoint(path) as journal:
        fits = mf.fit_replicates(FIELD.locations, values, **{"search": SEARCH} | settings, journal=journal)
    return [repr(asdict(replace(each, seconds=0, compute=None))) for each in fits]


@pytest.mark.usefixtures("low_precision_auto")
@pytest.mark.parametrize("method", ["fast", "paper", "fused"])
def test_any_cut_gives_the_same_bits_and_repeats_nothing(tmp_path, factored, method):
    settings = {"search": replace(SEARCH, method=method, tolerance=0.01), "verify": True}
    settings |= {"compute": mf.Compute(tile_size=50), "values": FIELD.values[: 6 if method == "fused" else 2]}
    path = tmp_path / "checkpoint"
    whole, lines = fit(path, **settings), path.read_bytes().splitlines(keepends=True)
    assert "B" in whole[0].partition("tile_map")[2].partition(")")[0]
    for cut in (0, 2, len(lines) // 2, len(lines) - 1):
        path.write_bytes(b"".join(lines[:cut]) + lines[cut][:-7])
        factored.clear()
        assert fit(path, **settings) == whole
        assert len(factored) == sum(b'"question"' in line or b"/fp64" in line for line in lines[cut:])
        assert path.read_bytes().count(b"\n") == len(lines)


@pytest.mark.usefixtures("low_precision_auto")
@pytest.mark.parametrize(("failures", "outcome"), [(1, "fewer 16-bit tiles"), (2, "plain FP64")])
def test_a_rise_in_precision_is_replayed(tmp_path, factored, monkeypatch, failures, outcome):
    error = Probes.error
    # The check fails at the third point that the search visits.
    visited = []

    def failing(self, residuals):
        visited.extend({factored[-1]} - set(visited))
        return (
            1e3
            if visited.index(factored[-1]) == 2 and factored.count(factored[-1]) <= failures
            else error(self, residuals)
        )

    monkeypatch.setattr(Probes, "error", failing)
    path, settings = (
        tmp_path / "checkpoint",
        {"compute": mf.Compute(tile_size=50), "values": FIELD.values[:1]},
    )
    whole, lines = fit(path, **settings), path.read_bytes().splitlines(keepends=True)
    assert f"raised to {outcome}" in whole[0]
    for cut in (3, 4, 5):
        path.write_bytes(b"".join(lines[:cut]))
        factored.clear()
        assert fit(path, **settings) == whole


def test_other_data_or_settings_use_nothing(tmp_path, factored):
    path, values = tmp_path / "checkpoint", FIELD.values[:1]
    fit(path, values)
    for change in (
        {"values": np.nextafter(values, 9)},
        {"model": mf.Model(trend="none")},
        {"compute": mf.Compute(precision="100S")},
        {"search": replace(SEARCH, upper={"range": 9})},
        {"covariates": FIELD.values[1]},
    ):
        with Checkpoint(path) as journal:
            mf.fit_replicates(
                FIELD.locations, **{"values": values, "search": SEARCH} | change, journal=journal
            )
        assert (journal.reused, journal.found > 0) == (0, True)
    factored.clear()
    fit(path, values, compute=mf.Compute(threads=1, lookahead=3))
    assert not factored


def test_a_search_that_ran_out_goes_on(tmp_path, factored):
    whole, needed = fit(tmp_path / "whole"), len(factored)
    factored.clear()
    assert "max_evaluations" in fit(tmp_path / "parts", search=replace(SEARCH, max_evaluations=2))[0]
    assert (fit(tmp_path / "parts"), len(factored)) == (whole, needed)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda _: b"x,y,value\n0,0,1\n", "not a mixfield checkpoint"),
        (lambda text: text.replace(b'version": 1', b'version": 2'), "upgrade mixfield"),
        (lambda text: text.replace(b"0.25", b"0.26"), "damaged at line 2"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_and_kept(tmp_path, spoil, cause):
    path = tmp_path / "checkpoint"
    with Checkpoint(path) as journal:
        journal.update(first=0.25, second=0.5)
    path.write_bytes(spoilt := spoil(path.read_bytes()))
    with pytest.raises(mf.InputError, match=cause), Checkpoint(path):
        pass
    assert path.read_bytes() == spoilt


def test_a_full_disk_names_the_file_and_loses_one_record(tmp_path):
    path, before = tmp_path / "checkpoint", resource.getrlimit(resource.RLIMIT_FSIZE)
    with Checkpoint(path) as journal:
        journal["first"] = 1
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, before[1]))
        try:
            with pytest.raises(OSError, match="checkpoint"):
                journal["second"] = "x" * 200
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
    with Checkpoint(path) as journal:
        assert dict(journal) == {"first": 1}


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: b"\xef\xbb\xbf" + text + b"\n\n",
    ],
)
def test_other_line_ends_lose_no_record(tmp_path, resave):
    path = tmp_path / "checkpoint"
    with Checkpoint(path) as journal:
        journal.update(first=0.25, second=0.5)
    path.write_bytes(resave(path.read_bytes()))
    with Checkpoint(path) as journal:
        journal["third"] = 1
    with Checkpoint(path) as journal:
        assert dict(journal) == {"first": 0.25, "second": 0.5, "third": 1}


def test_a_setting_that_changes_no_result_moves_no_key(tmp_path, factored):
    fit(tmp_path / "checkpoint", compute=mf.Compute(precision="100D"))
    factored.clear()
    fit(tmp_path / "checkpoint", compute=mf.Compute(precision="100D", tolerance=1, gpu_mapping="2d"))
    assert not factored
