import json

import pytest

from mixfield.cli.main import main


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
