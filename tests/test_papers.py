"""Each piece of the two papers against a slow, literal transcription of its equations."""

import math
from itertools import product

import pytest
import torch
from torch.nn import functional

from deglare.data.pairs import Pairs
from deglare.networks.attention_gan import AttentionGenerator, ConvLSTM
from deglare.networks.base import Prediction
from deglare.networks.discriminators import pixel_discriminator
from deglare.networks.mspat import MsPAT, MultiScalePatchAttention
from deglare.training.objectives.gan import GanObjective
from deglare.training.objectives.mspat import MsPATObjective


@pytest.fixture(autouse=True)
def seeded_and_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def naive_head(query, key, value, patch_height, patch_width):
    channels, height, width = value.shape
    patches = [
        (slice(None), slice(top, top + patch_height), slice(left, left + patch_width))
        for top, left in product(range(0, height, patch_height), range(0, width, patch_width))
    ]
    out = torch.zeros_like(value)
    for i in patches:
        similarity = [
            (query[i] * key[j]).sum() / math.sqrt(patch_height * patch_width * channels) for j in patches
        ]  # Eq. 4
        total = sum(math.exp(each) for each in similarity)
        for j, each in zip(patches, similarity, strict=True):
            out[i] += math.exp(each) / total * value[j]  # Eq. 5 and 6
    return out


@pytest.mark.parametrize(
    ("height", "width", "patches"),
    [(50, 50, [(56, 56), (28, 28), (14, 14), (7, 7)]), (9, 24, [(16, 24), (8, 12), (4, 6), (2, 3)])],
)
def test_multi_scale_patch_attention(height, width, patches):
    attention = MultiScalePatchAttention(8, (8, 4, 2, 1))
    features = 3 * torch.randn(1, 8, height, width)
    padded = functional.pad(features, (0, patches[0][1] - width, 0, patches[0][0] - height), mode="reflect")
    query, key, value = attention.embed(padded)[0].split(8)
    heads = [
        naive_head(*(part[2 * head : 2 * head + 2] for part in (query, key, value)), *patch)
        for head, patch in enumerate(patches)
    ]
    expected = attention.merge(torch.cat(heads)[None, :, :height, :width]).relu()  # Eq. 7
    torch.testing.assert_close(attention(features), expected, atol=1e-4, rtol=1e-4)


def test_mspat_has_its_full_size():
    assert sum(parameter.numel() for parameter in MsPAT().parameters()) == pytest.approx(12.7e6, rel=0.02)


def test_conv_lstm():
    lstm = ConvLSTM(3)
    lstm.peepholes.normal_()
    x, h, c = torch.randn(3, 1, 3, 5, 6)

    def gate(number):
        weights, bias = (part[3 * number : 3 * number + 3] for part in (lstm.gates.weight, lstm.gates.bias))
        w_x, w_h = weights[:, :3], weights[:, 3:]
        return (
            functional.conv2d(x, w_x, padding=1) + functional.conv2d(h, w_h, padding=1) + bias[:, None, None]
        )

    w_ci, w_cf, w_co = lstm.peepholes
    i, f = torch.sigmoid(gate(0) + w_ci * c), torch.sigmoid(gate(1) + w_cf * c)
    new_c = f * c + i * torch.tanh(gate(2))
    o = torch.sigmoid(gate(3) + w_co * c)
    torch.testing.assert_close(lstm(x, h, c), (o * torch.tanh(new_c), new_c))


def test_each_recursion_sees_the_mask_before_it():
    generator, seen = AttentionGenerator(widths=(4, 4), attention_width=4), []
    for part in (generator.attention.extractor, generator.autoencoder):
        part.register_forward_pre_hook(lambda _, given: seen.append(given[0][:, 1:]))
    masks = generator(torch.rand(1, 1, 8, 8)).attention
    assert masks.shape[1] == 4
    torch.testing.assert_close(torch.cat(seen, 1), torch.cat([torch.full((1, 1, 8, 8), 0.5), masks], 1))


