"""A config's datasets: downloads from a server on loopback, archives, hold-outs and limits on size."""

import hashlib
import http.server
import io
import threading
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mixfield.campaign.config import size_limits
from mixfield.campaign.config.validation import validate
from mixfield.campaign.jobs import SubsetJob
from mixfield.campaign.plan import Plan
from mixfield.campaign.steps.subsets import subset_sample
from mixfield.errors import InputError

POINTS = np.random.default_rng(2).uniform(1, 9, size=(400, 3))


def text(rows):
    return "".join(",".join(map(repr, row)) + "\n" for row in rows.tolist()).encode()


def archive(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, rows in members.items():
            packed.writestr(name, text(rows))
    return content.getvalue()


FILES = {
    "/field.csv": text(POINTS),
    "/all.zip": archive({"a/xy": POINTS[:, :2], "a/v": POINTS[:, 2:], "../../../out.csv": POINTS}),
}


def config(dataset):
    return {
        "name": "c",
        "seed": 1,
        "variants": ["100D"],
        "datasets": {"d": dataset},
        "fits": {"f": {"data": ["d"]}},
    }


def sample(**dataset):
    """Through JSON, as a rule hands a job over."""
    job = Plan(validate(config(dataset))).subsets["d"].job
    return subset_sample(SubsetJob.model_validate_json(job.model_dump_json()))


def columns(taken):
    return np.column_stack([taken.locations, taken.values[0]])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "campaign").mkdir()
    monkeypatch.chdir(tmp_path / "campaign")


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200 if self.path in FILES else 404)
            self.end_headers()
            self.wfile.write(FILES.get(self.path, b""))

    def file(name, content=None):
        checksum = hashlib.sha256(content or FILES[name]).hexdigest()
        return {"url": f"http://127.0.0.1:{running.server_port}{name}", "sha256": checksum}

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield SimpleNamespace(file=file, asked=asked)
        running.shutdown()


def test_a_url_is_fetched_once_and_again_only_if_its_copy_is_damaged(server):
    file = server.file("/field.csv")
    for _ in range(2):
        assert_array_equal(columns(sample(**file)), POINTS)
    assert server.asked == ["/field.csv"]
    Path("results/_downloads", file["sha256"]).write_bytes(text(POINTS[:9]))
    assert_array_equal(columns(sample(**file)), POINTS)
    assert len(server.asked) == 2


def test_a_local_copy_is_used_if_it_has_the_checksum(server):
    file = server.file("/field.csv") | {"path": "copy.csv"}
    Path("copy.csv").write_bytes(text(POINTS))
    assert_array_equal(columns(sample(**file | {"sha256": file["sha256"].upper()})), POINTS)
    Path("copy.csv").write_bytes(text(POINTS[:99]))
    with pytest.raises(InputError, match=r"copy\.csv has the SHA-256"):
        sample(**file)
    assert Path("copy.csv").read_bytes() == text(POINTS[:99])
    assert not server.asked
    Path("copy.csv").unlink()
    assert_array_equal(columns(sample(**file)), POINTS)


@pytest.mark.parametrize(("name", "message"), [("/field.csv", "not the file that sha256"), ("/gone", "404")])
def test_a_failed_download_gets_a_message_and_is_not_kept(server, name, message):
    with pytest.raises(InputError, match=f"datasets.d: .*{message}"):
        sample(**server.file(name, b"something else"))
    assert [path.suffix for path in Path("results/_downloads").iterdir()] == [".lock"]


def test_members_of_one_archive_share_its_download_and_stay_in_the_results(server, tmp_path):
    file = server.file("/all.zip")
    assert_array_equal(columns(sample(**file, member="a/xy", values=file | {"member": "a/v"})), POINTS)
    assert_array_equal(columns(sample(**file, member="../../../out.csv")), POINTS)
    with pytest.raises(InputError, match="no member 'xy': choose from a/xy, a/v"):
        sample(**file, member="xy")
    assert server.asked == ["/all.zip"]
    assert {path.stem for path in tmp_path.rglob("*") if path.is_file()} == {file["sha256"]}


