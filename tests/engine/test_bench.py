import json

import pytest
import yaml

import mixfield as mf
from mixfield.bench import tuning
from mixfield.bench.race import Timing, Trial, time_evaluations
from mixfield.cli.main import main
from mixfield.devices.cpu import Cpu


def test_contenders_compute_the_same_likelihood(capsys):
    theta = "variance=1,range=0.0751,smoothness=1.99"
    arguments = (
        f"bench --n 700 --precision 100D,1D:99H+W,1D:99B --baseline both --repeat 2 --theta {theta} --json"
    )
    with pytest.raises(SystemExit, match="0"):
        main(arguments.split())
    records = {
        record["precision"]: record for record in map(json.loads, capsys.readouterr().out.splitlines())
    }
    assert list(records) == ["dpotrf", "numpy", "100D", "1D:99H+W", "1D:99B"]
    assert abs(records["numpy"]["fp64_error"]) < 1e-6
    whitened = records["1D:99H+W"]
    assert 0 < abs(whitened["fp64_error"]) < 0.01
    assert (whitened["emulated"], len(whitened["seconds"])) == ("H", 2)
    assert whitened["gflops"] == pytest.approx(700**3 / 3e9 / whitened["median_seconds"])
    assert records["1D:99B"]["seconds"] == []
    assert "not positive definite" in records["1D:99B"]["breakdown"]


@pytest.mark.parametrize(("budget", "expected"), [(1000, (48, 2)), (0, (32, 1))])
def test_tune_prints_the_quickest_settings_that_it_had_time_for(capsys, monkeypatch, budget, expected):
    def made_up(contender, _):
        compute = contender._trial.compute
        return Timing("", 700, (1 + abs(compute.tile_size - 48) + abs(compute.lookahead - 2),))

    monkeypatch.setattr(tuning, "time_rounds", made_up)
    with pytest.raises(SystemExit, match="0"):
        main(f"tune --n 700 --budget {budget}".split())
    printed = capsys.readouterr()
    assert yaml.safe_load(printed.out) == {"tile_size": expected[0], "lookahead": expected[1]}
    assert ("raise --budget" in printed.err) == (budget == 0)


def test_the_bound_leaves_out_the_16_bit_products(monkeypatch):
    theta = {"variance": 1.5, "range": 0.162, "smoothness": 1.5, "nugget": 0.0}
    case, gemm, dtypes = Trial(400, theta, mf.Model(), mf.Compute(precision="10D:90H")), Cpu.gemm, []
    monkeypatch.setattr(
        Cpu, "gemm", lambda self, a, *rest: (dtypes.append(a.dtype.char), gemm(self, a, *rest))[1]
    )
    timing = time_evaluations(case, 2, bound=True)
    assert (len(timing.seconds), timing.loglik, set(dtypes)) == (2, None, {"d"})


def test_without_100d_a_large_iterative_run_has_a_reference(run, monkeypatch):
    monkeypatch.setattr("mixfield.bench.race.LARGEST_FP64_REFERENCE", 500)
    monkeypatch.setattr("mixfield.bench.race._has_processes", lambda _: False)
    line = "bench --n 400,800 --precision iterative --baseline none --repeat 1 --no-warm-up --json"
    small, large = map(json.loads, run(line).out.splitlines())
    assert (small["reference"], large["reference"]) == (None, "iterative")
    assert 0 < abs(large["fp64_error"]) < 0.01
