"""A frozen backbone's features on disk, so that it reads each picture once."""

import hashlib
import io
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from deglare.files import atomic_path
from deglare.networks.base import Network
from deglare.networks.devices import has_bfloat16

LEVELS = 12
"""Steps of int8 to one standard deviation of a layer-normalised feature."""


class FeatureCache:
    def __init__(self, run: Path, network: Network, device: torch.device) -> None:
        self._folder, self._network, self._device = run / "cache", network, device

    def of(self, view: NDArray[np.uint8]) -> Tensor:
        """1 x C x h x w features of an H x W x 3 picture."""
        digest = hashlib.sha256(view[::3].tobytes() + str(view.shape).encode()).hexdigest()
        path = self._folder / f"{digest[:24]}.npy"
        if not path.exists():
            image = torch.tensor(view, device=self._device).permute(2, 0, 1)[None] / 255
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
        return torch.from_numpy(np.load(path)).to(self._device).movedim(2, 0)[None] / LEVELS
