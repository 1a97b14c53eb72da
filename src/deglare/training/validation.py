"""Pairs that are kept out of training, to choose among its checkpoints."""

from pathlib import Path

import torch

from deglare.data.layouts import open_dataset
from deglare.data.pairs import Pairs
from deglare.errors import DataError
from deglare.networks.base import Network
from deglare.networks.predictor import predictor_for
from deglare.training.dataset_batches import pack_sample

MAX_PAIRS, MAX_SIDE = 48, 384


class Validation:
    def __init__(self, folder: Path, device: torch.device, shrink: bool) -> None:
        samples = open_dataset(folder, "val").samples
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
