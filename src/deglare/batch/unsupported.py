"""Counting the pictures that a folder search passes over, so that none is left out in silence."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from deglare.files import UNSUPPORTED_SUFFIXES


def count_unsupported(inputs: Iterable[Path]) -> Counter[str]:
    """The number of files of each format, below those inputs that are folders."""
    found: dict[str, str] = {}
    for path in inputs:
        for folder, below, names in os.walk(os.path.abspath(path)):
            below[:] = [name for name in below if not name.startswith(".")]
            for name in names:
                format_name = UNSUPPORTED_SUFFIXES.get(os.path.splitext(name)[1].lower())
                if format_name and not name.startswith("."):
                    found[os.path.join(folder, name)] = format_name
    return Counter(found.values())
