"""Stands for `snakemake` or `mixfield` on the PATH, and has server.py run the command."""

import json
import os
import socket
import sys

request = {"arguments": sys.argv, "folder": os.getcwd(), "environment": dict(os.environ)}  # noqa: PTH109
with socket.socket(socket.AF_UNIX) as server:
    server.connect(os.path.split(sys.argv[0])[0] + "/socket")
    socket.send_fds(server, [b"."], [0, 1, 2])
    server.sendall(json.dumps(request).encode())
    server.shutdown(socket.SHUT_WR)
    sys.exit(int(server.recv(8)))
