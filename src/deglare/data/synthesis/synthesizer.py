"""Endless training pairs, drawn on the training device and fixed by a seed."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from deglare.data.masks import derive_mask
from deglare.data.pairs import Pairs
from deglare.data.synthesis.camera import BLOCK, photograph
from deglare.data.synthesis.dice import Dice
from deglare.data.synthesis.markings import draw_sheets
from deglare.data.synthesis.photos import PhotoBank
from deglare.data.synthesis.scenes import Scenes
from deglare.data.synthesis.shading import Surface, shade
from deglare.errors import OptionError

MATTE_FOLDERS = ("matte", "outdoor", "textures", "steel", "ferrite")
"""Photos in subfolders with these names are taken to hold no glare, however bright their details."""
CPU_CHUNK = 12
"""Pictures drawn at once on a CPU, few enough to stay in its cache."""


@dataclass(frozen=True)
class Kind:
    draw: Callable[[Scenes, Dice], Surface]
    share: float
    gray_share: float


KINDS = (
    Kind(Scenes.still_life, share=0.16, gray_share=0.05),
    Kind(Scenes.catalogue, share=0.045, gray_share=0.15),
    Kind(Scenes.close_up, share=0.09, gray_share=0.08),
    Kind(Scenes.flash_on_panel, share=0.04, gray_share=0.15),
    Kind(Scenes.metal_parts, share=0.07, gray_share=0.75),
    Kind(Scenes.matte_objects, share=0.125, gray_share=0.1),
    Kind(Scenes.wet_folds, share=0.08, gray_share=0.03),
    Kind(Scenes.glossy_photo, share=0.16, gray_share=0.08),
    Kind(Scenes.plain_photo, share=0.16, gray_share=0.08),
    Kind(Scenes.document, share=0.07, gray_share=0.15),
)


class Synthesizer:
    """Draws pairs over procedural objects and the photos below `photos`, if given."""

    def __init__(self, photos: Path | None, size: int, device: torch.device) -> None:
        if size % BLOCK or not 32 <= size <= 1024:
            raise OptionError(f"the picture size must be a multiple of {BLOCK} from 32 to 1024, not {size}")
        bank = PhotoBank.load(photos, MATTE_FOLDERS, device) if photos else PhotoBank.abstract(device)
        self.scenes = Scenes(bank, draw_sheets().to(device))
        self.size, self.device = size, device

    def draw(self, count: int, *seed: int) -> Pairs:
        """`count` pairs in random order. The same seed numbers give the same pairs on the same device."""
        rng = np.random.default_rng(seed)
        generator = torch.Generator(self.device).manual_seed(int(rng.integers(2**63)))
        chunk = CPU_CHUNK if self.device.type == "cpu" else count
        parts = [
            self._draw_kind(kind, Dice(min(chunk, total - done), self.size, generator))
            for kind, total in zip(
                KINDS, rng.multinomial(count, [k.share for k in KINDS]).tolist(), strict=True
            )
            for done in range(0, total, chunk)
        ]
        return Pairs(torch.cat([part.packed for part in parts])[rng.permutation(count)])

    def _draw_kind(self, kind: Kind, dice: Dice) -> Pairs:
        surface = kind.draw(self.scenes, dice)
        image, diffuse = photograph(
            dice, *shade(dice, surface), gray_share=kind.gray_share, developed=surface.already_lit
        )
        diffuse = torch.minimum(image, diffuse)
        glare = (image - diffuse).mean(1, keepdim=True)
        # Under strong rendered glare, whatever the photo held no longer matters.
        trust = torch.where(glare > 0.1, 1, surface.trust.clamp(0, 1))
        mask = derive_mask(glare, diffuse.mean(1, keepdim=True))
        return Pairs.pack(image, diffuse, image - diffuse, mask=mask, mask_trust=trust, trust=trust)
