"""Start programs on several ranks."""

import shutil
import subprocess
import sys
from pathlib import Path

MPIEXEC = shutil.which("mpiexec", path=Path(sys.executable).parent) or "mpiexec"
MIXFIELD = [sys.executable, "-m", "mixfield"]


def on_ranks(count, *command):
    return [*([MPIEXEC, "-n", str(count)] if count > 1 else []), *map(str, command)]


def run(count, *command, **options):
    return subprocess.run(on_ranks(count, *command), capture_output=True, text=True, timeout=120, **options)
