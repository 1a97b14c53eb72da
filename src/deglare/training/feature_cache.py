"""A frozen backbone's features on disk, so that it reads each picture once."""

import io
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from deglare.files import atomic_path
from deglare.networks.base import Network
from deglare.networks.devices import has_bfloat16
from deglare.training.detector_examples import Example

LEVELS = 12
"""Steps of int8 to one standard deviation of a layer-normalised feature."""


class FeatureCache:
    def __init__(self, run: Path, network: Network, device: torch.device) -> None:
        self._folder, self._network, self._device = run / "cache", network, device

    def of(self, example: Example, rows: slice = np.s_[:], columns: slice = np.s_[:]) -> Tensor:
        """1 x C x h x w, of all its tokens or of a window."""
        path = self._folder / f"{example.digest}.npy"
        if not path.exists():
            image = torch.tensor(example.view(), device=self._device).permute(2, 0, 1)[None] / 255
            # int8 is coarser than bfloat16 anyway, which is up to three times as fast.
            with torch.autocast(self._device.type, torch.bfloat16, enabled=has_bfloat16(self._device)):
                features = self._network.features(image)
            assert features is not None
            content = io.BytesIO()
            np.save(
                content, (features[0].movedim(0, 2) * LEVELS).round().clamp(-127, 127).char().cpu().numpy()
            )
            with atomic_path(path) as partial:
                partial.write_bytes(content.getbuffer())
        return torch.from_numpy(np.load(path)[rows, columns]).to(self._device).movedim(2, 0)[None] / LEVELS
