"""Runs `snakemake` and `mixfield` in forks of one process, which has imported their libraries once.

Importing takes two seconds, which is most of a small campaign's job. Each command is still a process of its
own, with its caller's folder, environment and output. The tests that kill a campaign, or install one, or
run it on Slurm, start the real commands.
"""

import gc
import json
import os
import select
import socket
import sys
from importlib import import_module

COMMANDS = {"snakemake": "snakemake.cli", "mixfield": "mixfield.cli.main"}
LIBRARIES = (
    "snakemake_executor_plugin_slurm",
    "netCDF4",
    "mixfield.workflow",
    "mixfield.campaign.steps.batch",
    "mixfield.campaign.steps.subsets",
    "mixfield.campaign.steps.timing",
    "mixfield.campaign.tables.gather",
)


def become_the_command(connection):
    """Returns in a new process, with the command's module. Its parent reports how that process ends."""
    _, streams, _, _ = socket.recv_fds(connection, 1, 3)
    request = json.load(connection.makefile())
    if child := os.fork():
        connection.sendall(str(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])).encode())
        os._exit(0)
    connection.close()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["environment"])
    sys.argv = request["arguments"]
    return sys.modules[COMMANDS[os.path.split(sys.argv[0])[1]]]


def serve(listener):
    """Ends when standard input is closed, so it never outlives the tests."""
    for module in (*COMMANDS.values(), *LIBRARIES):
        import_module(module)
    gc.freeze()
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        connection, _ = listener.accept()
        if not os.fork():
            listener.close()
            return become_the_command(connection).main()
        connection.close()
    return 0


if __name__ == "__main__":
    sys.exit(serve(socket.socket(fileno=int(sys.argv[1]))))
