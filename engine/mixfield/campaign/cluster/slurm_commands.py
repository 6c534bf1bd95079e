"""Run one of Slurm's commands, unaffected by what the user's shell has set for it."""

import os
import subprocess

UNLISTED = "no longer listed"
"""The state of a job that squeue does not know."""

_SECONDS = 60
# Defaults for a query would hide jobs, and the variables of an enclosing job would reach the new one.
_LEFT_OUT = ("SQUEUE_", "SCANCEL_", "SINFO_", "SLURM_")
_KEPT = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")


def ask(*command: str, script: str = "") -> subprocess.CompletedProcess[str]:
    """A command that Slurm does not answer in time has failed, like any other."""
    environment = {
        key: text for key, text in os.environ.items() if key in _KEPT or not key.startswith(_LEFT_OUT)
    }
    try:
        return subprocess.run(
            command,
            input=script,
            env=environment,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(
            command, 1, "", f"{command[0]} gave no answer in {_SECONDS} seconds"
        )
