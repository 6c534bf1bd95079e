"""`mixfield upgrade`, on the folder that release 1 made."""

import json
import re
import shlex
import shutil
from itertools import count
from pathlib import Path

import pytest
from matplotlib.image import imread
from test_released_campaign import REPORT, jobs, snakemake

from mixfield.campaign import originals
from mixfield.campaign.originals import RECORD, Originals, current_originals
from mixfield.campaign.upgrade import folder as upgrading

RULE = """

rule count_fits:
    input:
        f"{RESULTS}/tables/fits.csv",
    output:
        "count.txt",
    shell:
        "wc -l {input} > {output}"
"""


@pytest.fixture
def upgrade(run, study):
    """Runs the command in the study's folder, and gives its messages."""
    return lambda flags="", code=0: run(f"upgrade {flags}", code).err


def contents(folder="."):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def without_backups(files):
    return {name: content for name, content in files.items() if "before-upgrade" not in name.parts[0]}


def edit(name, old, new):
    text = Path(name).read_text(encoding="utf-8")
    assert old in text
    Path(name).write_text(text.replace(old, new, 1), encoding="utf-8")


def append(name, text):
    Path(name).write_bytes(Path(name).read_bytes() + text.encode())


def advice(message):
    return shlex.split(re.search("run `mixfield (.*?)`", message)[1])


def edit_as_users_do():
    append("Snakefile", RULE)
    edit("Snakefile", "RESULTS = PLAN.folder\n", "RESULTS = PLAN.folder\nMINE = 1\n")
    edit("reports/page.html", "color: #222", "color: navy")
    edit("reports/page.html", '<h2 id="design">Design</h2>', '<h2 id="design">Our design</h2>')
    edit("envs/cpu.yaml", "  - mpich\n", "  - openmpi\n")
    append("cluster/site.yaml", "# Ours.\n")


def test_an_unedited_folder_gets_todays_files_and_a_second_run_changes_nothing(upgrade):
    before, today = contents(), current_originals()
    assert "remove  reports/tidy.py" in upgrade("--dry-run")
    assert contents() == before
    assert "before-upgrade-1" in upgrade()
    own = {
        name: before[name] for name in before if name.parts[0] in ("results", ".snakemake", "stations.csv")
    }
    own[Path("config/campaign.yaml")] = before[Path("config/campaign.yaml")]
    after = contents()
    assert without_backups(after) == {**own, **today.files, RECORD: today.as_record()}
    assert before.items() <= (after | contents("before-upgrade-1")).items()
    assert upgrade() == ". is up to date\n"
    assert contents() == after


@pytest.mark.study
def test_edits_are_kept_and_take_effect_and_no_finished_job_is_repeated(upgrade):
    edit_as_users_do()
    site = Path("cluster/site.yaml").read_bytes()
    assert "merge   Snakefile (your edits are kept)" in upgrade()
    assert Path("cluster/site.yaml").read_bytes() == site
    assert "openmpi" in Path("envs/cpu.yaml").read_text()
    assert "color: navy" in Path("reports/style.css").read_text()
    edit("reports/figures.mplstyle", "555555", "123456")
    append("reports/figures.mplstyle", "savefig.facecolor: red\n")

    output = snakemake("all", "count.txt")
    assert {"Drawing the report"} <= jobs(output) <= REPORT
    assert Path("count.txt").exists()
    page = Path("results/trial/report.html").read_text(encoding="utf-8")
    assert all(each in page for each in ("color: navy", "Our design", "background: #123456"))
    assert list(imread("results/trial/figures/main.estimates.png")[0, 0]) == [1, 0, 0, 1]


def test_windows_line_ends_are_no_edit_and_are_kept(upgrade):
    for name in originals.recorded_originals(Path()).files:
        name.write_bytes(name.read_bytes().replace(b"\n", b"\r\n"))
    assert "merge" not in upgrade()
    assert Path("Snakefile").read_bytes() == current_originals().files[Path("Snakefile")].replace(
        b"\n", b"\r\n"
    )
    assert not Path("reports/tidy.py").exists()


@pytest.mark.parametrize(
    ("name", "old", "new", "reason"),
    [
        ("reports/looks.py", "WIDTH = 12.0", "WIDTH = 9.0", "its code has moved into the package"),
        ("reports/draw_report.py", '"page.html"', '"ours.html"', "lines that this version changes too"),
        ("Snakefile", '"demo.yaml"', '"paper.yaml"', "next to them, at `configfile: own if"),
        ("Snakefile", "rule all:", "onstart:\n    print(1)\n\n\nrule all:", "runs only the last"),
    ],
)
def test_an_edit_that_cannot_be_kept_changes_nothing_until_forced(upgrade, run, name, old, new, reason):
    edit(name, old, new)
    before = contents()
    assert reason in upgrade("--dry-run", 2)
    message = upgrade(code=2)
    assert re.search(f"\n  {name}: .*{reason}", message)
    assert contents() == before
    assert f"warning: {name}" in run(advice(message)).err
    assert Path("before-upgrade-1", name).read_bytes() == before[Path(name)]
    assert contents().get(Path(name)) == current_originals().files.get(Path(name))
    assert "up to date" in upgrade()


