"""Tables of labelled bright spots."""

import csv
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from deglare.errors import DataError


class Spot(NamedTuple):
    x: int
    y: int
    height: int
    """Above its surroundings, in 8-bit levels."""
    is_glare: bool


def read_spots(table: Path, key: str) -> dict[str, list[Spot]]:
    """The spots of each picture, by its name in the column `key`."""
    spots = defaultdict(list)
    with table.open(encoding="utf-8-sig", errors="replace", newline="") as lines:
        rows = csv.DictReader(lines, restval="", skipinitialspace=True)
        try:
            rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
            # Spreadsheets save an empty row as its commas.
            for row in (row for row in rows if any(row.values())):
                x, y, height = (int(row[column]) for column in ("x", "y", "height"))
                is_glare = {"0": False, "1": True}[row["glare"].strip()]
                spots[row[key].strip()].append(Spot(x, y, height, is_glare))
        except (KeyError, ValueError, csv.Error) as error:
            raise DataError(
                f"{table}: line {rows.line_num} is not UTF-8 with commas between {key}, x, y, height "
                "and glare (0 or 1), under a header of those names"
            ) from error
    return dict(spots)
