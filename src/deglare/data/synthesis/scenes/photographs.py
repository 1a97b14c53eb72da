"""Real photos, as they are or under a rendered gloss."""

import torch

from deglare.data.synthesis.filters import blur, slope, unit_slope
from deglare.data.synthesis.sampler import Sampler
from deglare.data.synthesis.scenes.materials import Stock, bumps, colours, patina, printed_photo, scratches
from deglare.data.synthesis.shading import Surface
from deglare.data.synthesis.shapes import stack_solids


def plain_photo(stock: Stock, rng: Sampler) -> Surface:
    """A photo with nothing to remove: sky, snow, fur, sunlit ground."""
    photo, loss_weight = printed_photo(stock, rng, matte_weight=6)
    flat = torch.zeros_like(photo[:, :2])
    return Surface(photo, flat, flat[:, :1], torch.ones_like(loss_weight), loss_weight, already_lit=True)


def backlit(stock: Stock, rng: Sampler) -> Surface:
    """Burnt-out sky, windows and lamp shades behind a photo: white that is light, not glare."""
    photo, loss_weight = stock.photos.sample(rng, rng.log_uniform(0.65, 1.5), matte_weight=10, crisp=True)
    tone = blur(photo.mean(1, keepdim=True).sqrt(), rng.log_uniform(0.5, 2))
    tone = tone + rng.noise(120, smoothness=3) * 0.15
    level = tone.flatten(1).quantile(0.75, dim=1).view(-1, 1, 1, 1)
    visible, _ = stack_solids(rng, 2, scale=0.6)
    light = rng.either(0.6, torch.sigmoid((tone - level) * 60), 1 - visible[:, :1])
    sky = rng.log_uniform(0.7, 2.5) * rng.uniform(0.8, 1, 3)
    flat = torch.zeros_like(photo[:, :2])
    albedo = torch.lerp(photo * rng.log_uniform(0.2, 1), sky, light)
    return Surface(albedo, flat, flat[:, :1], torch.ones_like(loss_weight), loss_weight, already_lit=True)


def glossy_photo(stock: Stock, rng: Sampler) -> Surface:
    """A photo, varnished: highlights follow its own regions and grain, or a crinkled film over it."""
    photo, loss_weight = printed_photo(stock, rng, matte_weight=1)
    tone = photo.sqrt()
    soft = blur(tone, 1.5)
    seed = soft[..., rng.size // 2, rng.size // 2, None, None]
    region = torch.sigmoid((rng.uniform(0.1, 0.4) - (soft - seed).square().sum(1, keepdim=True).sqrt()) * 40)
    brightness = tone.mean(1, keepdim=True)

    swell = rng.log_uniform(4, 14)
    dome = slope(blur(region, swell)) * swell * rng.uniform(0, 2.5)
    waves = unit_slope(rng.noise(rng.log_uniform(50, 200), smoothness=3, stretch=rng.log_uniform(1, 4)))
    folds = unit_slope(rng.noise(rng.log_uniform(12, 50), stretch=rng.log_uniform(1, 5)).abs())
    tilt = dome + waves * rng.log_uniform(0.04, 0.35) + folds * rng.either(0.25, rng.uniform(0.06, 0.3), 0)
    tilt = (
        tilt
        + slope(blur(brightness, 0.7)) * rng.log_uniform(0.2, 4)
        + bumps(rng) * rng.log_uniform(0.003, 0.07)
    )

    grain = (brightness + 0.05) / (blur(brightness, 3.0) + 0.05)
    gloss = patina(rng) * rng.either(0.65, region, 1) * grain.clamp(0.3, 1.6) ** rng.uniform(0, 2.5)
    return Surface(
        albedo=photo * rng.uniform(0.45, 1),
        tilt=tilt,
        gloss=gloss * rng.log_uniform(0.3, 1.2),
        roughness=rng.log_uniform(0.02, 0.16),
        loss_weight=loss_weight,
        already_lit=True,
    )


def glazed_photo(stock: Stock, rng: Sampler) -> Surface:
    """One wide, grainy sheen on a photo of a texture, as on stoneware, fabric or a varnished painting."""
    photo, loss_weight = stock.photos.sample(rng, rng.log_uniform(0.6, 1.6), matte_weight=5, crisp=True)
    photo = torch.lerp(photo, blur(photo, 12.0), rng.uniform(0, 0.7))
    tone = (photo.mean(1, keepdim=True) + 0.01).sqrt()
    grain = (tone / blur(tone, 2.5)).clamp(0.4, 1.6) ** rng.uniform(0, 3)
    sparkle = (rng.noise(rng.log_uniform(0.8, 3)) * rng.uniform(0, 0.5)).exp()
    curve = unit_slope(rng.noise(250, smoothness=3, stretch=rng.log_uniform(1, 3)))
    return Surface(
        albedo=photo * rng.uniform(0.4, 0.9),
        tilt=curve * rng.uniform(0.02, 0.15) + bumps(rng) * rng.log_uniform(0.003, 0.04),
        gloss=grain * sparkle * rng.log_uniform(0.3, 1),
        roughness=rng.log_uniform(0.04, 0.11),
        loss_weight=loss_weight,
        already_lit=True,
    )


def film(stock: Stock, rng: Sampler) -> Surface:
    """Crinkled clear film over a photo."""
    photo, loss_weight = stock.photos.sample(rng, rng.log_uniform(0.35, 1), matte_weight=2)
    stretch = rng.log_uniform(1.5, 7)
    folds = sum(
        unit_slope(rng.noise(rng.log_uniform(low, 3 * low), stretch=stretch).abs()) * rng.uniform(0.2, 1)
        for low in (10, 30)
    )
    haze = rng.uniform(0, 0.3)
    return Surface(
        albedo=torch.lerp(blur(photo, rng.log_uniform(0.3, 2)), photo.mean((1, 2, 3), keepdim=True), haze)
        * 0.7,
        tilt=bumps(rng) * 0.02 + folds * rng.uniform(0.08, 0.25),
        gloss=rng.log_uniform(0.3, 1.2),
        roughness=rng.log_uniform(0.02, 0.07),
        loss_weight=loss_weight,
        already_lit=True,
    )


def hot_spot(stock: Stock, rng: Sampler) -> Surface:
    """A flash on something flat and smooth, whose print, grain and scratches show through the rim."""
    photo, loss_weight = stock.photos.sample(rng, rng.log_uniform(0.5, 1.6), matte_weight=4, crisp=True)
    paint = colours(rng, 1, white=0.2)[..., 0, :, :]
    stained = paint * (photo.mean(1, keepdim=True) + 0.05) / (photo.mean((1, 2, 3), keepdim=True) + 0.05)
    albedo = rng.either(0.6, photo, torch.lerp(paint, stained, rng.uniform(0.1, 1)).clamp_max(1))
    marks = scratches(stock, rng)
    return Surface(
        albedo=albedo * rng.uniform(0.35, 0.9) * marks,
        tilt=unit_slope(rng.noise(250, smoothness=3)) * rng.log_uniform(0.005, 0.1)
        + bumps(rng) * rng.log_uniform(0.0005, 0.01),
        gloss=rng.log_uniform(0.5, 2.5) * marks ** rng.uniform(0, 1.5),
        roughness=rng.log_uniform(0.012, 0.07),
        loss_weight=loss_weight,
        already_lit=True,
        headlight=True,
    )
