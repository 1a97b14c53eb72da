"""Every scene, and how often it is drawn."""

from collections.abc import Callable
from dataclasses import dataclass

from deglare.data.synthesis.photos import PhotoBank
from deglare.data.synthesis.recorded import PairBank
from deglare.data.synthesis.sampler import Sampler
from deglare.data.synthesis.scenes import metal, objects, photographs, prints, tissue
from deglare.data.synthesis.scenes.materials import Stock
from deglare.data.synthesis.shading import Lit, Surface


@dataclass(frozen=True)
class Scene:
    draw: Callable[[Stock, Sampler], Surface] | Callable[[PairBank, Sampler, PhotoBank], Lit]
    share: float
    """Relative to the other scenes'."""
    gray_share: float = 0.06
    linear_share: float = 0.15
    """How often the camera stores nearly linear values."""
    recorded: bool = False
    """It draws on the pairs that were given, and is left out if there are none."""


SCENES = (
    Scene(objects.still_life, 8),
    Scene(objects.catalogue, 1.5, gray_share=0.15),
    Scene(objects.close_up, 5),
    Scene(objects.sheen, 6),
    Scene(objects.on_paper, 2),
    Scene(objects.cut_out, 1),
    Scene(objects.toys, 9, linear_share=0.85),
    Scene(objects.matte_objects, 7.5, linear_share=0.3),
    Scene(objects.figurine, 9),
    Scene(metal.flash_on_panel, 2, gray_share=0.15),
    Scene(metal.bare_metal, 7, gray_share=0.85, linear_share=0.4),
    Scene(metal.scratched_steel, 6, gray_share=1),
    Scene(tissue.wet_folds, 4),
    Scene(tissue.pale_tissue, 6),
    Scene(tissue.lamp_lit_tissue, 3),
    Scene(prints.document, 4.5, gray_share=0.15),
    Scene(prints.lamp_lit_page, 12, gray_share=0.4),
    Scene(prints.packet, 3),
    Scene(prints.sachet, 3),
    Scene(prints.flash_on_print, 11),
    Scene(photographs.plain_photo, 6),
    Scene(photographs.backlit, 3),
    Scene(photographs.glossy_photo, 6),
    Scene(photographs.glazed_photo, 5),
    Scene(photographs.film, 1.5),
    Scene(photographs.hot_spot, 6, gray_share=0.12),
    Scene(PairBank.restaged, 24, gray_share=0.1, recorded=True),
    Scene(PairBank.transplanted, 3, recorded=True),
)
