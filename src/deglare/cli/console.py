"""Messages and progress. Both go to stderr, which leaves stdout for data."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress


def printable(text: str) -> str:
    """A file's name may hold line breaks, terminal escapes or bytes that are not UTF-8."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)


def say(message: str) -> None:
    # In one write, so that lines from two threads do not mix.
    sys.stderr.write(printable(message) + "\n")


class _Sayer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def saying_warnings() -> Iterator[None]:
    """Print each of the library's warnings as one plain line."""
    logger, handler = logging.getLogger("deglare"), _Sayer(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def progress_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    return Progress(
        *columns,
        console=Console(stderr=True, soft_wrap=True),
        disable=not sys.stderr.isatty(),
        transient=True,
        redirect_stdout=False,
    )