def test_folded_masks_unfold_to_where_their_pixels_were():
    generator, seen = AttentionGenerator(widths=(4, 4), attention_width=4, cell=2, attention_cell=4), []
    generator.attention.extractor.register_forward_pre_hook(lambda _, given: seen.append(given[0]))
    image = torch.rand(1, 1, 8, 12)
    masks = generator(image).attention
    for before, folded in zip(masks.split(1, 1), seen[1:], strict=False):
        torch.testing.assert_close(functional.pixel_shuffle(folded, 4), torch.cat([image * 2 - 1, before], 1))


def test_a_residual_generator_that_finds_nothing_keeps_every_level():
    generator, levels = AttentionGenerator(widths=(4, 4), residual=True), torch.arange(256).view(1, 1, 16, 16)
    generator.autoencoder.head.weight.zero_()
    torch.testing.assert_close(generator(levels / 255).diffuse, levels / 255)


def test_the_pixel_discriminator_judges_by_value_and_not_by_neighbours():
    discriminator, picture, order = pixel_discriminator(1, 64), torch.rand(1, 1, 1, 50), torch.randperm(50)
    torch.testing.assert_close(discriminator(picture[..., order]), discriminator(picture)[..., order])


def made_up(channels):
    diffuse, specular = torch.rand(2, 1, channels, 7, 8) / 2
    whole = torch.ones(1, 1, 7, 8)
    mask = (torch.rand(1, 1, 7, 8) > 0.7).float()
    pairs = Pairs.pack(diffuse + specular, diffuse, specular, mask=mask, mask_weight=whole, loss_weight=whole)
    return pairs, Prediction(
        *torch.rand(2, 1, channels, 7, 8), *torch.randn(2, 1, 1, 7, 8), torch.rand(1, 4, 7, 8)
    )


def values(*tensors):
    return list(zip(*(tensor.flatten().tolist() for tensor in tensors), strict=True))


def naive_mse(first, second):
    return sum((a - b) ** 2 for a, b in values(first, second)) / first.numel()


def test_mspat_loss():
    pairs, prediction = made_up(3)
    masks = values(pairs.mask, prediction.mask_logit.sigmoid())
    expected = {
        "bce": -sum(m * math.log(p) + (1 - m) * math.log(1 - p) for m, p in masks) / len(masks),
        "dice": 1 - (1 + 2 * sum(m * p for m, p in masks)) / (1 + sum(m + p for m, p in masks)),
        "specular": naive_mse(pairs.specular, prediction.specular),
        "diffuse": naive_mse(pairs.diffuse, prediction.diffuse),
    }
    losses = MsPATObjective().losses(prediction, pairs, None)
    assert {name: loss.item() for name, loss in losses.items()} == pytest.approx(expected, rel=1e-4)


def test_attention_gan_losses():
    pairs, prediction = made_up(1)
    objective, output, truth = GanObjective(), prediction.diffuse, pairs.diffuse
    critic = objective.make_critic(1)

    similarities = []
    for top, left in product(range(3), range(4)):
        o, t = (picture[0, 0, top : top + 5, left : left + 5] for picture in (output, truth))
        covariance = ((o - o.mean()) * (t - t.mean())).mean()
        above = (2 * o.mean() * t.mean() + 0.0001) * (2 * covariance + 0.0009)
        below = (o.mean() ** 2 + t.mean() ** 2 + 0.0001) * (
            o.var(correction=0) + t.var(correction=0) + 0.0009
        )
        similarities.append((above / below).item())
    intensity = (pairs.image - truth) / (pairs.image - truth).max()
    on_output, on_truth = (critic(picture * 2 - 1).sigmoid() for picture in (output, truth))
    expected = {
        "mse": 100 * naive_mse(output, truth),
        "ssim": 10 * (1 - sum(similarities) / len(similarities)),
        "attention": 100
        * sum(0.5 ** (4 - i) * naive_mse(prediction.attention[:, i - 1], intensity) for i in (1, 2, 3, 4)),
        "gan": (1 - on_output).log().mean().item(),
        "l1": 0,
    }
    losses = objective.losses(prediction, pairs, critic)
    assert {name: loss.item() for name, loss in losses.items()} == pytest.approx(expected, rel=1e-4)
    maximised = (on_truth.log() + (1 - on_output).log()).mean()  # Eq. 9
    torch.testing.assert_close(objective.critic_loss(output, pairs, critic), -maximised)
