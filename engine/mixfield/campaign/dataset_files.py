"""Find a dataset's files: here, in a package, at a URL or in a zip archive."""

import fcntl
import importlib.util
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from mixfield.campaign.config.sources import Extract, File
from mixfield.data.names import listing
from mixfield.errors import InputError

DOWNLOADS = Path("results", "_downloads")
"""Files are named by their SHA-256. No campaign's name starts with an underscore."""


def locate(name: str, extract: Extract) -> dict[str, Path]:
    """The dataset's files that are on this machine, by the key that names each. Any other has a URL."""
    root = Path()
    if extract.package:
        found = importlib.util.find_spec(extract.package)
        if found is None or not found.submodule_search_locations:
            hint = ": pip install iris-sample-data" * (extract.package == "iris_sample_data")
            raise InputError(f"datasets.{name}.package: {extract.package} is not an installed package{hint}")
        root = Path(found.submodule_search_locations[0])
    present = {}
    for key, file in extract.files().items():
        if file.path is None:
            continue
        try:
            path = root / Path(file.path).expanduser()
            exists = path.is_file()
        except (OSError, RuntimeError) as error:
            raise InputError(f"datasets.{name}.{key}: {file.path} cannot be looked up ({error})") from None
        check_path(path, f"datasets.{name}.{key}")
        if exists:
            present[key] = path
        elif file.url is None:
            raise InputError(f"datasets.{name}.{key}: there is no file {path.absolute()}")
    return present


def check_path(path: Path, subject: str) -> None:
    if marks := re.search(r"[{}]|<\w+>", str(path)):
        raise InputError(f"{subject}: Snakemake takes {marks[0]} in a path as a variable: rename {path}")


@contextmanager
def obtained(file: File, local: Path | None) -> Iterator[Path]:
    """The file, checked, fetched and unpacked as far as it needs. `local` is where `locate` found it."""
    path = _checked(local, file.sha256) if local else _fetched(file)
    if file.member is None:
        yield path
        return
    DOWNLOADS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=DOWNLOADS) as folder:
        # Nothing of the member's folders is kept, so that none can lead out of this one.
        unpacked = Path(folder, re.sub(r"^\.*$", "member", PurePosixPath(file.member).name))
        _unpack(path, file.member, unpacked)
        yield unpacked


def _checked(path: Path, sha256: str | None) -> Path:
    if sha256 is not None:
        import pooch

        if (found := pooch.file_hash(str(path))) != sha256:
            raise InputError(
                f"{path} has the SHA-256 {found}, not {sha256}: replace the file, or mend sha256"
            )
    return path


def _fetched(file: File) -> Path:
    import pooch

    DOWNLOADS.mkdir(parents=True, exist_ok=True)
    # Two datasets may be members of one archive, and their jobs run at once.
    with (DOWNLOADS / f"{file.sha256}.lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        try:
            pooch.retrieve(file.url, f"sha256:{file.sha256}", fname=file.sha256, path=DOWNLOADS)
        except OSError as error:
            raise InputError(
                f"{file.url} could not be fetched ({error}): check the address and the network, or name a "
                "local copy with `path`"
            ) from error
        except ValueError as error:
            raise InputError(
                f"{file.url} is not the file that sha256 names, so check both: {error}"
            ) from error
    return DOWNLOADS / str(file.sha256)


def _unpack(archive: Path, member: str, to: Path) -> None:
    try:
        with zipfile.ZipFile(archive) as opened:
            members = [entry.filename for entry in opened.infolist() if not entry.is_dir()]
            if member not in members:
                raise InputError(f"{archive} has no member {member!r}: choose from {listing(members)}")
            with opened.open(member) as packed, to.open("xb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
    # RuntimeError is for a password or an unknown compression.
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{archive} cannot be unpacked ({error}): give a whole zip archive") from error
