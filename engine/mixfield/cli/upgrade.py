"""`mixfield upgrade`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from mixfield.cli.messages import tell, warn
from mixfield.cli.options import flag
from mixfield.cli.ranks import is_root
from mixfield.errors import InputError


def upgrade(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder that `mixfield init` made.")
    ] = Path(),
    dry_run: Annotated[bool, flag("--dry-run", None, "List the changes, and make none.")] = False,
    force: Annotated[
        bool, flag("--force", None, "Go ahead even where an edit cannot be kept. The backup then holds it.")
    ] = False,
) -> None:
    """Bring a campaign's folder to this version's files, and keep your edits.

    \b
    Examples:
      mixfield upgrade study --dry-run
      mixfield upgrade study
    """
    from mixfield.campaign.upgrade.folder import apply_upgrade, plan_upgrade

    if not is_root():
        return
    planned = plan_upgrade(folder)
    obstacles = [f"{folder / each.name}: {each.obstacle}" for each in planned.changes if each.obstacle]
    refused = bool(obstacles) and not force
    if dry_run or not refused:
        for change in planned.changes:
            tell(f"{change.action:8}{folder / change.name}" + f" ({change.note})" * bool(change.note))
    if refused:
        lines = "".join(f"\n  {obstacle}" for obstacle in obstacles)
        raise InputError(
            f"nothing was changed, and the folder runs as before. These files need your decision:{lines}\n"
            f"To upgrade all the same, run `mixfield upgrade {shlex.quote(str(folder))} --force`. "
            "It first copies your versions to a backup folder"
        )
    for obstacle in obstacles:
        warn(obstacle)
    if dry_run:
        tell("this was a dry run, so nothing was changed" if planned.writes else f"{folder} is up to date")
        return
    backups = apply_upgrade(planned)
    tell(f"upgraded {folder}" if planned.writes or backups else f"{folder} is up to date")
    if backups:
        tell(f"the files as they were before are in {' and '.join(map(str, backups))}")
