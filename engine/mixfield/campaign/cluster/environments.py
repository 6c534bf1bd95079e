"""The files from which Snakemake builds its conda environments."""

import re
from functools import cache
from pathlib import Path

CHECKOUT = rb"--editable \.\.(?:/\.\.)?"
"""How a file in envs/ names the checkout around it. Release 1 counted from .snakemake/conda."""


@cache
def environment_file(workflow_folder: str, name: str) -> str:
    """Snakemake builds from a copy in its conda prefix, where a relative path would lead elsewhere.

    So in a checkout this is a file in .snakemake that names the checkout in full.
    """
    path = Path(workflow_folder, "envs", name).absolute()
    content = path.read_bytes() if path.is_file() else b""
    whole = re.sub(CHECKOUT + rb"(?=\[|\s)", b"--editable " + path.parents[1].as_uri().encode(), content)
    if whole == content:
        return str(path)
    folder = Path(".snakemake", "environments").absolute()
    folder.mkdir(parents=True, exist_ok=True)
    # Snakemake looks beside the file for its pins and its post-deployment script.
    files = {each.name: each.read_bytes() for each in path.parent.glob(f"{path.stem}.*")} | {name: whole}
    for copy in {*folder.glob(f"{path.stem}.*"), *(folder / each for each in files)}:
        if copy.name not in files:
            copy.unlink()
        elif not copy.exists() or copy.read_bytes() != files[copy.name]:
            copy.write_bytes(files[copy.name])
    return str(folder / name)
