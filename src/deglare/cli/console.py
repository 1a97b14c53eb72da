"""Messages and progress. Both go to stderr, which leaves stdout for data."""

import re
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress


def printable(text: str) -> str:
    """A file's name may hold line breaks, terminal escapes or bytes that are not UTF-8."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def progress_bar(*, shown: bool = True) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    return Progress(
        *columns,
        console=Console(stderr=True, soft_wrap=True),
        disable=not (shown and sys.stderr.isatty()),
        transient=True,
        redirect_stdout=False,
    )
