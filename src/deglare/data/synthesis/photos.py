"""Real photos as backdrops and textures, each with a map of where it may hold glare of its own."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from deglare.data.labels import Photo
from deglare.data.photo_files import read_square
from deglare.data.synthesis.filters import grow
from deglare.data.synthesis.sampler import Sampler

SIDE = 320
MAX_PHOTOS = 5000  # 2 GB


@dataclass(frozen=True)
class PhotoBank:
    pixels: Tensor
    """N x 4 x SIDE x SIDE, uint8: sRGB, then a loss weight that is low where the photo may hold glare."""
    matte: Tensor
    """N, float: 1 for a photo that is free of glare throughout."""

    @classmethod
    def load(cls, photos: Sequence[Photo], device: torch.device) -> Self:
        chosen = photos[:: -(-len(photos) // MAX_PHOTOS)]
        paths, matte = [photo.path for photo in chosen], [photo.glare_free for photo in chosen]
        pixels = torch.full((len(paths), 4, SIDE, SIDE), 255, dtype=torch.uint8)
        for photo, path, is_matte in zip(pixels, paths, matte, strict=True):
            photo[:3] = torch.from_numpy(read_square(path, SIDE)).permute(2, 0, 1)
            if not is_matte:
                photo[3] = _loss_weight(photo[:3])
        return cls(pixels.to(device), torch.tensor(matte, device=device).float())

    @classmethod
    def abstract(cls, device: torch.device) -> Self:
        """Patchworks of colour, for when there are no photos."""
        rng = Sampler(32, SIDE, torch.Generator(device).manual_seed(0))
        colour = rng.uniform(0.1, 0.9, 3)
        for feature in (120, 60, 30):
            patch = torch.sigmoid((rng.noise(feature) - 0.5) * rng.log_uniform(3, 40))
            colour = torch.lerp(colour, rng.uniform(0.05, 0.95, 3), patch)
        colour = (colour * (1 + 0.1 * rng.noise(30, smoothness=0.7))).clamp(0, 1)
        pixels = torch.cat([colour, torch.ones_like(colour[:, :1])], 1) * 255
        return cls(pixels.byte(), torch.ones(rng.count, device=device))

    def fingerprint(self) -> str:
        """Tells one set of photos from another, without naming any file."""
        checksum = zlib.crc32(self.pixels[:, :3, ::32, ::32].cpu().numpy().tobytes())
        return f"{len(self.pixels)}:{checksum:08x}"

    def sample(
        self, rng: Sampler, step: Tensor, matte_weight: float = 1, *, crisp: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Random crops in linear light, and their loss weights in 0..1."""
        chosen = rng.pick(1 + (matte_weight - 1) * self.matte)
        crops = (rng.crop(self.pixels[chosen].float(), step, crisp=crisp) / 255).clamp(0, 1)
        return crops[:, :3] ** 2.2, crops[:, 3:]


def _loss_weight(photo: Tensor) -> Tensor:
    """Low where the darkest channel stands above its surroundings: a highlight, or something just like one.

    At full weight in the loss, these spots would teach a network to keep real glare and remove only rendered
    glare. At no weight, it would never learn to keep white rims and straps, so wider ones count for more.
    """
    whiteness = functional.max_pool2d(photo.amin(0)[None, None].float() / 255, 4)
    loss_weight = torch.ones_like(whiteness)
    for width, weight in ((7, 0.4), (3, 0.08)):
        surroundings = grow(-grow(-whiteness, width), width)
        loss_weight[(whiteness - surroundings > 0.14) & (whiteness > 0.35)] = weight
    return functional.interpolate(loss_weight, size=SIDE, mode="bilinear")[0, 0] * 255
