"""The SHA-256 of a dataset's file, which is worked out once for each state of the file."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_NOTES = Path(".snakemake", "mixfield")


def state_of(path: Path) -> tuple[int, int, int, int]:
    """Any write or rename moves a file's ctime."""
    state = path.stat()
    return state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns


def remembered(question: str, files: list[Path], answer: Callable[[], str]) -> str:
    """An answer that holds until one of the files changes."""
    states = list(map(state_of, files))
    note = _NOTES / hashlib.sha256(repr([question, states]).encode()).hexdigest()
    # A note only saves time, so one that is absent, empty or cannot be written is no fault.
    with suppress(OSError):
        if text := note.read_text():
            return text
    text = answer()
    with suppress(OSError):
        _NOTES.mkdir(parents=True, exist_ok=True)
        note.write_text(text)
    return text


def sha256_of(path: Path) -> str:
    def digest() -> str:
        with path.open("rb") as file:
            return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"

    return remembered("sha256", [path], digest)
