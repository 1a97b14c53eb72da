"""Doing a few things at once. NumPy, ONNX Runtime and the codecs all release the interpreter's lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")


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
