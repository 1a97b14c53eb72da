"""The diffuse part of a fixed camera's shots under a moving light: a robust Lambertian fit at each pixel."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from deglare.data.shots.truth import TO_LIGHT, Light, Shot
from deglare.errors import DataError
from deglare.files import is_hidden

FEWEST_SHOTS = 8
PROBES = 48
"""The lamps are measured on a grid of about this many pixels each way."""
DARKEST_PROBE, BACKDROP_SHARE = 0.2, 0.35
"""Shares of the light from the view's bright parts."""
BACKDROP_LIGHT = 0.09
"""Linear. No backdrop is brighter, however bright the subject."""
PIXELS_AT_ONCE = 4096


@dataclass(frozen=True)
class StackFit:
    directions: Light
    """N x 3, towards each shot's lamp."""
    power: Light
    """N x C x 3: each lamp's strength in each colour, and its fall-off along x and y."""
    normals: Light
    """H x W x 3."""
    albedo: Light
    """H x W x C."""
    backdrop: NDArray[np.bool_]
    """H x W: wide areas that no lamp makes bright. They are so often shaded that light looks like glare."""

    @classmethod
    def of(cls, shots: Shot, directions: Light | None) -> Self:
        """`shots` is N x H x W x C. Without `directions`, they are estimated from the shading."""
        count, height, width, channels = shots.shape
        places = _places(height, width)
        grid = np.s_[:: 1 + height // PROBES, :: 1 + width // PROBES]
        probes, where = TO_LIGHT[shots[:, *grid]].reshape(count, -1, channels), places[grid].reshape(-1, 3)
        # A dark backdrop shows the subject's shadow and the camera's noise more than the lamp.
        level = np.median(probes.mean(2), 0)
        bright = float(np.quantile(level, 0.9))
        lit = level >= DARKEST_PROBE * bright
        probes, where = probes[:, lit], where[lit]
        power = np.zeros((count, channels, 3), np.float32)
        if directions is None:
            directions = _guess_directions(probes.mean(2))
        typical = np.median(probes, 0) + 1e-4
        power[..., 0] = np.quantile(probes / typical, 0.3, axis=1) / directions[:, 2:].clip(0.2) + 1e-3
        for _ in range(3):
            normals, albedo = _fit_pixels(probes, directions, _lighting(power, where))
            power = _fit_power(
                probes, _shading(normals, directions.T, 0.15).T[..., None] * albedo, where, directions
            )

        flat, where = shots.reshape(count, -1, channels), places.reshape(-1, 3)
        runs = (slice(start, start + PIXELS_AT_ONCE) for start in range(0, height * width, PIXELS_AT_ONCE))
        fits = [_fit_pixels(TO_LIGHT[flat[:, run]], directions, _lighting(power, where[run])) for run in runs]
        normals, albedo = (
            np.concatenate(parts).reshape(height, width, -1) for parts in zip(*fits, strict=True)
        )
        dark = TO_LIGHT[shots.max(0)].mean(2) < min(BACKDROP_SHARE * bright, BACKDROP_LIGHT)
        return cls(directions, power, normals, albedo, ndimage.median_filter(dark, 5))

    def diffuse(self, number: int) -> Light:
        """The most that a pixel of this shot can show without glare."""
        lighting = _lighting(self.power[number], _places(*self.albedo.shape[:2]))
        # Under grazing light a rough surface is far brighter than Lambert says, and that is not glare.
        shading = _shading(self.normals, self.directions[number, :, None], 0.6)
        return np.where(self.backdrop[..., None], 1, shading * self.albedo * lighting)


def read_directions(folder: Path, shots: list[Path]) -> Light | None:
    """From the RTI `.lp` file in `folder`, if there is one: a count, then lines of name, x, y and z."""
    named = (path for path in folder.iterdir() if path.suffix.lower() == ".lp" and not is_hidden(path))
    path = min(filter(Path.is_file, named), default=None)
    if path is None:
        return None
    rows = [line.rsplit(None, 3) for line in path.read_text("utf-8-sig", "replace").strip().splitlines()[1:]]
    try:
        # RTI programs write whole paths, and shots are often converted afterwards.
        listed = {
            Path(name.strip(' \t"').replace("\\", "/")).stem.lower(): [float(x), float(y), float(z)]
            for name, x, y, z in filter(None, rows)
        }
        directions = np.array([listed[shot.stem.lower()] for shot in shots], np.float32)
    except ValueError as error:
        raise DataError(f"{path}: after the count, each line must be a file name and x, y and z") from error
    except KeyError as error:
        raise DataError(f"{path}: has no direction for {error}") from error
    lengths = np.linalg.norm(directions, axis=1, keepdims=True)
    if not (np.isfinite(lengths) & (lengths > 0)).all():
        raise DataError(f"{path}: has a direction that is zero or not a number")
    return np.asarray(directions / lengths)


def _places(height: int, width: int) -> Light:
    """H x W x 3: 1, x and y."""
    y, x = np.meshgrid(
        *(np.linspace(-1, 1, side, dtype=np.float32) for side in (height, width)), indexing="ij"
    )
    return np.dstack([np.ones_like(x), x, y])


def _shading(normals: Light, directions: Light, least: float) -> Light:
    return np.asarray(np.maximum(normals @ directions, least * np.abs(normals[..., 2:])))


def _lighting(power: Light, places: Light) -> Light:
    return np.asarray(np.maximum(places @ power.swapaxes(-1, -2), 0.6 * power[..., None, :, 0] + 1e-6))


def _guess_directions(brightness: Light) -> Light:
    """Up to a linear change, which the normals absorb: the two main ways in which shots differ in shading."""
    relative = brightness / (np.median(brightness, 0) + 1e-4)
    relative = (relative / (np.median(relative, 1, keepdims=True) + 1e-4)).clip(0.4, 1.4)
    # Shading brightens one slope as it darkens another. Glare only brightens, so it must not lead.
    ways = np.linalg.svd(relative.clip(max=1.1) - relative.clip(max=1.1).mean(0), full_matrices=False)[0][
        :, :2
    ]
    return np.column_stack([ways * 0.5 * len(ways) ** 0.5, np.ones(len(ways))]).astype(np.float32)


def _trust(seen: Light, fitted: Light) -> Light:
    """Low for a sample far above its fit, which is glare, and for one far below, which is shadow."""
    off = (seen - fitted) / (fitted + 0.004)
    return np.asarray(1 / (1 + np.square(np.where(off > 0, off * 9, off * 2.5)) ** 2 / 4))


def _solve(weights: Light, basis: Light, values: Light, ridge: tuple[float, float, float]) -> Light:
    """For each row of `weights` and `values` (M x N), the weighted least-squares fit of `basis` (N x 3)."""
    gram = (weights @ (basis[:, :, None] * basis[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
    gram += np.diag(ridge) * weights.sum(1)[:, None, None] + 1e-12 * np.eye(3, dtype=np.float32)
    return np.asarray(np.linalg.solve(gram, ((weights * values) @ basis)[..., None])[..., 0], np.float32)


def _fit_pixels(seen: Light, directions: Light, lighting: Light) -> tuple[Light, Light]:
    """Normals (P x 3) and albedo (P x C), from N x P x C samples and the lamps' strength at each."""
    reflected = seen / lighting
    gray = reflected.mean(2).T
    facing = directions[:, 2].clip(0.2)
    fitted = np.quantile(gray / facing, 0.45, axis=1, keepdims=True).astype(np.float32) * facing
    # Dim shots are mostly noise, and a clipped sample is only a lower bound.
    usable = (lighting.mean(2).T * facing).clip(max=np.median(lighting)) * (1.001 - (seen.min(2).T > 0.97))
    for _ in range(4):
        weights = (_trust(gray, fitted) * usable).astype(np.float32)
        normals = _solve(weights, directions, gray, (0.003, 0.003, 1e-6))
        fitted = (normals @ directions.T).clip(0)
    share = (weights * fitted).T[..., None]
    return normals, (share * reflected).sum(0) / ((share * fitted.T[..., None]).sum(0) + 1e-12)


def _fit_power(seen: Light, shaded: Light, places: Light, directions: Light) -> Light:
    """Each lamp's power, from N x P x C samples and what a lamp of power 1 would give."""
    count, _, channels = seen.shape
    seen, shaded = (layer.swapaxes(1, 2).reshape(count * channels, -1) for layer in (seen, shaded))
    ratio = (seen + 1e-5) / (shaded + 1e-5)
    # A low lamp leaves much of the view in shadow, and a high one may put much of it under sheen.
    ranks = np.interp(directions[:, 2], (0.3, 0.85), (0.75, 0.25)).repeat(channels) * (ratio.shape[1] - 1)
    fitted = np.take_along_axis(np.sort(ratio), ranks.astype(int)[:, None], 1)
    least = 0.9 * fitted[:, 0]
    for _ in range(4):
        weights = _trust(seen, fitted * shaded) * (shaded + 1e-6) ** 0.5
        power = _solve(weights, places, ratio, (1e-6, 0.05, 0.05))
        # Cast shadows must not drag a lamp's power down to their own level.
        power[:, 0] = np.maximum(power[:, 0], least)
        fitted = (power @ places.T).clip(0)
    return power.reshape(count, channels, 3)
