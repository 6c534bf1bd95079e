"""A new campaign's folder: the workflow's files, and a config to start from."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from mixfield.campaign.config.validation import validate
from mixfield.campaign.dataset_files import check_path
from mixfield.campaign.originals import RECORD, current_originals
from mixfield.campaign.plan import Plan
from mixfield.data.names import listing
from mixfield.data.output import atomic_path
from mixfield.errors import InputError

CONFIG = Path("config", "campaign.yaml")
"""What the Snakefile runs by default, where it exists."""

_VARIANTS = ["100D", "10D:90S", "1D:99H+W", "auto"]
_HEADING = """\
# yaml-language-server: $schema=schema.json
# `snakemake --cores all` runs this campaign. schema.json explains each key, and demo.yaml shows more.
"""


def simulated_config() -> dict[str, Any]:
    theta = {"variance": 1.5, "effective_range": 0.3, "smoothness": 0.6}
    return {
        **{"name": "trial", "seed": 1, "variants": _VARIANTS},
        "scenarios": {"rough": {"n": 400, "theta": theta}},
        "fits": {"precision": {"data": ["rough"], "method": "fused", "replicates": 10, "tile_size": 32}},
        "scaling": {"speed": {"scenarios": ["rough"], "sizes": [1000, 2000]}},
    }


def dataset_config(dataset: Mapping[str, Any], model: Mapping[str, Any]) -> dict[str, Any]:
    words = re.findall("[A-Za-z0-9]+", Path(dataset["path"]).stem)
    name = re.sub("^[0-9-]+", "", "-".join(words))[:40] or "data"
    return {
        **{"name": name, "seed": 1, "variants": _VARIANTS, "holdout": 0.1},
        "datasets": {name: dict(dataset)},
        "fits": {"precision": {"data": [name], "model": dict(model)}},
    }


def write_campaign(folder: Path, config: Mapping[str, Any]) -> None:
    """Write nothing unless the config is valid, and each file is either absent or the same already."""
    check_path(folder.resolve(), "DIR")
    Plan(validate(config))
    text = yaml.safe_dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True, width=110)
    originals = current_originals()
    # The record comes first: a folder without one is taken for release 1's.
    files = {RECORD: originals.as_record(), **originals.files, CONFIG: (_HEADING + text).encode()}
    new = {name: content for name, content in files.items() if not _holds(folder / name, content)}
    blocked = [folder / name for name in new if _exists(folder / name)]
    parents = dict.fromkeys(parent for name in new for parent in (folder / name).parents)
    blocked += [parent for parent in parents if _exists(parent) and not parent.is_dir()]
    if blocked:
        raise InputError(
            f"init overwrites nothing, and {listing(blocked, 5)} is in the way: choose a new folder"
        )
    for name, content in new.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(folder / name) as temporary:
            temporary.write_bytes(content)


def _exists(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content
