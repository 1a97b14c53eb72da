"""A random camera that photographs a scene twice: with its specular layer and without."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from deglare.data.synthesis.filters import blur
from deglare.data.synthesis.sampler import Sampler

RGB_TO_YCC = ((0.299, 0.587, 0.114), (-0.168736, -0.331264, 0.5), (0.5, -0.418688, -0.081312))
BLOCK = 8


def photograph(
    rng: Sampler,
    diffuse: Tensor,
    specular: Tensor,
    *,
    gray_share: float,
    linear_share: float,
    developed: bool,
) -> tuple[Tensor, Tensor]:
    """The picture and its glare-free twin, as RGB in 0..1. Both get the same settings and the same noise.

    `developed` says that the scene came from a photo, which has been through one lens already.
    """
    specular = specular.clamp_max(12)
    bloom = blur(specular, rng.log_uniform(1.2, 5)) * rng.log_uniform(0.01, 0.15)
    # The two shots go through together, as 2 x count x 3 x size x size.
    light = torch.stack([diffuse + specular + bloom, diffuse])
    focus = rng.log_uniform(0.22, 0.6) if developed else rng.log_uniform(0.35, 0.9)
    light = blur(light, rng.either(0.13, rng.uniform(0.9, 2.3), focus))
    display = _expose(rng, light, linear_share)

    to_ycc = torch.tensor(RGB_TO_YCC, device=rng.device)
    ycc = _mix_channels(to_ycc, display)
    in_colour = 1 - rng.chance(gray_share)
    noise = rng.normal(3, rng.size, rng.size) * rng.log_uniform(0.0007, 0.012)
    ycc = ycc + blur(noise, rng.uniform(0.3, 0.8)) * (1.05 - ycc[:, :, :1] ** 4)
    luma, chroma = ycc[:, :, :1], ycc[:, :, 1:] * rng.uniform(0.8, 1.2) * in_colour
    luma = luma + (luma - blur(luma, rng.uniform(0.7, 1.5))) * rng.either(0.4, rng.uniform(0, 1), 0)
    ycc = torch.cat([luma.clamp(0, 1), _subsample(rng, chroma)], 2)
    ycc = rng.either(0.5, _jpeg(rng, ycc), ycc)
    shots = (_mix_channels(to_ycc.inverse(), ycc).clamp(0, 1) * 255).round() / 255
    return shots[0], shots[1]


def _expose(rng: Sampler, light: Tensor, linear_share: float) -> Tensor:
    """Exposure, white balance, clipping (hard, or with a shoulder) and the tone curve."""
    exposure = rng.either(0.25, rng.log_uniform(0.12, 0.6), rng.log_uniform(0.6, 1.4))
    # Exposing for the shadows burns out matte things too. Without that, "clipped" would always mean "glare".
    brightest = light[1, :, :, ::4, ::4].mean(1).flatten(1).quantile(0.97, dim=1).view(-1, 1, 1, 1)
    exposure = rng.either(0.27, (rng.log_uniform(0.85, 2) / (brightest + 1e-3)).clamp_max(3), exposure)
    light = light * (exposure * rng.uniform(0.93, 1.07, 3))
    knee = rng.either(0.5, rng.uniform(0.35, 0.85), 0.995)
    light = light.clamp_max(knee) + (1 - knee) * torch.tanh((light - knee).relu() / (1 - knee))
    # Machine-vision cameras often store linear values.
    gamma = rng.either(linear_share, rng.uniform(1, 1.5), rng.uniform(1.8, 2.4))
    display = (light.clamp_min(1e-7).log() / gamma).exp()
    black, white = rng.uniform(-0.04, 0.05), rng.either(0.15, rng.uniform(0.85, 1), 1)
    return (black + (white - black) * display).clamp(0, 1)


def _mix_channels(matrix: Tensor, pictures: Tensor) -> Tensor:
    return (matrix @ pictures.flatten(-2)).view_as(pictures)


def _subsample(rng: Sampler, chroma: Tensor) -> Tensor:
    """Chroma at half resolution, and sometimes smeared further by noise reduction."""
    half = functional.avg_pool2d(chroma.flatten(0, 1), 2).unflatten(0, (2, -1))
    half = blur(half, rng.log_uniform(0.2, 0.9))
    restored = functional.interpolate(half.flatten(0, 1), scale_factor=2.0, mode="bilinear")
    return rng.either(0.7, restored.view_as(chroma), chroma)


def _jpeg(rng: Sampler, ycc: Tensor) -> Tensor:
    """Quantise 8 x 8 cosine coefficients, more coarsely at high frequencies and in chroma."""
    order = torch.arange(BLOCK, device=rng.device)
    cosines = torch.cos((order + 0.5) * order[:, None] * math.pi / BLOCK)
    transform = torch.block_diag(*[functional.normalize(cosines, dim=1)] * (rng.size // BLOCK))
    frequency = order.repeat(rng.size // BLOCK)
    table = (10 + 7 * (frequency[:, None] + frequency)) / 255
    step = table * rng.log_uniform(0.08, 0.7) * torch.tensor([1, 1.3, 1.3], device=rng.device).view(3, 1, 1)
    coefficients = transform @ ycc @ transform.T
    decoded: Tensor = transform.T @ ((coefficients / step).round() * step) @ transform
    return decoded
