"""The files that `mixfield init` writes, and the record of them that lets an upgrade tell what was edited."""

import json
import lzma
import re
from dataclasses import dataclass
from importlib.metadata import distribution, version
from pathlib import Path

from mixfield.campaign.cluster.environments import CHECKOUT
from mixfield.errors import InputError

RECORD = Path(".mixfield", "originals.json")
"""Within a campaign's folder. It holds the files themselves, since a version number does not tell two
installations from git apart."""

_PARTS = ("Snakefile", "workflow", "reports", "config", "cluster", "envs")
_ANY_BYTES = "surrogateescape"
_PACKAGE = Path(__file__).resolve().parents[1]
_RELEASE_1 = Path(__file__).with_name("upgrade") / "release-1.json.xz"
"""The record that release 1 would have written."""


@dataclass(frozen=True)
class Originals:
    """The unedited files of one version of mixfield, by their paths within a campaign's folder."""

    version: str
    files: dict[Path, bytes]

    def as_record(self) -> bytes:
        files = {
            name.as_posix(): content.decode(errors=_ANY_BYTES) for name, content in sorted(self.files.items())
        }
        record = {"format_version": 1, "mixfield": self.version, "files": files}
        return (json.dumps(record, indent=1) + "\n").encode()


def source_folder() -> Path:
    """A wheel carries the files in the package. An editable install has them in its checkout."""
    return _PACKAGE / "project" if (_PACKAGE / "project").is_dir() else _PACKAGE.parents[1]


def current_originals() -> Originals:
    root, files = source_folder(), {}
    for part in (root / name for name in _PARTS):
        if not part.exists():
            raise FileNotFoundError(f"this installation lacks {part}: install mixfield again")
        for path in [part, *sorted(part.rglob("*"))]:
            name = path.relative_to(root)
            if path.is_file() and not any(each.startswith((".", "__pycache__")) for each in name.parts):
                files[name] = installing_this(path.read_bytes()) if part.name == "envs" else path.read_bytes()
    return Originals(version("mixfield"), files)


def recorded_originals(folder: Path) -> Originals:
    """What was last written into this folder. Only release 1 left no record."""
    path = folder / RECORD
    text = path.read_bytes() if path.exists() else lzma.decompress(_RELEASE_1.read_bytes())
    try:
        record = json.loads(text)
        if record["format_version"] > 1 or _numbers(record["mixfield"]) > _numbers(version("mixfield")):
            raise InputError(
                f"{folder} has the files of mixfield {record['mixfield']}, which is newer than this "
                f"installation, {version('mixfield')}: install the newer mixfield"
            )
        files = {Path(name): content.encode(errors=_ANY_BYTES) for name, content in record["files"].items()}
        if any(name.parts[0] not in _PARTS or ".." in name.parts for name in files):
            raise ValueError("it names a file that mixfield never writes")
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is damaged ({error}): restore it from a copy, or delete it, and then the folder is "
            "compared with release 1's files"
        ) from None
    return Originals(record["mixfield"], files)


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)[:3]]


def installing_this(environment: bytes) -> bytes:
    """A conda environment's file, changed to install the same mixfield that the user installed.

    In the source it installs the checkout around it, and in a campaign's folder the mixfield that wrote it.
    """
    installed = distribution("mixfield")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if repository := origin.get("vcs_info"):
        source = f" @ {repository['vcs']}+{origin['url']}@{repository['commit_id']}"
    else:
        source = f" @ {origin['url']}" if origin else f"=={installed.version}"

    def requirement(line: re.Match[bytes]) -> bytes:
        return line["start"] + json.dumps(f"mixfield{(line['extras'] or b'').decode()}{source}").encode()

    checkout = rb"(?m)^( *#.*\n)*(?P<start> *- )" + CHECKOUT + rb"(?P<extras>\[.*\])?$"
    written = rb'(?m)^(?P<start> *- )"mixfield(?P<extras>\[[\w, -]*\])?(==| @ ).*"$'
    return re.sub(checkout, requirement, re.sub(written, requirement, environment))
