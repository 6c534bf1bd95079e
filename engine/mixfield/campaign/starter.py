"""A new campaign's folder: the workflow's files, and a config to start from."""

import json
import re
from collections.abc import Mapping
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import yaml

from mixfield.campaign.config.validation import validate
from mixfield.campaign.dataset_files import check_path
from mixfield.campaign.plan import Plan
from mixfield.data.names import listing
from mixfield.data.output import atomic_path
from mixfield.errors import InputError

CONFIG = Path("config", "campaign.yaml")
"""What the Snakefile runs by default, where it exists."""

_PARTS = ("Snakefile", "workflow", "reports", "config", "cluster", "envs")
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
    files = _workflow_files() | {CONFIG: (_HEADING + text).encode()}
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


def _workflow_files() -> dict[Path, bytes]:
    """A wheel carries them in the package. An editable install has them in its checkout."""
    package = Path(__file__).resolve().parents[1]
    root = package / "project" if (package / "project").is_dir() else package.parents[1]
    files = {}
    for part in (root / name for name in _PARTS):
        if not part.exists():
            raise FileNotFoundError(f"this installation lacks {part}: install mixfield again")
        for path in [part, *sorted(part.rglob("*"))]:
            name = path.relative_to(root)
            if path.is_file() and not any(each.startswith((".", "__pycache__")) for each in name.parts):
                files[name] = (
                    _installing_this(path.read_bytes()) if part.name == "envs" else path.read_bytes()
                )
    return files


def _installing_this(environment: bytes) -> bytes:
    """A conda environment installs the checkout around it. Here it must install what the user did."""
    installed = distribution("mixfield")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if repository := origin.get("vcs_info"):
        source = f" @ {repository['vcs']}+{origin['url']}@{repository['commit_id']}"
    else:
        source = f" @ {origin['url']}" if origin else f"=={installed.version}"
    checkout = r"(?m)^( *#.*\n)*( *- )--editable \.\./\.\.(\[.*\])?$"
    return re.sub(
        checkout, lambda line: line[2] + json.dumps(f"mixfield{line[3] or ''}{source}"), environment.decode()
    ).encode()
