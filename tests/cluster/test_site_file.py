"""Writing measured speeds into a site file, and the conda environments' files. Nothing here needs Slurm."""

import json
from pathlib import Path

import pytest
import yaml
from campaign_runs import ROOT, site_settings

from mixfield.campaign.cluster.environments import environment_file
from mixfield.campaign.cluster.site import read_site
from mixfield.campaign.cluster.site_editing import write_speeds
from mixfield.errors import InputError

SHIPPED = (ROOT / "cluster/site.yaml").read_text()
RELEASED = "".join(
    line for line in SHIPPED.splitlines(True) if not line.startswith(("  bandwidth", "  latency"))
)
SPEEDS = {"gflops": 41.5, "bandwidth_gb_s": 0.00002, "latency_us": 30.0}


@pytest.mark.parametrize(
    "content",
    [
        SHIPPED.encode(),
        RELEASED.encode(),
        RELEASED.replace("\n", "\r\n").replace("Your", "Ünser").encode("utf-8-sig"),
        RELEASED.encode("utf-16"),
        yaml.safe_dump(yaml.safe_load(RELEASED), default_flow_style=None).encode(),
    ],
    ids=["shipped", "released", "windows", "utf-16", "flow"],
)
@pytest.mark.parametrize("section", ["cpu", "gpu"])
def test_speeds_are_written_and_nothing_else_changes(tmp_path, content, section):
    (tmp_path / "shared.yaml").write_bytes(content)
    (path := tmp_path / "site.yaml").symlink_to("shared.yaml")
    expected = read_site(path).model_dump()
    expected[section] |= SPEEDS
    write_speeds(path, section, SPEEDS)
    assert (read_site(path).model_dump(), path.is_symlink()) == (expected, True)
    written = path.read_bytes()
    assert (written.count(b"#"), written[:3]) == (content.count(b"#"), content[:3])
    assert written.count(b"\r") == written.count(b"\n") * (b"\r" in content)


@pytest.mark.parametrize(
    "text",
    [
        "launcher: srun -n {ranks}\n"
        "cpu: &nodes {cores: 2, ranks: 1, memory_gb: 1, max_nodes: 1, max_hours: 1, gflops: 9}\n"
        "gpu: {<<: *nodes, gpus: 1, gpu_memory_gb: 1}\n",
        json.dumps(site_settings(), indent="\t"),
    ],
    ids=["shared by an anchor", "tabs"],
)
def test_a_file_that_cannot_take_them_is_left_alone_and_the_speeds_are_not_lost(tmp_path, text):
    (path := tmp_path / "site.yaml").write_text(text)
    with pytest.raises(InputError, match=r"Type these there: gflops: 41\.5, bandwidth"):
        write_speeds(path, "cpu", SPEEDS)
    assert [each.read_text() for each in tmp_path.iterdir()] == [text]


def test_without_slurm_the_site_check_says_where_to_run(run, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert (
        "on a login node" in run(["campaign", "check-site", "--site", str(ROOT / "cluster/site.yaml")], 2).err
    )


@pytest.mark.parametrize("name", ["cpu", "gpu"])
def test_an_environment_names_its_checkout_in_full_and_keeps_its_scripts(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (envs := tmp_path / "my checkout" / "envs").mkdir(parents=True)
    (envs / f"{name}.yaml").write_bytes((ROOT / f"envs/{name}.yaml").read_bytes())
    (envs / f"{name}.post-deploy.sh").write_text("true")
    copy = Path(environment_file(str(envs.parent), f"{name}.yaml"))
    settings = yaml.safe_load(copy.read_bytes())
    assert settings["channels"] == ["conda-forge"]
    assert "python >=3.11,<3.14" in settings["dependencies"]
    assert settings["dependencies"][-1]["pip"][0].startswith(f"--editable {tmp_path.as_uri()}/my%20checkout[")
    assert copy.with_suffix(".post-deploy.sh").read_text() == "true"
