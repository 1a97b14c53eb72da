"""Scenes for what a network gets wrong after the basic ones: soft sheen, film, pale print, sky and lamps."""

from dataclasses import dataclass, replace

import torch

from deglare.data.synthesis.dice import Dice
from deglare.data.synthesis.filters import blur, slope, unit_slope
from deglare.data.synthesis.scenes import Scenes, Style, bumps, colours, patina
from deglare.data.synthesis.shading import Surface
from deglare.data.synthesis.shapes import stack_solids


@dataclass(frozen=True)
class HardScenes(Scenes):
    def packet(self, dice: Dice) -> Surface:
        """Creased, often glossy wrapping whose thin print is only somewhat paler than its ground."""
        ground = colours(dice, 1, white=0.05)[..., 0, :, :] * dice.uniform(0.2, 0.8)
        pale = torch.lerp(ground, dice.uniform(0.75, 1, 3), dice.log_uniform(0.12, 1))
        albedo = torch.lerp(ground, pale, self.markings(dice) ** dice.log_uniform(0.7, 2.5))
        visible, tilt = stack_solids(dice, 1, scale=2.5)
        table, trust = self.photos.sample(dice, dice.log_uniform(0.4, 1.2), matte_weight=6)
        sheet = 1 - visible[:, :1]
        creases = unit_slope(dice.noise(dice.log_uniform(25, 120), stretch=dice.log_uniform(1, 4)).abs())
        return Surface(
            albedo=torch.lerp(table * dice.log_uniform(0.01, 0.8), albedo, sheet),
            tilt=tilt * dice.uniform(0, 0.7) + creases * dice.log_uniform(0.02, 0.25) * sheet,
            gloss=sheet * dice.chance(0.65) * patina(dice) * dice.log_uniform(0.08, 0.7),
            roughness=dice.log_uniform(0.025, 0.12),
            trust=torch.maximum(trust, sheet),
        )

    def film(self, dice: Dice) -> Surface:
        """Crinkled clear film over a photo."""
        photo, trust = self.photos.sample(dice, dice.log_uniform(0.35, 1), matte_weight=2)
        stretch = dice.log_uniform(1.5, 7)
        folds = sum(
            unit_slope(dice.noise(dice.log_uniform(low, 3 * low), stretch=stretch).abs())
            * dice.uniform(0.2, 1)
            for low in (10, 30)
        )
        haze = dice.uniform(0, 0.3)
        return Surface(
            albedo=torch.lerp(
                blur(photo, dice.log_uniform(0.3, 2)), photo.mean((1, 2, 3), keepdim=True), haze
            )
            * 0.7,
            tilt=bumps(dice) * 0.02 + folds * dice.uniform(0.08, 0.25),
            gloss=dice.log_uniform(0.3, 1.2),
            roughness=dice.log_uniform(0.02, 0.07),
            trust=trust,
            already_lit=True,
        )

    def sheen(self, dice: Dice) -> Surface:
        """Glaze, leather or varnished wood, where one soft lamp sparkles in the grain."""
        surface = self.objects(
            dice, Style(glossy=0.95, textured=0.5, scale=2.2, roughness=(0.05, 0.16), sculpture=(0.003, 0.04))
        )
        tone = (surface.albedo.mean(1, keepdim=True) + 0.01).sqrt()
        grain = (tone / blur(tone, 2.5)).clamp(0.4, 1.6) ** dice.uniform(0, 3)
        sparkle = (
            dice.noise(dice.log_uniform(1, 4), stretch=dice.log_uniform(1, 3)) * dice.uniform(0, 0.6)
        ).exp()
        return replace(
            surface,
            tilt=surface.tilt * 0.7 + slope(tone) * dice.uniform(0, 0.6),
            gloss=surface.gloss * grain * sparkle * dice.log_uniform(0.35, 1.2),
            harsh_share=0.1,
        )

    def glazed_photo(self, dice: Dice) -> Surface:
        """One wide, grainy sheen on a photo of a texture, as on stoneware, fabric or a varnished painting."""
        photo, trust = self.photos.sample(dice, dice.log_uniform(0.6, 1.6), matte_weight=5, crisp=True)
        photo = torch.lerp(photo, blur(photo, 12.0), dice.uniform(0, 0.7))
        tone = (photo.mean(1, keepdim=True) + 0.01).sqrt()
        grain = (tone / blur(tone, 2.5)).clamp(0.4, 1.6) ** dice.uniform(0, 3)
        sparkle = (dice.noise(dice.log_uniform(0.8, 3)) * dice.uniform(0, 0.5)).exp()
        curve = unit_slope(dice.noise(250, smoothness=3, stretch=dice.log_uniform(1, 3)))
        return Surface(
            albedo=photo * dice.uniform(0.4, 0.9),
            tilt=curve * dice.uniform(0.02, 0.15) + bumps(dice) * dice.log_uniform(0.003, 0.04),
            gloss=grain * sparkle * dice.log_uniform(0.3, 1),
            roughness=dice.log_uniform(0.04, 0.11),
            trust=trust,
            already_lit=True,
        )

    def on_paper(self, dice: Dice) -> Surface:
        """Glossy things on a pale ground that is not quite blank, which must not be filled from them."""
        surface = self.objects(dice, Style(white=0.1, black_backdrop=0, white_backdrop=1, scale=0.8))
        texture, _ = self.photos.sample(dice, dice.log_uniform(0.5, 1.5), matte_weight=10)
        ground = (1 - (1 - texture) * dice.log_uniform(0.03, 0.5)) * dice.log_uniform(0.45, 0.9)
        return replace(surface, glow=surface.glow * ground)

    def dark_metal(self, dice: Dice) -> Surface:
        """Dark scratched and stamped metal on black, as an inspection camera sees it."""
        surface = self.objects(
            dice,
            Style(
                glossy=0.9,
                metallic=0.9,
                white=0.1,
                black_backdrop=0.8,
                scale=1.2,
                sculpture=(0.003, 0.04),
                grain=(0.003, 0.04),
            ),
        )
        marks = 1 - self.markings(dice) * dice.either(0.4, dice.uniform(0.3, 0.8), 0)
        return replace(
            surface, albedo=surface.albedo * marks * dice.log_uniform(0.15, 1), gloss=surface.gloss * marks
        )

    def dim_plastic(self, dice: Dice) -> Surface:
        """Vivid glossy things in the dark, whose highlights are far from white."""
        style = Style(
            glossy=1, metallic=0, white=0.03, black_backdrop=0.9, harsh_share=0.6, roughness=(0.04, 0.2)
        )
        surface, dimness = self.objects(dice, style), dice.log_uniform(0.02, 0.5)
        return replace(surface, albedo=surface.albedo * dimness, gloss=surface.gloss * dimness * 0.6)

    def cut_out(self, dice: Dice) -> Surface:
        """Dark products on a bright tinted page with watermarks, as shops show them."""
        surface = self.objects(
            dice, Style(white=0, textured=0.4, black_backdrop=0, white_backdrop=1, scale=0.8)
        )
        pattern = torch.maximum(self.markings(dice), (dice.noise(dice.log_uniform(3, 12)) - 1).clamp(0, 1))
        page = dice.uniform(0.65, 1, 3) * (1 - pattern * dice.uniform(0, 0.45)) * dice.log_uniform(0.6, 1)
        return replace(surface, albedo=surface.albedo * dice.log_uniform(0.08, 1), glow=surface.glow * page)

    def backlit(self, dice: Dice) -> Surface:
        """Burnt-out sky, windows and lamp shades behind a photo: white that is light, not glare."""
        photo, trust = self.photos.sample(dice, dice.log_uniform(0.65, 1.5), matte_weight=10, crisp=True)
        tone = blur(photo.mean(1, keepdim=True).sqrt(), dice.log_uniform(0.5, 2))
        tone = tone + dice.noise(120, smoothness=3) * 0.15
        level = tone.flatten(1).quantile(0.75, dim=1).view(-1, 1, 1, 1)
        visible, _ = stack_solids(dice, 2, scale=0.6)
        light = dice.either(0.6, torch.sigmoid((tone - level) * 60), 1 - visible[:, :1])
        sky = dice.log_uniform(0.7, 2.5) * dice.uniform(0.8, 1, 3)
        flat = torch.zeros_like(photo[:, :2])
        albedo = torch.lerp(photo * dice.log_uniform(0.2, 1), sky, light)
        return Surface(albedo, flat, flat[:, :1], torch.ones_like(trust), trust, already_lit=True)
