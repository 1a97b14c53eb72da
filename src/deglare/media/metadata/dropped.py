"""Telling the user what an output lacks of its source."""

import logging
from pathlib import Path

Dropped = dict[str, str]
"""From what was dropped to why."""

SHOWS_GLARE = "would still show the glare"
UNTRUE = "no longer true"
CREDENTIALS = "C2PA content credentials"


def report(file: Path, dropped: Dropped) -> None:
    """One line for each reason."""
    for reason in dict.fromkeys(dropped.values()):
        names = ", ".join(what for what, why in dropped.items() if why == reason)
        logging.getLogger("deglare").warning("%s: dropped %s (%s)", file, names, reason)
