"""Scenes for the last stages: burnt-out cores, the marks and texture around them, and the look of metal."""

from dataclasses import dataclass, replace

import torch

from deglare.data.synthesis.dice import Dice
from deglare.data.synthesis.filters import blur, unit_slope
from deglare.data.synthesis.hard_scenes import HardScenes
from deglare.data.synthesis.scenes import Style, bumps, colours, patina
from deglare.data.synthesis.shading import Surface


@dataclass(frozen=True)
class FineScenes(HardScenes):
    def hot_spot(self, dice: Dice) -> Surface:
        """A flash on something flat and smooth, whose print, grain and scratches show through the rim."""
        photo, trust = self.photos.sample(dice, dice.log_uniform(0.5, 1.6), matte_weight=4, crisp=True)
        paint = colours(dice, 1, white=0.2)[..., 0, :, :]
        stained = paint * (photo.mean(1, keepdim=True) + 0.05) / (photo.mean((1, 2, 3), keepdim=True) + 0.05)
        albedo = dice.either(0.6, photo, torch.lerp(paint, stained, dice.uniform(0.1, 1)).clamp_max(1))
        marks = self._scratches(dice)
        return Surface(
            albedo=albedo * dice.uniform(0.35, 0.9) * marks,
            tilt=unit_slope(dice.noise(250, smoothness=3)) * dice.log_uniform(0.005, 0.1)
            + bumps(dice) * dice.log_uniform(0.0005, 0.01),
            gloss=dice.log_uniform(0.5, 2.5) * marks ** dice.uniform(0, 1.5),
            roughness=dice.log_uniform(0.012, 0.07),
            trust=trust,
            already_lit=True,
            headlight=True,
        )

    def pale_tissue(self, dice: Dice) -> Surface:
        """Tissue close to the lamp: pale, and burnt out in whole patches."""
        surface = self.wet_folds(dice)
        return replace(
            surface,
            albedo=surface.albedo ** dice.uniform(0.4, 1),
            tilt=surface.tilt * dice.uniform(0.5, 1.3),
            gloss=surface.gloss * dice.log_uniform(1, 4),
        )

    def bare_metal(self, dice: Dice) -> Surface:
        """Scratched metal. Its threads and edges are seen by reflection alone, so a trace of that stays."""
        surface, marks = self.dark_metal(dice), self._scratches(dice)
        return replace(
            surface,
            albedo=surface.albedo * marks * dice.log_uniform(1, 3),
            gloss=surface.gloss * marks,
            kept=dice.log_uniform(0.02, 0.15),
        )

    def toys(self, dice: Dice) -> Surface:
        """Vivid plastic on black, with highlights that are far from white."""
        style = Style(glossy=1, metallic=0, white=0.03, black_backdrop=0.9, scale=1.5, roughness=(0.04, 0.22))
        surface, dimness = self.objects(dice, style), dice.log_uniform(0.3, 1.3)
        gloss = surface.gloss * dimness * dice.log_uniform(0.12, 0.6)
        return replace(surface, albedo=surface.albedo * dimness, gloss=gloss)

    def figurine(self, dice: Dice) -> Surface:
        """Painted plaster on black. Its pale parts and lit slopes are not glare."""
        style = Style(
            glossy=0,
            metallic=0,
            white=0.6,
            textured=0.25,
            black_backdrop=1,
            harsh_share=0.8,
            raking_share=0.5,
            scale=1.8,
            sculpture=(0.08, 0.4),
            grain=(0.01, 0.2),
        )
        surface = self.objects(dice, style)
        patches = dice.noise(dice.log_uniform(25, 120)) - dice.uniform(-0.5, 1)
        painted = torch.sigmoid(patches * dice.log_uniform(3, 30)) * dice.chance(0.8)
        paint = colours(dice, 1, white=0)[..., 0, :, :]
        albedo = surface.albedo * (1 + (paint - 1) * painted) * dice.log_uniform(0.3, 0.9)
        return replace(surface, albedo=albedo)

    def sachet(self, dice: Dice) -> Surface:
        """Dim glossy foil with hairline lettering, which is paler than the sheen that crosses it."""
        surface = self.packet(dice)
        ground = colours(dice, 1, white=0)[..., 0, :, :] * dice.uniform(0.15, 0.6)
        thin = (blur(self.markings(dice), dice.uniform(0.5, 1.3)) - dice.uniform(0, 0.45)).relu()
        # A whole page is easy to tell from glare, and a lone word is not.
        words = (dice.noise(dice.log_uniform(30, 120), smoothness=3) - dice.uniform(-0.5, 0.7)) * 15
        ink = thin / (thin.amax((2, 3), keepdim=True) + 0.05) * words.clamp(0, 1)
        pale = torch.lerp(ground, dice.uniform(0.7, 1, 3), dice.log_uniform(0.15, 0.7))
        return replace(
            surface,
            albedo=torch.lerp(ground, pale, ink),
            gloss=patina(dice) * dice.log_uniform(0.03, 0.5),
            roughness=dice.log_uniform(0.04, 0.16),
            trust=torch.ones_like(ink),
        )

    def lamp_lit_tissue(self, dice: Dice) -> Surface:
        """Tissue that is brightest where it is nearest the lamp. Only the glints on that are glare."""
        surface = self.wet_folds(dice)
        nearness = (dice.noise(dice.log_uniform(40, 150), smoothness=3) * dice.uniform(0.3, 0.8)).exp()
        nearness = nearness / nearness.amax((2, 3), keepdim=True)
        albedo = surface.albedo ** dice.uniform(0.4, 1)
        albedo = albedo / albedo.amax((1, 2, 3), keepdim=True) * nearness * dice.uniform(0.8, 1.6)
        return replace(surface, albedo=albedo, roughness=dice.log_uniform(0.02, 0.05))

    def _scratches(self, dice: Dice) -> torch.Tensor:
        """A factor that is 1 but for thin dark lines or stamped letters."""
        field = dice.noise(dice.log_uniform(40, 160), smoothness=3, stretch=dice.log_uniform(1, 6))
        steepness = torch.hypot(*torch.gradient(field, dim=(2, 3))) + 1e-6
        lines = (dice.uniform(0.8, 2) - field.abs() / steepness).clamp(0, 1)
        lines = lines * (dice.noise(50) * 4 + 1).clamp(0, 1)
        depth = dice.either(0.6, dice.uniform(0.25, 0.85), 0)
        return 1 - dice.either(0.7, lines, self.markings(dice)) * depth
