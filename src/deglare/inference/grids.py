"""Filters over the last two axes. Importing SciPy for them would take longer than a picture does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from deglare.media.picture import Planes

Grid = NDArray[Any]


def padded(grid: Grid, rows: tuple[int, int], columns: tuple[int, int]) -> Grid:
    """With its edges repeated. `np.pad` takes several times as long on the many small windows."""
    if not any((*rows, *columns)):
        return grid
    height, width = grid.shape[-2:]
    wide = np.empty((*grid.shape[:-2], height + sum(rows), width + sum(columns)), grid.dtype)
    inner = wide[..., rows[0] : rows[0] + height, :]
    inner[..., columns[0] : columns[0] + width] = grid
    inner[..., : columns[0]], inner[..., columns[0] + width :] = grid[..., :1], grid[..., -1:]
    wide[..., : rows[0], :], wide[..., rows[0] + height :, :] = inner[..., :1, :], inner[..., -1:, :]
    return wide


def _combine(how: np.ufunc, parts: list[Grid], dtype: Any = None) -> Grid:
    total = parts[0].astype(dtype or parts[0].dtype)
    for part in parts[1:]:
        how(total, part, out=total)
    return total


def around(how: np.ufunc, grid: Grid, reach: int) -> Grid:
    """The sum, maximum or minimum of each square that reaches so far each way."""
    height, width = grid.shape[-2:]
    wide, offsets = padded(grid, (reach, reach), (reach, reach)), range(2 * reach + 1)
    rows = _combine(how, [wide[..., offset : offset + height, :] for offset in offsets])
    return _combine(how, [rows[..., offset : offset + width] for offset in offsets])


def box_mean(planes: Planes, side: int) -> Planes:
    return around(np.add, planes / np.float32(side * side), side // 2)


def cells(how: np.ufunc, grid: Grid, side: int, dtype: Any = None) -> Grid:
    """The sum, maximum or minimum of each cell of `side` x `side`."""
    whole = padded(grid, (0, -grid.shape[-2] % side), (0, -grid.shape[-1] % side))
    # Rows go first, in the array's own memory order, which leaves little for the slow strided pass.
    rows = _combine(how, [whole[..., offset::side, :] for offset in range(side)], dtype)
    joined = np.ascontiguousarray(rows[..., ::side])
    for offset in range(1, side):
        how(joined, rows[..., offset::side], out=joined)
    return joined


def enlarged(planes: Planes, times: int) -> Planes:
    """Bilinear, with pixel centres aligned."""
    offsets = [np.float32((number + 0.5) / times - 0.5) for number in range(times)]
    planes = padded(planes, (1, 1), (1, 1))
    for axis in (2, 1):
        size = list(planes.shape)
        size[axis] = (size[axis] - 2) * times
        large = np.empty(size, np.float32)
        lines, parts = planes.swapaxes(0, axis), large.swapaxes(0, axis)
        steps = lines[1:] - lines[:-1]
        for number, offset in enumerate(offsets):
            np.add(lines[1:-1], (steps[1:] if offset > 0 else steps[:-1]) * offset, out=parts[number::times])
        planes = large
    return planes


def connected(allowed: NDArray[np.bool_], seeds: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The patches of `allowed` (H x W) that hold a seed, spread a whole row or column at a time."""
    runs = []
    for lines in (allowed, allowed.T):
        starts = lines & ~np.pad(lines[:, :-1], ((0, 0), (1, 0)))
        runs.append(starts.cumsum(dtype=np.int32).reshape(lines.shape))
    numbers = (runs[0][allowed], runs[1].T[allowed])
    reached = seeds[allowed]
    # Each turn follows one more bend. Real patches have few, and a maze must not take for ever.
    for turn in range(24):
        along, count = numbers[turn % 2], np.count_nonzero(reached)
        hit = np.zeros(along.max(initial=0) + 1, bool)
        hit[along[reached]] = True
        reached = hit[along]
        if turn and np.count_nonzero(reached) == count:
            break
    patches = np.zeros_like(allowed)
    patches[allowed] = reached
    return patches