def test_an_archive_that_is_cut_short_gets_a_message():
    Path("cut.zip").write_bytes(FILES["/all.zip"][:-40])
    with pytest.raises(InputError, match="cannot be unpacked"):
        sample(path="cut.zip", member="a/xy")


def test_transforms_and_a_block_holdout():
    Path("field.csv").write_bytes(text(POINTS))
    taken = sample(path="field.csv", log=True, detrend=True, holdout_by="blocks", block_size=2)
    design = np.column_stack([np.ones(400), POINTS[:, :2]])
    logs = np.log(POINTS[:, 2])
    assert_allclose(taken.values[0], logs - design @ np.linalg.lstsq(design, logs)[0], atol=1e-12)
    held, kept = ({*map(tuple, taken.locations[part] // 2)} for part in (taken.held_out, ~taken.held_out))
    assert taken.held_out.sum() == 40
    assert len(held & kept) <= 1


def test_a_region_is_fitted_and_a_test_file_held_out():
    Path("train.csv").write_bytes(text(POINTS[:380]))
    Path("test.csv").write_bytes(text(POINTS[380:]))
    taken = sample(path="train.csv", test="test.csv", subset=20, subset_by="region")
    assert_array_equal(columns(taken)[taken.held_out], POINTS[380:])
    assert np.ptp(taken.locations[~taken.held_out], axis=0).max() < 4


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        ({}, "path or url is required"),
        ({"url": "http://127.0.0.1/a"}, "url needs sha256"),
        ({"url": "file:///a", "sha256": "a" * 64}, "datasets.d.url"),
        ({"path": "a", "sha256": "../../a"}, "datasets.d.sha256"),
        ({"path": "a", "values": {"pth": "b"}}, "did you mean path"),
        ({"path": "a", "subset_by": "blocks"}, "give `subset`"),
        ({"path": "a", "block_size": 1}, "`block_size` changes nothing"),
        ({"path": "a", "test": "b", "holdout_by": "blocks"}, "`test` and `holdout_by`"),
        ({"path": "a", "test_values": "b"}, "with `test`"),
    ],
)
def test_an_impossible_dataset_is_refused_in_the_configs_words(dataset, message):
    with pytest.raises(InputError, match=message):
        validate(config(dataset))


def simulated(scenarios, **arm):
    scenario = {"n": 100, "theta": {"variance": 1.5, "range": 0.1, "smoothness": 0.6}}
    names = [f"scenario-{number}" for number in range(scenarios)]
    studies = {
        "fits": {"f": {"data": names, **arm}},
        "scaling": {"s": {"scenarios": names[:1], "sizes": [9, 99]}},
    }
    return validate(
        {
            "name": "c",
            "seed": 1,
            "variants": ["100D", "auto"],
            "scenarios": dict.fromkeys(names, scenario),
            **studies,
        }
    )


def test_the_limit_on_jobs_counts_those_of_the_plan(monkeypatch):
    campaign = simulated(2, replicates=130)
    plan = Plan(campaign)
    jobs = len(plan.fits) + len(plan.simulations) + len(plan.timings)
    monkeypatch.setattr(size_limits, "MOST_JOBS", jobs)
    Plan(campaign)
    monkeypatch.setattr(size_limits, "MOST_JOBS", jobs - 1)
    with pytest.raises(InputError, match=f"has {jobs} jobs, 26 of them in fits.f"):
        Plan(campaign)


def test_a_campaign_beyond_the_limits_is_refused_before_it_is_planned():
    assert len(Plan(simulated(1000)).fits) == 2000
    with pytest.raises(InputError, match="the most is 120,000"):
        Plan(simulated(2000))
    with pytest.raises(InputError, match="the most is 100,000"):
        Plan(simulated(1, replicates=10**12))
