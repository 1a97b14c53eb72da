"""Endless training pairs, drawn on the training device and fixed by a seed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from deglare.data.layouts import DataSet
from deglare.data.masks import derive_mask
from deglare.data.pairs import Pairs
from deglare.data.synthesis.camera import BLOCK, photograph
from deglare.data.synthesis.dice import Dice
from deglare.data.synthesis.filters import blur, grow
from deglare.data.synthesis.fine_scenes import FineScenes
from deglare.data.synthesis.hard_scenes import HardScenes
from deglare.data.synthesis.markings import draw_sheets
from deglare.data.synthesis.photos import PhotoBank
from deglare.data.synthesis.recorded import PairBank
from deglare.data.synthesis.scenes import Scenes
from deglare.data.synthesis.shading import Lit, Surface, shade
from deglare.errors import OptionError

MATTE_FOLDERS = ("matte", "outdoor", "textures", "steel", "ferrite")
"""Photos in subfolders with these names are taken to hold no glare, however bright their details."""
CPU_CHUNK = 12
"""Pictures drawn at once on a CPU, few enough to stay in its cache."""


@dataclass(frozen=True)
class Kind:
    draw: Callable[[FineScenes, Dice], Surface] | Callable[[PairBank, Dice, PhotoBank], Lit]
    share: float
    gray_share: float
    recorded: bool = False
    """It draws on the pairs that were given, and is left out if there are none."""
    linear_share: float = 0.15
    """How often the camera stores nearly linear values."""


BASIC = (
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
HARD = (
    Kind(Scenes.wet_folds, share=0.06, gray_share=0.03),
    Kind(Scenes.matte_objects, share=0.05, gray_share=0.05),
    Kind(Scenes.plain_photo, share=0.12, gray_share=0.05),
    Kind(HardScenes.packet, share=0.09, gray_share=0.05),
    Kind(HardScenes.film, share=0.03, gray_share=0.05),
    Kind(HardScenes.sheen, share=0.1, gray_share=0.05),
    Kind(HardScenes.glazed_photo, share=0.1, gray_share=0.05),
    Kind(HardScenes.on_paper, share=0.04, gray_share=0.1),
    Kind(Scenes.flash_on_panel, share=0.04, gray_share=0.1),
    Kind(HardScenes.dark_metal, share=0.07, gray_share=0.9),
    Kind(HardScenes.backlit, share=0.03, gray_share=0.05),
)
RECORDED = (
    Kind(PairBank.restaged, share=0.25, gray_share=0.1, recorded=True),
    Kind(PairBank.transplanted, share=0.05, gray_share=0.05, recorded=True),
)
CAREFUL = (
    Kind(Scenes.plain_photo, share=0.5, gray_share=0.05),
    Kind(Scenes.matte_objects, share=0.25, gray_share=0.05),
    Kind(HardScenes.packet, share=0.2, gray_share=0.05),
    Kind(HardScenes.on_paper, share=0.06, gray_share=0.1),
    Kind(HardScenes.cut_out, share=0.2, gray_share=0.05),
    Kind(HardScenes.backlit, share=0.1, gray_share=0.05),
    Kind(HardScenes.dim_plastic, share=0.1, gray_share=0.1),
)
"""Mostly things to leave alone."""
FINE = (
    Kind(Scenes.plain_photo, share=0.25, gray_share=0.05),
    Kind(Scenes.matte_objects, share=0.18, gray_share=0.05, linear_share=0.3),
    Kind(HardScenes.packet, share=0.2, gray_share=0.05),
    Kind(HardScenes.on_paper, share=0.04, gray_share=0.1),
    Kind(HardScenes.cut_out, share=0.05, gray_share=0.05),
    Kind(HardScenes.glazed_photo, share=0.12, gray_share=0.05),
    Kind(FineScenes.hot_spot, share=0.25, gray_share=0.12),
    Kind(FineScenes.pale_tissue, share=0.1, gray_share=0.02),
    Kind(FineScenes.bare_metal, share=0.17, gray_share=0.85, linear_share=0.4),
    Kind(FineScenes.toys, share=0.15, gray_share=0.03, linear_share=0.85),
)
FINAL = (
    Kind(FineScenes.figurine, share=0.3, gray_share=0.05),
    Kind(FineScenes.sachet, share=0.35, gray_share=0.05),
    Kind(FineScenes.lamp_lit_tissue, share=0.3, gray_share=0.03),
)
_DULLED_METAL = (Scenes.metal_parts, HardScenes.dark_metal)
_FINE_MIX = tuple(kind for kind in BASIC + HARD if kind.draw not in _DULLED_METAL) + FINE + RECORDED
Mix = Literal["basic", "wide", "careful", "fine", "final"]
MIXES: dict[Mix, tuple[Kind, ...]] = {
    "basic": BASIC + RECORDED,
    "wide": BASIC + HARD + RECORDED,
    "careful": BASIC + HARD + CAREFUL + tuple(replace(kind, share=0.4 * kind.share) for kind in RECORDED),
    "fine": _FINE_MIX,
    "final": _FINE_MIX + FINAL,
}


class Synthesizer:
    """Draws pairs over procedural objects and the photos below `photos`, if given.

    Every mix but `basic` gives each visible highlight a core in the mask, however dim. `fine` and
    `final` also take in the edge of a sharp glint.
    """

    def __init__(
        self,
        photos: Path | None,
        size: int,
        device: torch.device,
        mix: Mix = "basic",
        pairs: Sequence[DataSet] = (),
    ) -> None:
        if size % BLOCK or not 32 <= size <= 1024:
            raise OptionError(f"the picture size must be a multiple of {BLOCK} from 32 to 1024, not {size}")
        self.recorded = PairBank.load(pairs, device) if pairs else None
        bank = PhotoBank.load(photos, MATTE_FOLDERS, device) if photos else PhotoBank.abstract(device)
        self.scenes = FineScenes(bank, draw_sheets().to(device))
        self.kinds = tuple(kind for kind in MIXES[mix] if pairs or not kind.recorded)
        self.size, self.device, self.mix = size, device, mix

    def draw(self, count: int, *seed: int) -> Pairs:
        """`count` pairs in random order. The same seed numbers give the same pairs on the same device."""
        rng = np.random.default_rng(seed)
        generator = torch.Generator(self.device).manual_seed(int(rng.integers(2**63)))
        chunk = CPU_CHUNK if self.device.type == "cpu" else count
        whole = round(sum(kind.share for kind in self.kinds), 9)
        totals = rng.multinomial(count, [kind.share / whole for kind in self.kinds]).tolist()
        parts = [
            self._draw_kind(kind, Dice(min(chunk, total - done), self.size, generator))
            for kind, total in zip(self.kinds, totals, strict=True)
            for done in range(0, total, chunk)
        ]
        return Pairs(torch.cat([part.packed for part in parts])[rng.permutation(count)])

    def light(self, kind: Kind, dice: Dice) -> Lit:
        draw: Callable[..., Any] = kind.draw
        if kind.recorded:
            restaged: Lit = draw(self.recorded, dice, self.scenes.photos)
            return restaged
        return shade(dice, draw(self.scenes, dice))

    def _draw_kind(self, kind: Kind, dice: Dice) -> Pairs:
        lit = self.light(kind, dice)
        image, diffuse = photograph(
            dice,
            lit.diffuse,
            lit.specular,
            gray_share=kind.gray_share,
            linear_share=kind.linear_share,
            developed=lit.developed,
        )
        diffuse = torch.minimum(image, diffuse)
        glare, surface = (image - diffuse).mean(1, keepdim=True), diffuse.mean(1, keepdim=True)
        # Under strong rendered glare, whatever the photo held no longer matters.
        trust = torch.where(glare > 0.1, 1, lit.trust.clamp(0, 1))
        mask = derive_mask(glare, surface)
        if self.mix != "basic":
            mask |= _dim_cores(glare, surface)
        if self.mix in ("fine", "final"):
            mask |= _glint_edges(glare)
        return Pairs.pack(image, diffuse, image - diffuse, mask=mask, mask_trust=trust, trust=trust)


def _dim_cores(glare: Tensor, surface: Tensor) -> Tensor:
    """The top of each highlight that is nowhere near white. Nothing is removed away from the mask."""
    peak = functional.interpolate(grow(functional.max_pool2d(glare, 8), 7), scale_factor=8.0, mode="bilinear")
    return glare > torch.maximum(0.75 * peak, (0.04 + 0.25 * surface).clamp_max(0.11))


def _glint_edges(glare: Tensor) -> Tensor:
    """Each sharp glint and the pixels beside it, as a person would outline it."""
    sharp = (glare - blur(glare, 2.6) > 0.15).float()
    across, down = (functional.max_pool2d(sharp, (1 + 2 * y, 3 - 2 * y), 1, (y, 1 - y)) for y in (0, 1))
    return across + down > 0
