"""An environment in which `snakemake` and `mixfield` start at once. See server.py."""

import atexit
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent


@cache
def _folder_of_commands():
    folder = Path(tempfile.mkdtemp())
    for name in ("snakemake", "mixfield"):
        (folder / name).write_text(f"#!{sys.executable} -IS\n" + (HERE / "client.py").read_text())
        (folder / name).chmod(0o700)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder / "socket"))
        listener.listen()
        command = [sys.executable, "-P", HERE / "server.py", str(listener.fileno())]
        server = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])
    atexit.register(shutil.rmtree, folder)
    atexit.register(server.communicate)
    return folder


def environment():
    folders = [_folder_of_commands(), Path(sys.executable).parent, os.environ["PATH"]]
    return os.environ | {"PATH": os.pathsep.join(map(str, folders))}
