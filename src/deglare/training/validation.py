"""Pairs that are kept out of training, to choose among its checkpoints."""

from collections.abc import Sequence
from pathlib import Path

import torch

from deglare.data.corpus import Corpus
from deglare.data.layouts import open_dataset
from deglare.data.pairs import Pairs
from deglare.data.samples import Sample
from deglare.errors import DataError
from deglare.networks.base import Network
from deglare.networks.predictor import predictor_for
from deglare.training.batches import Sources
from deglare.training.dataset_batches import pack_sample

MAX_PAIRS, MAX_SIDE = 48, 384


def _overlaps(samples: Sequence[Sample], training: Sources) -> bool:
    held_out = {sample.input.resolve() for sample in samples}
    sets = Corpus.open(training.data, training.pairs).sets
    return any(sample.input.resolve() in held_out for dataset in sets for sample in dataset.samples)


class Validation:
    def __init__(self, folder: Path, device: torch.device, shrink: bool, training: Sources) -> None:
        samples = open_dataset(folder, "val").samples
        if _overlaps(samples, training):
            raise DataError(
                f"{folder}: holds training pairs, which cannot validate; "
                "split it into train/ and val/, or give --validate other pairs"
            )
        if samples[0].diffuse is None:
            raise DataError(f"{folder}: has no diffuse pictures to validate on")
        self._pairs = []
        for sample in samples[:: -(-len(samples) // MAX_PAIRS)]:
            packed = pack_sample(sample, shrink)
            top, left = (max(side - MAX_SIDE, 0) // 2 for side in packed.shape[1:])
            centre = packed[None, :, top : top + MAX_SIDE, left : left + MAX_SIDE]
            self._pairs.append(Pairs(centre.to(device, copy=True)))

    @torch.no_grad()
    def psnr(self, network: Network) -> float:
        """Of the mean squared error, so that nearly clean pairs do not decide."""
        predictor = predictor_for(network)
        shown = (pairs.with_channels(network.input_spec.channels) for pairs in self._pairs)
        errors = [(predictor(pairs.image).diffuse - pairs.diffuse).square().mean() for pairs in shown]
        network.train()
        return -10 * torch.stack(errors).mean().clamp_min(1e-10).log10().item()
