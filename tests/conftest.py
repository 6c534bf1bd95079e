import gc
import os
from types import SimpleNamespace

import pytest

# The tests run side by side, and the idle threads of a dense reference's BLAS would spin on the other cores.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
# Some tests start more ranks than there are cores, which Open MPI 4 and 5 would refuse.
os.environ.setdefault("OMPI_MCA_rmaps_base_oversubscribe", "1")
os.environ.setdefault("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe")

# These need the Slurm that tests/cluster/with-slurm starts, and .ci/run runs them there.
collect_ignore_glob = [] if os.environ.get("MIXFIELD_TEST_SLURM") else ["cluster/test_slurm*.py"]


def pytest_collection_finish():
    """The libraries' objects last for the whole run, so the collector need not visit them again and again."""
    gc.freeze()


def _failed_if_skipped(report):
    """With MIXFIELD_TEST_STRICT set, as in CI, only hardware that is absent excuses a test."""
    if report.skipped and os.environ.get("MIXFIELD_TEST_STRICT") and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if "needs hardware:" not in reason:
            report.outcome, report.longrepr = "failed", f"Every test must run here. {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped((yield))


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder. A line is split at spaces, and a list is taken as it is."""
    from mixfield.cli.main import main  # A bare GPU node runs some tests without the command line.

    monkeypatch.chdir(tmp_path)

    def run_line(line, code=0):
        with pytest.raises(SystemExit) as stop:
            main(line.split() if isinstance(line, str) else line)
        out, err = capsys.readouterr()
        assert stop.value.code == code, err
        return SimpleNamespace(out=out, err=err)

    return run_line