def test_a_users_file_with_the_name_of_a_new_one_is_not_overwritten(upgrade):
    Path("reports/style.css").write_text("p { color: red; }\n")
    assert "reports/style.css: it is your own file" in upgrade(code=2)


def test_modules_that_a_users_script_imports_are_left_for_it(upgrade):
    Path("reports/mine.py").write_text("from fit_tables import status_table\n")
    assert "keep    reports/cells.py (reports/mine.py needs it)" in upgrade()
    left = {path.stem for path in Path("reports").glob("*.py")}
    assert left == {"mine", "fit_tables", "cells", "draw_report"}


def test_without_git_only_a_merge_is_refused(upgrade, monkeypatch):
    monkeypatch.setenv("PATH", "")
    edit("reports/page.html", "color: #222", "color: navy")
    upgrade("--dry-run")
    append("Snakefile", RULE)
    assert "Snakefile: you edited it, and merging needs git" in upgrade(code=2)


def test_a_campaign_that_ran_with_conda_is_told_how_to_keep_its_jobs(upgrade, run):
    Path(".snakemake/conda").mkdir()
    shutil.copy("envs/cpu.yaml", ".snakemake/conda/0123_.yaml")
    edit("envs/cpu.yaml", "==0.1.0", "==0.0.9")
    message = upgrade(code=2)
    run(advice(message))
    for path in Path(".snakemake/metadata").iterdir():
        path.write_text(json.dumps(json.loads(path.read_text()) | {"software_stack_hash": "earlier"}))
    assert jobs(snakemake("--dry-run", *re.search("snakemake with `(.*?)`", message)[1].split())) <= REPORT


def test_so_is_one_whose_conda_environments_lie_elsewhere(upgrade):
    path = next(Path(".snakemake/metadata").iterdir())
    path.write_text(json.dumps(json.loads(path.read_text()) | {"software_stack_hash": "0123"}))
    assert "--rerun-triggers" in upgrade(code=2)


class Killed(BaseException):
    pass


def test_after_a_kill_at_any_write_the_same_command_finishes_the_upgrade(study, tmp_path, monkeypatch):
    edit_as_users_do()
    for name in ("results", ".snakemake"):
        shutil.rmtree(name)
    write, before = upgrading._write, contents()
    expected = shutil.copytree(study, tmp_path / "expected")
    upgrading.apply_upgrade(upgrading.plan_upgrade(expected))
    for allowed in count():
        folder, writes = shutil.copytree(study, tmp_path / f"killed-{allowed}"), iter(range(allowed))

        def write_or_die(path, content, like=None, writes=writes):
            if "before-upgrade" not in str(path) and next(writes, None) is None:
                raise Killed
            write(path, content, like)

        with monkeypatch.context() as patch:
            patch.setattr(upgrading, "_write", write_or_die)
            try:
                upgrading.apply_upgrade(upgrading.plan_upgrade(folder))
                break
            except Killed:
                pass
        planned = upgrading.plan_upgrade(folder)
        assert not any(change.obstacle for change in planned.changes)
        first_backup, *_ = upgrading.apply_upgrade(planned)
        assert without_backups(contents(folder)) == without_backups(contents(expected))
        assert before.items() <= (contents(folder) | contents(first_backup)).items()
    assert allowed > 8


def test_a_later_version_merges_against_what_init_recorded(run, monkeypatch):
    run("init study")
    before = contents()
    assert "up to date" in run("upgrade study").err
    assert contents() == before
    append("study/reports/style.css", "h1 { color: navy; }\n")
    append("study/config/paper.yaml", "# Ours.\n")
    Path("study/results/demo").mkdir(parents=True)
    Path("study/config/scaling.yaml").unlink()
    today = current_originals()
    changed = [
        "reports/style.css",
        *(f"config/{each}.yaml" for each in ("paper", "demo", "scaling", "paper-laptop")),
    ]
    later = today.files | {Path(name): b"/* Later. */\n" + today.files[Path(name)] for name in changed}
    monkeypatch.setattr(upgrading, "current_originals", lambda: Originals(today.version, later))
    assert run("upgrade study").err.splitlines()[:5] == [
        "replace study/config/paper-laptop.yaml",
        "merge   study/reports/style.css (your edits are kept)",
        "keep    study/config/demo.yaml (its campaign has results)",
        "keep    study/config/paper.yaml (it holds your settings)",
        "keep    study/config/scaling.yaml (you deleted it)",
    ]
    assert Path("study/reports/style.css").read_bytes() == later[Path(changed[0])] + b"h1 { color: navy; }\n"
    assert run("upgrade study").err == "study is up to date\n"


def test_a_folder_that_cannot_be_upgraded_is_refused_with_its_reason(upgrade, tmp_path):
    assert "has no Snakefile" in upgrade("results", 2)
    Path("reports").rename(tmp_path / "shared")
    Path("reports").symlink_to(tmp_path / "shared")
    assert "reports is a link" in upgrade("--force", 2)
    RECORD.parent.mkdir()
    RECORD.write_bytes(Originals("99.0", {}).as_record())
    assert "install the newer mixfield" in upgrade(code=2)
    RECORD.write_text("{")
    assert "is damaged" in upgrade(code=2)
    assert not list(Path().glob("before-upgrade*"))
