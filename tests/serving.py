"""A real `deglare serve` process on loopback."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from email import message_from_bytes
from pathlib import Path


@dataclass
class Server:
    url: str
    pid: int
    temporary: Path


def parts_of(reply):
    """The files of a reply that is a form, by name."""
    message = message_from_bytes(
        f"Content-Type: {reply.headers['Content-Type']}\r\n\r\n".encode() + reply.content
    )
    return {part.get_filename(): part.get_payload(decode=True) for part in message.get_payload()}


@contextmanager
def serving(temporary, *options, port=0, **variables):
    arguments = [
        sys.executable,
        "-m",
        "deglare",
        "serve",
        "--port",
        str(port),
        "--device",
        "cpu",
        *map(str, options),
    ]
    environment = os.environ | {"TMPDIR": str(temporary)} | variables
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())
            yield Server(address[0], process.pid, temporary)
        finally:
            process.terminate()
        assert "Traceback" not in process.stderr.read()
