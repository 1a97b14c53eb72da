"""Refusing to hang in a forked process. A fork copies a library's thread pool, but none of its threads."""

import os
from dataclasses import dataclass

from deglare.errors import DeglareError


class ForkError(DeglareError, RuntimeError):
    """A library cannot work in this process, because it was forked from one that had used the library."""


@dataclass
class ForkGuard:
    """One for each library with a thread pool, kept in a module's globals so that a fork inherits it."""

    library: str
    _first_user: int | None = None

    def check(self) -> None:
        """Call before anything that may start the library's threads or wait for them."""
        if self._first_user is None:
            self._first_user = os.getpid()
        elif self._first_user != os.getpid():
            raise ForkError(
                f"{self.library} was used before this process was forked, and would hang in it; "
                'start workers with multiprocessing.get_context("spawn")'
            )
