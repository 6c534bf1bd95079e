"""Decide what an upgrade does to each file of a folder. Nothing here writes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from hashlib import md5
from pathlib import Path

from mixfield.campaign.originals import Originals, installing_this
from mixfield.campaign.upgrade.merging import MergeError, merge, plain, split_page
from mixfield.campaign.upgrade.own_scripts import own_scripts, still_imported

BACKUP = "before-upgrade"
"""How the name of each backup folder starts."""

_NO_SOFTWARE = md5(usedforsecurity=False).hexdigest().encode()
_PAGE, _CSS = Path("reports", "page.html"), Path("reports", "style.css")


@dataclass(frozen=True)
class Change:
    """What happens to one file.

    Attributes:
        action: add, replace, merge, remove or keep.
        content: The file's new content, for the first three.
        note: What the user should know about it.
        obstacle: Why this change needs the user's consent, if it does.
    """

    name: Path
    action: str
    content: bytes | None = None
    note: str = ""
    obstacle: str = ""


def plan_changes(folder: Path, old: Originals, new: Originals) -> list[Change]:
    """In an order that leaves a folder that runs after each step: additions first, and removals last."""
    originals = {name: plain(content) for name, content in old.files.items()}
    paths = {name: folder / name for name in sorted({*old.files, *new.files})}
    present = {name: path.read_bytes() for name, path in paths.items() if path.is_file()}
    edited = {name: plain(content) for name, content in present.items()}
    _separate_css(originals, edited)
    changes = []
    for name in paths:
        wanted = plain(new.files[name]) if name in new.files else None
        change = _change(folder, name, originals.get(name), edited.get(name), wanted)
        if change and (change := _against_disk(change, present.get(name))):
            changes.append(change)
    order = ("add", "replace", "merge", "remove", "keep")
    return sorted(_sparing_imported(folder, changes, present), key=lambda each: order.index(each.action))


def _separate_css(originals: dict[Path, bytes], edited: dict[Path, bytes]) -> None:
    """Release 1's CSS was part of the page. It moves to its own file, with the user's edits of it."""
    before, yours = (split_page(files.get(_PAGE, b"")) for files in (originals, edited))
    if not before or not yours:
        return
    # A style.css of the user's own has no original, and so is an obstacle.
    if _CSS not in edited:
        originals[_CSS], edited[_CSS] = before[1], yours[1]
    originals[_PAGE], edited[_PAGE] = before[0], yours[0]


def _change(
    folder: Path, name: Path, original: bytes | None, edited: bytes | None, new: bytes | None
) -> Change | None:
    """Each content is None where that version has no such file."""
    if edited is None:
        if original is None:
            return Change(name, "add", new)
        return None if new in (None, original) else Change(name, "keep", note="you deleted it")
    if edited != new and (reason := _reason_to_keep(folder, name, original, edited)):
        return None if new == original else Change(name, "keep", note=reason)
    if new is None:
        fate = "its code has moved into the package" if name.suffix == ".py" else "it is no longer used"
        return Change(name, "remove", obstacle=f"you edited it, and {fate}" * (edited != original))
    if original is None:
        obstacle = "it is your own file, and this version has a file of the same name"
        return Change(name, "replace", new, obstacle=obstacle)
    if name.parts[0] == "envs":
        return _environment_change(folder, name, original, edited, new)
    return _merged(name, original, edited, new)


def _reason_to_keep(folder: Path, name: Path, original: bytes | None, edited: bytes) -> str:
    """A released key keeps its meaning, so settings never need an upgrade. Changing them could rerun jobs."""
    if name.suffix != ".yaml" or not (name.parts[0] == "config" or name == Path("cluster", "site.yaml")):
        return ""
    if edited != original:
        return "it holds your settings"
    campaign = re.search(rb"(?m)^name: *([\w-]+)", edited)
    return (
        "its campaign has results"
        if campaign and (folder / "results" / campaign[1].decode()).exists()
        else ""
    )


def _merged(name: Path, original: bytes, edited: bytes, new: bytes) -> Change:
    try:
        content = merge(original, edited, new)
    except MergeError as error:
        return Change(name, "replace", new, obstacle=str(error))
    if len(re.findall(rb"(?m)^onstart:", content)) > 1 and content != edited:
        obstacle = "you added an `onstart`, this version has one too, and Snakemake runs only the last"
        return Change(name, "replace", new, obstacle=obstacle)
    if content == new:
        return Change(name, "replace", new)
    return Change(name, "merge", content, note="your edits are kept")


def _environment_change(folder: Path, name: Path, original: bytes, edited: bytes, new: bytes) -> Change:
    """The line that installs mixfield differs between installations, and that is no edit."""
    change = _merged(name, installing_this(original), installing_this(edited), new)
    if installing_this(edited) != edited:
        note = "; ".join(filter(None, [change.note, "it now installs the mixfield that you are running"]))
        change = replace(change, note=note)
    if _has_run_with_conda(folder):
        obstacle = (
            "this campaign has run with conda, and Snakemake repeats every job whose environment changes. "
            "To keep the finished jobs, from now on run snakemake with "
            "`--rerun-triggers mtime params input code`"
        )
        change = replace(change, obstacle="; ".join(filter(None, [change.obstacle, obstacle])))
    return change


def _has_run_with_conda(folder: Path) -> bool:
    """Under --conda-prefix, only Snakemake's records of the jobs show it, by the hash of their software."""
    records = (path for path in folder.glob(".snakemake/metadata/**/*") if path.is_file())
    hashes = (re.search(rb'"software_stack_hash": "(\w+)"', path.read_bytes()) for path in records)
    return any(folder.glob(".snakemake/conda/*.yaml")) or any(
        each and each[1] != _NO_SOFTWARE for each in hashes
    )


def _against_disk(change: Change, present: bytes | None) -> Change | None:
    """None if the file is as it should be. A file that is rewritten keeps its kind of line end."""
    if change.content is None:
        return change
    if present is None:
        return replace(change, action="add")
    if change.content == plain(present):
        return None
    return replace(change, content=change.content.replace(b"\n", b"\r\n")) if b"\r\n" in present else change


def _sparing_imported(folder: Path, changes: list[Change], present: dict[Path, bytes]) -> Iterator[Change]:
    """A report module stays in the folder for as long as one of the user's scripts imports it."""
    modules = {
        each.name: present[each.name]
        for each in changes
        if each.action == "remove" and each.name.suffix == ".py"
    }
    names = [Path("Snakefile"), *own_scripts(folder, ("results", BACKUP))] if modules else []
    scripts = {name: (folder / name).read_bytes() for name in names if name not in modules}
    scripts |= {each.name: each.content for each in changes if each.content and each.name in scripts}
    needed = still_imported(modules, scripts)
    for each in changes:
        if each.name in needed:
            # An edit of the module still stops reaching the report, so its obstacle stands.
            yield replace(each, action="keep", note=f"{needed[each.name]} needs it")
        else:
            yield each
