"""The kinds of scene that the synthesizer draws. Each method makes a batch of surfaces."""

from dataclasses import dataclass

import torch
from torch import Tensor

from deglare.data.synthesis.dice import Dice
from deglare.data.synthesis.filters import blur, slope, unit_slope
from deglare.data.synthesis.photos import PhotoBank
from deglare.data.synthesis.shading import Surface
from deglare.data.synthesis.shapes import stack_solids

SOLIDS = 5


@dataclass(frozen=True)
class Style:
    """The make-up of a pile of objects. Those up to `raking_share` are shares of the objects or scenes."""

    glossy: float = 0.75
    metallic: float = 0.15
    white: float = 0.22
    textured: float = 0.25
    black_backdrop: float = 0.25
    white_backdrop: float = 0
    harsh_share: float = 0.35
    raking_share: float = 0
    scale: float = 1
    roughness: tuple[float, float] = (0.02, 0.25)
    sculpture: tuple[float, float] = (0.008, 0.3)
    grain: tuple[float, float] = (0.003, 0.1)


@dataclass(frozen=True)
class Scenes:
    photos: PhotoBank
    sheets: Tensor

    def still_life(self, dice: Dice) -> Surface:
        """Glossy, matte and metal objects, plain, printed or textured."""
        return self.objects(dice, Style())

    def catalogue(self, dice: Dice) -> Surface:
        """Products on a burnt-out white sweep, which is not glare."""
        return self.objects(dice, Style(textured=0.45, black_backdrop=0, white_backdrop=1, scale=0.8))

    def close_up(self, dice: Dice) -> Surface:
        """Big smooth things with a wide sheen: leather, glaze, plastic."""
        return self.objects(
            dice, Style(glossy=0.9, scale=2.5, roughness=(0.06, 0.28), sculpture=(0.004, 0.08))
        )

    def flash_on_panel(self, dice: Dice) -> Surface:
        """Painted or bare sheet metal with rivets and seams, under a lamp that burns a patch out."""
        visible, relief = stack_solids(dice, SOLIDS, scale=0.25)
        texture, trust = self.photos.sample(dice, dice.log_uniform(0.4, 1.2))
        paint = colours(dice, 1, white=0.7)[..., 0, :, :] * dice.uniform(0.4, 0.9)
        fittings = 1 - visible[:, :1]
        textured = dice.either(0.5, dice.uniform(0.1, 0.7), 0.04)
        return Surface(
            albedo=torch.lerp(paint, texture, textured) * (1 - fittings * dice.uniform(0, 0.7)),
            tilt=relief + bumps(dice) * dice.log_uniform(0.002, 0.04),
            gloss=patina(dice) ** 0.5 * dice.log_uniform(0.7, 2.5),
            roughness=dice.log_uniform(0.025, 0.13),
            trust=torch.maximum(trust, (textured < 0.3).float()),
            harsh_share=0,
            headlight=True,
        )

    def metal_parts(self, dice: Dice) -> Surface:
        """Brushed and polished parts, often on black."""
        return self.objects(
            dice, Style(glossy=0.85, metallic=0.8, white=0.05, black_backdrop=0.5, sculpture=(0.005, 0.12))
        )

    def matte_objects(self, dice: Dice) -> Surface:
        """Plaster, paper and cloth: lit ridges and white paint that are not glare."""
        style = Style(
            glossy=0.03,
            metallic=0,
            white=0.6,
            black_backdrop=0.7,
            harsh_share=0.8,
            raking_share=0.6,
            scale=1.4,
            textured=0.15,
            sculpture=(0.04, 0.45),
            grain=(0.02, 0.25),
        )
        return self.objects(dice, style)

    def wet_folds(self, dice: Dice) -> Surface:
        """Wet tissue or a heap of glossy things, lit from beside the lens."""
        feature = dice.log_uniform(30, 130)
        ridges = dice.noise(feature, smoothness=2.5, stretch=dice.log_uniform(1, 2))
        height = (ridges.square() + 0.01) ** 0.35
        tilt = (
            unit_slope(height) * dice.uniform(0.1, 0.4)
            + unit_slope(ridges) * 0.1
            + bumps(dice) * dice.log_uniform(0.025, 0.14)
        )

        green = dice.log_uniform(0.12, 0.65)
        flesh = torch.cat([torch.ones_like(green), green, green * dice.log_uniform(0.65, 1.5)], 1)
        colour = dice.either(0.7, flesh * dice.uniform(0.25, 1), colours(dice, 1, white=0)[..., 0, :, :])
        # Raising a colour to a power moves it between pale and deep, as the thickness of tissue does.
        depth = (
            1
            + dice.noise(40, smoothness=0.9) * dice.uniform(0.03, 0.25)
            + torch.tanh(ridges * 8) * dice.uniform(0, 0.4)
        )
        vessels = (
            1 - dice.noise(dice.log_uniform(15, 60), smoothness=1.5).abs() * dice.log_uniform(6, 25)
        ).relu()
        albedo = colour.clamp(0.01, 0.97) ** (depth + vessels * dice.uniform(-0.4, 1).relu()).clamp_min(0.25)
        texture, trust = self.photos.sample(dice, dice.log_uniform(0.4, 1.2), matte_weight=8)
        albedo = albedo * ((texture + 0.05) / (texture.mean((2, 3), keepdim=True) + 0.05)) ** dice.uniform(
            0, 0.3
        )
        shadow = 1 - dice.uniform(0.1, 0.85) * (1 - height / 0.6).relu()
        return Surface(
            albedo=(albedo * shadow).clamp_max(1),
            tilt=tilt,
            gloss=patina(dice) * shadow * dice.log_uniform(0.4, 1.5),
            roughness=dice.log_uniform(0.025, 0.09),
            trust=torch.ones_like(trust),
            headlight=True,
        )

    def glossy_photo(self, dice: Dice) -> Surface:
        """A photo, varnished: highlights follow its own regions and grain, or a crinkled film over it."""
        photo, trust = self._printed_photo(dice, matte_weight=1)
        tone = photo.sqrt()
        soft = blur(tone, 1.5)
        seed = soft[..., dice.size // 2, dice.size // 2, None, None]
        region = torch.sigmoid(
            (dice.uniform(0.1, 0.4) - (soft - seed).square().sum(1, keepdim=True).sqrt()) * 40
        )
        brightness = tone.mean(1, keepdim=True)

        swell = dice.log_uniform(4, 14)
        dome = slope(blur(region, swell)) * swell * dice.uniform(0, 2.5)
        waves = unit_slope(
            dice.noise(dice.log_uniform(50, 200), smoothness=3, stretch=dice.log_uniform(1, 4))
        )
        folds = unit_slope(dice.noise(dice.log_uniform(12, 50), stretch=dice.log_uniform(1, 5)).abs())
        tilt = (
            dome
            + waves * dice.log_uniform(0.04, 0.35)
            + folds * dice.either(0.25, dice.uniform(0.06, 0.3), 0)
        )
        tilt = (
            tilt
            + slope(blur(brightness, 0.7)) * dice.log_uniform(0.2, 4)
            + bumps(dice) * dice.log_uniform(0.003, 0.07)
        )

        grain = (brightness + 0.05) / (blur(brightness, 3.0) + 0.05)
        gloss = patina(dice) * dice.either(0.65, region, 1) * grain.clamp(0.3, 1.6) ** dice.uniform(0, 2.5)
        return Surface(
            albedo=photo * dice.uniform(0.45, 1),
            tilt=tilt,
            gloss=gloss * dice.log_uniform(0.3, 1.2),
            roughness=dice.log_uniform(0.02, 0.16),
            trust=trust,
            already_lit=True,
        )

    def plain_photo(self, dice: Dice) -> Surface:
        """A photo with nothing to remove: sky, snow, fur, sunlit ground."""
        photo, trust = self._printed_photo(dice, matte_weight=6)
        flat = torch.zeros_like(photo[:, :2])
        return Surface(photo, flat, flat[:, :1], torch.ones_like(trust), trust, already_lit=True)

    def document(self, dice: Dice) -> Surface:
        """A creased sheet or label on a table. Most are matte paper; some are glossy, with white print."""
        u, v = dice.turn(dice.x - dice.uniform(-0.6, 0.6), dice.y - dice.uniform(-0.6, 0.6))
        margin = torch.minimum(dice.log_uniform(0.35, 2.5) - u.abs(), dice.log_uniform(0.5, 2.5) - v.abs())
        sheet = (margin * dice.size / 2).clamp(0, 1)
        is_label = dice.chance(0.65)
        white = dice.uniform(0.6, 1) * dice.uniform(0.9, 1, 3)
        paper = torch.lerp(
            white * dice.either(0.3, 2.2, 1), colours(dice, 1, white=0)[..., 0, :, :] * 0.6, is_label
        )
        ink = torch.lerp(
            dice.uniform(0.02, 0.25) * dice.uniform(0.6, 1, 3), white * dice.log_uniform(0.5, 2.2), is_label
        )
        page = torch.lerp(paper, ink, self.markings(dice) * (margin > dice.uniform(0, 0.25)))
        table, trust = self.photos.sample(dice, dice.log_uniform(0.3, 1.2), matte_weight=6)
        creases = unit_slope(dice.noise(dice.log_uniform(30, 150), stretch=dice.log_uniform(1, 4)).abs())
        return Surface(
            albedo=torch.lerp(table * dice.log_uniform(0.1, 1), page, sheet),
            tilt=creases * dice.log_uniform(0.01, 0.25) * sheet + dice.uniform(-0.2, 0.2, 2),
            gloss=sheet * is_label * dice.chance(0.5) * patina(dice) * 0.5,
            roughness=dice.log_uniform(0.02, 0.1),
            trust=torch.maximum(trust, sheet),
        )

    def objects(self, dice: Dice, style: Style) -> Surface:
        visible, tilt = stack_solids(dice, SOLIDS, style.scale)
        layers, backdrop = SOLIDS + 1, visible[:, :1]

        def spread(per_layer: Tensor) -> Tensor:
            """count x C x layers x 1 x 1 values, or count x layers x 1 x 1, as C maps."""
            values = per_layer.reshape(dice.count, -1, layers)
            return (values @ visible.flatten(2)).view(dice.count, -1, dice.size, dice.size)

        metal = dice.chance(style.metallic, layers)
        body = colours(dice, layers, style.white)
        steel = torch.lerp(body, body.mean(1, keepdim=True), dice.uniform(0.5, 1)[..., None]) * 0.45
        body = torch.lerp(body, steel, metal[:, None])
        mottle = dice.noise(dice.log_uniform(2, 40), smoothness=0.7)
        albedo = spread(body) * (mottle * spread(dice.log_uniform(0.01, 0.25, layers))).exp()

        pattern = torch.sigmoid((dice.noise(dice.log_uniform(12, 80)) - dice.uniform(0, 1.2)) * 30)
        inked = dice.either(0.7, self.markings(dice), pattern) * spread(
            dice.chance(0.35, layers) * (1 - metal)
        )
        albedo = torch.lerp(albedo, spread(colours(dice, layers, white=0.5)), inked)
        photo, photo_trust = self.photos.sample(dice, dice.log_uniform(0.45, 1.6))
        textured = dice.chance(style.textured, layers) * (1 - metal)
        textured[:, :1] = dice.chance(0.65)
        texture_share = spread(textured)
        albedo = torch.lerp(albedo, photo, texture_share)

        depth = spread(torch.arange(layers, device=dice.device).float().expand(dice.count, -1))
        shadow = (blur(depth, dice.log_uniform(1, 7), dice.uniform(-7, 7)) - depth).clamp(0, 1)
        sweep = backdrop * dice.chance(style.white_backdrop)
        void = backdrop * dice.either(style.black_backdrop, dice.uniform(0.97, 1.02).clamp_max(1), 0)
        lit = (1 - shadow * dice.uniform(0.2, 0.95)) * (1 - sweep - void)

        sculpture = dice.noise(dice.log_uniform(15, 80), stretch=dice.log_uniform(1, 3))
        sculpture = unit_slope(dice.either(0.4, sculpture.abs(), sculpture))
        tilt = tilt + backdrop * dice.uniform(-0.3, 0.3, 2)
        tilt = tilt + sculpture * spread(dice.log_uniform(*style.sculpture, layers))
        tilt = tilt + bumps(dice) * spread(dice.log_uniform(*style.grain, layers))

        gloss = dice.chance(style.glossy, layers) * dice.log_uniform(0.2, 1.3, layers) * (1 + metal)
        gloss[:, :1] *= dice.chance(0.35)
        tint = torch.lerp(torch.ones_like(body), body / body.amax(1, keepdim=True), metal[:, None] * 0.7)
        return Surface(
            albedo=(albedo * lit).clamp_max(1),
            tilt=tilt,
            gloss=spread(gloss[:, None] * tint) * lit.square() * patina(dice),
            roughness=spread(dice.log_uniform(*style.roughness, layers)),
            trust=1 - texture_share * (1 - sweep) * (1 - photo_trust),
            glow=sweep * dice.log_uniform(1, 2.2) * (1 - shadow * dice.uniform(-0.5, 0.9).relu()),
            harsh_share=style.harsh_share,
            raking_share=style.raking_share,
        )

    def _printed_photo(self, dice: Dice, matte_weight: float) -> tuple[Tensor, Tensor]:
        photo, trust = self.photos.sample(dice, dice.log_uniform(0.65, 1.5), matte_weight, crisp=True)
        caption = self.markings(dice) * dice.chance(0.18) * (dice.y > dice.uniform(-1.5, 0.5))
        return torch.lerp(photo, dice.uniform(0.4, 1.7), caption), torch.maximum(trust, caption)

    def markings(self, dice: Dice) -> Tensor:
        chosen = dice.pick(torch.ones(len(self.sheets), device=dice.device))
        return dice.crop(self.sheets[chosen], dice.log_uniform(0.55, 1.8), dice.log_uniform(0.8, 1.5))


def colours(dice: Dice, layers: int, white: float) -> Tensor:
    """count x 3 x layers x 1 x 1 albedos: vivid, muted, gray or, with chance `white`, near white."""
    hue = dice.uniform(0.02, 1, 3 * layers).unflatten(1, (3, layers))
    hue = (hue / hue.amax(1, keepdim=True)) ** dice.log_uniform(0.5, 6, layers)[:, None]
    # Wood, skin, food and most paint are warm.
    hue = torch.lerp(hue, hue.sort(1, descending=True).values, dice.chance(0.35, layers)[:, None])
    hue = hue ** (1 - 0.93 * dice.chance(0.2, layers))[:, None]
    colour = (0.01 + hue) * dice.uniform(0.13, 0.95, layers)[:, None].square()
    near_white = hue**0.04 * dice.uniform(0.55, 1, layers)[:, None]
    return torch.lerp(colour, near_white, dice.chance(white, layers)[:, None])


def bumps(dice: Dice) -> Tensor:
    """Fine relief that breaks a highlight up: orange peel, ripples or brush marks."""
    stretch = dice.either(0.2, dice.log_uniform(4, 20), dice.log_uniform(1, 3))
    return unit_slope(dice.noise(dice.log_uniform(2, 14), stretch=stretch))


def patina(dice: Dice) -> Tensor:
    """Uneven gloss, from dust, wear and fingerprints."""
    return (dice.noise(dice.log_uniform(1, 30), smoothness=0.7) * dice.uniform(0.03, 0.4)).exp()
