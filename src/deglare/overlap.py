"""Doing a few things at once. NumPy, ONNX Runtime and the codecs all release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from deglare.errors import OptionError

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def thread_count(asked: int | None) -> int:
    """By default, one for each core that this process may run on."""
    if asked is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not isinstance(asked, int) or asked < 1:
        raise OptionError(f"threads must be a whole number from 1, not {asked}")
    return asked


def shared_out(work: Callable[[Item], Answer], items: Iterable[Item], threads: int) -> Iterator[Answer]:
    """Like `map`, on up to `threads` threads. More than a few would only queue for the interpreter."""
    return overlapped(work, items, min(threads, 4) if threads > 1 else 0)


def overlapped(work: Callable[[Item], Answer], items: Iterable[Item], at_once: int) -> Iterator[Answer]:
    """Like `map`, but up to `at_once` items ahead of the consumer, so memory stays bounded."""
    if at_once < 1:
        yield from map(work, items)
        return
    pending: deque[Future[Answer]] = deque()
    with ThreadPoolExecutor(at_once) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > at_once:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
