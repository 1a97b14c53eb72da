"""Passing the library's warnings about lost metadata to the client whose file they are about."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_heard: ContextVar[list[str]] = ContextVar("heard")


def _divert(record: logging.LogRecord) -> bool:
    if (heard := _heard.get(None)) is not None:
        heard.append(record.getMessage())
    return heard is None


@contextmanager
def hearing_warnings() -> Iterator[list[str]]:
    """This thread's warnings go to the list, and not to the server's log."""
    logging.getLogger("deglare").addFilter(_divert)  # Adding it again changes nothing.
    heard: list[str] = []
    earlier = _heard.set(heard)
    try:
        yield heard
    finally:
        _heard.reset(earlier)
