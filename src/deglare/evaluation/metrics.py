"""Scores for removal and for detection."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from deglare.media.picture import Planes

PSNR_CAP = 60.0
SSIM_SIGMA, SSIM_RADIUS = 1.5, 5


def mse(result: Planes, truth: Planes) -> float:
    return float(np.mean(np.square(result - truth), dtype=np.float64))


def psnr(error: float) -> float:
    """From a mean squared error. Capped, so that one untouched clean picture cannot make a mean infinite."""
    return -10 * math.log10(max(error, 10 ** (-PSNR_CAP / 10)))


def ssim(result: Planes, truth: Planes) -> float:
    """Wang et al. 2004, with an 11 x 11 Gaussian window, averaged over the channels."""
    return float(np.mean([_plane_ssim(*planes) for planes in zip(result, truth, strict=True)]))


def _plane_ssim(result: Planes, truth: Planes) -> float:
    def mean(plane: NDArray[np.float64]) -> NDArray[np.float64]:
        blurred: NDArray[np.float64] = ndimage.gaussian_filter(plane, SSIM_SIGMA, radius=SSIM_RADIUS)
        fits = min(plane.shape) > 2 * SSIM_RADIUS
        return blurred[SSIM_RADIUS:-SSIM_RADIUS, SSIM_RADIUS:-SSIM_RADIUS] if fits else blurred

    x, y = result.astype(np.float64), truth.astype(np.float64)
    mean_x, mean_y = mean(x), mean(y)
    product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
    above = (2 * product + 0.01**2) * (2 * (mean(x * y) - product) + 0.03**2)
    return float(np.mean(above / ((squares + 0.01**2) * (mean(x * x + y * y) - squares + 0.03**2))))


@dataclass(frozen=True)
class Confusion:
    """Counts of pixels, or of spots. A score with nothing to count is None."""

    true_positives: int = 0
    false_positives: int = 0
    false_negatives: int = 0
    true_negatives: int = 0

    @classmethod
    def of(cls, found: NDArray[np.bool_], truth: NDArray[np.bool_]) -> Self:
        return cls(
            *(
                int(np.count_nonzero(part))
                for part in (found & truth, found & ~truth, ~found & truth, ~found & ~truth)
            )
        )

    def __add__(self, other: Self) -> Self:
        return type(self)(
            *(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    @property
    def errors(self) -> int:
        return self.false_positives + self.false_negatives

    @property
    def accuracy(self) -> float:
        """Karacan's Eq. 13."""
        return 1 - self.errors / sum(vars(self).values())

    @property
    def recall_percent(self) -> float | None:
        positives = self.true_positives + self.false_negatives
        return 100 * self.true_positives / positives if positives else None

    @property
    def false_alarm_percent(self) -> float | None:
        negatives = self.false_positives + self.true_negatives
        return 100 * self.false_positives / negatives if negatives else None

    @property
    def ber(self) -> float | None:
        """Karacan's Eq. 14, times 100, with its misprinted second term as FN / (FN + TP)."""
        if self.recall_percent is None or self.false_alarm_percent is None:
            return None
        return (self.false_alarm_percent + 100 - self.recall_percent) / 2

    @property
    def f1(self) -> float | None:
        total = 2 * self.true_positives + self.errors
        return 2 * self.true_positives / total if total else None
