import json
import shutil
import tarfile
from pathlib import Path

import pytest
from write_fixtures import HERE

VERSION_1 = Path(__file__).parent / "version-1"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Work among copies of format version 1's files. Returns what its commands printed, by file."""
    shutil.copytree(VERSION_1, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return json.loads((VERSION_1 / "expected.json").read_text())


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Work in a finished campaign's folder, which has version 1's Snakefile, rules and report scripts."""
    with tarfile.open(VERSION_1 / "campaign.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(folder := tmp_path / "study")
    for record in Path(".snakemake/metadata").iterdir():
        record.write_text(record.read_text().replace(HERE, str(folder)))
    return folder
