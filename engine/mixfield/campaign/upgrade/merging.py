"""Carry a user's edits of one file over to its new version."""

import codecs
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

_STYLE = re.compile(rb"(?ms)^<style>\n(.*?)^</style>")


class MergeError(Exception):
    """The edits cannot be carried over. The message says why."""


def plain(content: bytes) -> bytes:
    """Without the line ends and the byte order mark that an editor on Windows adds, which are no edit."""
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")


def merge(original: bytes, edited: bytes, new: bytes) -> bytes:
    """A three-way merge, which needs git only if both the user and mixfield changed the file."""
    if edited in (original, new):
        return new
    if new == original:
        return edited
    if not shutil.which("git"):
        raise MergeError("you edited it, and merging needs git, which is not installed")
    with tempfile.TemporaryDirectory() as scratch:
        versions = {"edited": edited, "original": original, "new": new}
        for name, content in versions.items():
            Path(scratch, name).write_bytes(content)
        done = subprocess.run(["git", "merge-file", "--stdout", *versions], cwd=scratch, capture_output=True)
    # The exit code counts the conflicts, up to 127.
    if 0 < done.returncode < 128:
        yours = done.stdout.partition(b"<<<<<<< edited\n")[2].partition(b"=======\n")[0].splitlines()
        added = [line.strip() for line in yours if line.strip() and line not in original.splitlines()]
        where = f", at `{added[0].decode(errors='replace')}`" if added else ""
        raise MergeError(f"you edited lines that this version changes too, or lines next to them{where}")
    if done.returncode:
        raise MergeError(f"git could not merge it ({done.stderr.decode(errors='replace').strip()})")
    return done.stdout


def split_page(page: bytes) -> tuple[bytes, bytes] | None:
    """Release 1's template held its CSS. This gives the template and the CSS apart, as they are today."""
    if not (style := _STYLE.search(page)) or b'"style.css"' in style[1]:
        return None
    template = page[: style.start(1)] + b'{% include "style.css" %}\n' + page[style.end(1) :]
    return template, re.sub(rb"(?m)^  ", b"", style[1])
