"""Texture under wide glare, where a network leaves a smooth patch.

The picture's own detail is put back, as far as the surface around is that rough. Where the glare has drowned
it, detail is borrowed from around.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from deglare.inference.grids import cells
from deglare.inference.levels import Level
from deglare.inference.tiling import Window
from deglare.media.picture import Planes

BLOCK, HALF = 16, 8
COVERED = 0.03
"""The least glare that can have smoothed a pixel."""
COVERED_OF_16 = (6.5, 11)
"""How much of a block it must cover. A glint has no room for texture, and its shape must not come back."""
BURNT = (0.85, 0.98)
"""As a pixel's weakest colour rises through this range, the sensor loses its texture."""
DROWNED = (0.15, 0.35)
"""The same, for the strength of the glare."""
DISTANCES = np.geomspace(16, 400, 20)
DONORS = 5
LIKE_COLOUR = 0.12
AT_ONCE = 128
"""Blocks: few enough to stay in the cache, and for BLAS not to start threads of its own."""

Places = NDArray[np.intp]

_Y, _X = np.mgrid[:BLOCK, :BLOCK].reshape(2, -1) + 0.5
_POWERS = [_X**across * _Y**down for across in range(3) for down in range(3 - across)]
SHADING = np.linalg.qr(np.column_stack(_POWERS))[0].astype(np.float32)
"""The quadratics, which hold a block's shading and the shape of a wide highlight."""
_MIDDLE, _CORNERS = (np.abs(wave(_X * np.pi / BLOCK) * wave(_Y * np.pi / BLOCK)) for wave in (np.sin, np.cos))
FEATHER = (_MIDDLE / (_MIDDLE + _CORNERS)).astype(np.float32)
"""Sums to 1 with itself moved half a block diagonally."""


def restore_texture(glare: Planes, image: Planes, level: Level, window: Window) -> None:
    """Change `glare` in place. It and `image` cover `window`, whose corner is on the grid of blocks."""
    covered = glare[len(image) // 2, 2::4, 2::4] > COVERED
    if min(image.shape[1:]) < BLOCK + HALF or not covered.any():
        return
    changes = []
    for shift in (0, HALF):
        seen, taken = (_blocks(planes[:, shift:, shift:]) for planes in (image, glare))
        counts = cells(np.add, covered[shift // 4 :, shift // 4 :], BLOCK // 4, np.float32)
        shares = _ramp(counts[: seen.shape[1], : seen.shape[2]], *COVERED_OF_16)
        places = np.argwhere(shares)
        for first in range(0, len(places), AT_ONCE):
            rows, columns = places[first : first + AT_ONCE].T
            blocks = Blocks(
                window[0].start + shift + rows * BLOCK,
                window[1].start + shift + columns * BLOCK,
                *(view[:, rows, columns].reshape(len(image), len(rows), -1) for view in (seen, taken)),
            )
            detail = blocks.missing(level) * (shares[rows, columns, None] * FEATHER)
            changes.append((seen, taken, np.s_[:, rows, columns], detail))
    # The two lattices overlap, so neither may see the other's work.
    for seen, taken, where, detail in changes:
        smoother = taken[where] - detail.reshape(len(image), -1, BLOCK, BLOCK)
        taken[where] = np.minimum(np.maximum(smoother, 0), seen[where])


@dataclass(frozen=True)
class Blocks:
    """Their corners in the level, and their pixels as C x N x BLOCK²."""

    tops: Places
    lefts: Places
    seen: Planes
    taken: Planes

    def missing(self, level: Level) -> Planes:
        """The detail to add to the result."""
        middle = len(self.seen) // 2
        taken, own = self.taken[middle], _detail(self.seen[middle])
        borrowed = self._borrow(level)
        wanted, strength = _size(borrowed[middle]), _size(own)
        held = _size(own - _detail(taken))
        burnt = _ramp(self.seen.min(0), *BURNT)
        # The edge of a clipped core would come back as a ring.
        legible = 1 - _ramp(burnt.mean(1, keepdims=True), 0, 0.3)
        # A few dark pixels in an even block are a scratch or print. Sparkle is bright, or everywhere.
        skew = (own * own * own).mean(1, keepdims=True) / strength**3
        # The bars of a reflected window look the same, so a mark comes back faintly at most.
        faint = 0.2 * (self.seen[middle] - taken).mean(1, keepdims=True)
        marked = _ramp(-skew, 0.2, 0.8) * np.minimum(strength, faint)
        gain = legible * ((np.maximum(wanted, marked) - held) / strength).clip(0, 1.5)
        lacking = np.sqrt((1 - np.square((held + gain * strength) / wanted)).clip(0))
        drowned = np.maximum(burnt, _ramp(taken, *DROWNED))
        return np.asarray((gain * own + borrowed * (lacking * drowned)) * _ramp(taken, 0, COVERED))

    def _borrow(self, level: Level) -> Planes:
        """For each block, the detail of one nearby that has the colour of its result, or else zeros."""
        # Turns that follow from a block's place scramble the donors, so no scratch is copied whole.
        turn = (self.tops * 12.9898 + self.lefts * 78.233)[:, None] + np.arange(len(DISTANCES)) * 2.4
        tops, lefts = (
            (start[:, None] + DISTANCES * way(turn)).astype(int).clip(0, side - BLOCK)
            for start, way, side in zip((self.tops, self.lefts), (np.sin, np.cos), level.size, strict=True)
        )
        centres = level.encoding.display(level.pixels[tops + HALF, lefts + HALF])
        fits = np.abs(centres - (self.seen - self.taken).mean(2, keepdims=True)).max(0) < LIKE_COLOUR
        nearest = np.argsort(~fits, axis=1, kind="stable")[:, :DONORS]
        tops, lefts, fits = (np.take_along_axis(each, nearest, 1) for each in (tops, lefts, fits))
        squares = sliding_window_view(level.pixels, (BLOCK, BLOCK, level.pixels.shape[2]))[:, :, 0]
        donors = squares[tops.T, lefts.T].reshape(DONORS, len(tops), BLOCK**2, -1)
        sizes = _size(_detail(donors[..., len(centres) // 2].astype(np.float32)))[..., 0].T
        # The second calmest shows the surface's own texture. The busiest show edges, marks and other glints.
        calm = np.argsort(np.where(fits, sizes, np.inf), axis=1)[:, 1]
        chosen = level.encoding.display(donors[calm, np.arange(len(calm))])
        return np.asarray(_detail(chosen) * (fits.sum(1, keepdims=True) >= 3))


def _blocks(planes: Planes) -> Planes:
    """A view as C x rows x columns x BLOCK x BLOCK."""
    rows, columns = (side // BLOCK for side in planes.shape[1:])
    whole = planes[:, : rows * BLOCK, : columns * BLOCK]
    return whole.reshape(-1, rows, BLOCK, columns, BLOCK).swapaxes(2, 3)


def _detail(blocks: Planes) -> Planes:
    return blocks - blocks @ SHADING @ SHADING.T


def _size(detail: Planes) -> Planes:
    return np.asarray(
        np.sqrt(np.einsum("...i,...i", detail, detail) / BLOCK**2)[..., None] + np.float32(1e-5)
    )


def _ramp(values: Planes, start: float, end: float) -> Planes:
    return ((values - start) / (end - start)).clip(0, 1)
