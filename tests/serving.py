"""A real `deglare serve` process on loopback."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Server:
    url: str
    pid: int
    temporary: Path


@contextmanager
def serving(temporary, *options):
    arguments = [
        sys.executable,
        "-m",
        "deglare",
        "serve",
        "--port",
        "0",
        "--device",
        "cpu",
        *map(str, options),
    ]
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())
            yield Server(address[0], process.pid, temporary)
        finally:
            process.terminate()
        assert "Traceback" not in process.stderr.read()
