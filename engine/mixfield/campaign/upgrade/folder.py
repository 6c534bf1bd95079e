"""Upgrade a folder, so that a kill at any moment loses nothing and the same command finishes the work.

The steps are: copy every file that will change to a backup folder, note what will be written, write each file
whole, and renew the record of the originals. The note tells a second run which files are already done.
"""

import json
import stat
from dataclasses import dataclass
from hashlib import sha256
from itertools import count
from pathlib import Path

from mixfield.campaign.originals import RECORD, current_originals, recorded_originals, source_folder
from mixfield.campaign.upgrade.changes import BACKUP, Change, plan_changes
from mixfield.campaign.upgrade.merging import plain
from mixfield.data.output import atomic_path
from mixfield.errors import InputError

_UNFINISHED = RECORD.with_name("unfinished-upgrade.json")


@dataclass(frozen=True)
class Upgrade:
    """The changes that a folder still needs.

    Attributes:
        record: The new record of the originals.
        done: The checksums of the files that an interrupted upgrade wrote, by their paths.
        earlier_backups: The backup folders of that upgrade.
    """

    folder: Path
    changes: list[Change]
    record: bytes
    done: dict[str, str]
    earlier_backups: list[str]

    @property
    def writes(self) -> list[Change]:
        return [change for change in self.changes if change.action != "keep"]


def plan_upgrade(folder: Path) -> Upgrade:
    """Reads the folder, and changes nothing."""
    snakefile = folder / "Snakefile"
    if not snakefile.is_file() or b"mixfield" not in snakefile.read_bytes():
        raise InputError(f"{folder} has no Snakefile of mixfield's: name a folder that `mixfield init` made")
    if folder.resolve() == source_folder() or (folder / "engine" / "mixfield").is_dir():
        raise InputError(f"{folder} is mixfield's own source: name a folder that `mixfield init` made")
    planned, backups = _unfinished(folder / _UNFINISHED)
    done = {name: digest for name, digest in planned.items() if _checksum(folder / name) == digest}
    new = current_originals()
    changes = plan_changes(folder, recorded_originals(folder), new)
    changes = [change for change in changes if change.name.as_posix() not in done]
    upgrade = Upgrade(folder, changes, new.as_record(), done, backups)
    for name in (RECORD, *(change.name for change in upgrade.writes)):
        _check_place(folder, name)
    return upgrade


def apply_upgrade(upgrade: Upgrade) -> list[Path]:
    """Make every change, those with an obstacle too. Returns the folders that hold the earlier files."""
    folder, backups = upgrade.folder, list(upgrade.earlier_backups)
    if replaced := [change.name for change in upgrade.writes if change.action != "add"]:
        numbered = (f"{BACKUP}-{number}" for number in count(1))
        backups.append(next(each for each in numbered if not (folder / each).exists()))
        for name in replaced:
            _write(folder / backups[-1] / name, (folder / name).read_bytes(), like=folder / name)
    if upgrade.writes:
        planned = {
            change.name.as_posix(): sha256(change.content).hexdigest()
            for change in upgrade.writes
            if change.content is not None
        }
        _write(
            folder / _UNFINISHED, json.dumps({"files": upgrade.done | planned, "backups": backups}).encode()
        )
    for change in upgrade.writes:
        if change.content is None:
            (folder / change.name).unlink()
        else:
            _write(folder / change.name, change.content, like=folder / change.name)
    if not (folder / RECORD).exists() or plain((folder / RECORD).read_bytes()) != upgrade.record:
        _write(folder / RECORD, upgrade.record)
    (folder / _UNFINISHED).unlink(missing_ok=True)
    return [folder / name for name in backups]


def _unfinished(path: Path) -> tuple[dict[str, str], list[str]]:
    if not path.exists():
        return {}, []
    try:
        note = json.loads(path.read_bytes())
        return dict(note["files"]), list(note["backups"])
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{path} is damaged: delete it, and run the command again") from None


def _checksum(path: Path) -> str | None:
    return sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def _check_place(folder: Path, name: Path) -> None:
    for part in (name, *name.parents[:-1]):
        path = folder / part
        if path.is_symlink():
            raise InputError(
                f"{path} is a link, and other campaigns may share what it points to. Nothing was changed: "
                "replace the link by a copy, and run the command again"
            )
        if path.exists() and path.is_dir() == (part == name):
            raise InputError(f"{path} is in the way of the file {name}. Nothing was changed: rename it")


def _write(path: Path, content: bytes, like: Path | None = None) -> None:
    """The file takes the permissions of `like`, if that exists."""
    mode = like.stat().st_mode if like and like.exists() else None
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)
    if mode is not None:
        path.chmod(stat.S_IMODE(mode))
