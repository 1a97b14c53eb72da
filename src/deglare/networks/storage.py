"""Networks to and from safetensors files. Nothing is pickled."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from deglare.errors import ModelError
from deglare.files import atomic_path
from deglare.networks.attention_gan import AttentionGenerator
from deglare.networks.base import Network
from deglare.networks.dino_detector import DinoDetector
from deglare.networks.dino_fill_net import DinoFillNet
from deglare.networks.fill_net import FillNet
from deglare.networks.guided_net import GuidedNet
from deglare.networks.mobilenet_detector import MobileNetDetector
from deglare.networks.mspat import MsPAT
from deglare.networks.resnet_generator import ResNetGenerator
from deglare.networks.restorer import Restorer
from deglare.weights.header import Header

ARCHITECTURES: dict[str, type[Network]] = {
    network.architecture: network
    for network in (
        GuidedNet,
        MobileNetDetector,
        DinoDetector,
        Restorer,
        FillNet,
        DinoFillNet,
        MsPAT,
        AttentionGenerator,
        ResNetGenerator,
    )
}


def describe(network: Network, training: dict[str, Any]) -> Header:
    return Header(network.architecture, network.config, network.input_spec, training)


def stored_weights(network: Network) -> dict[str, Tensor]:
    """Its tensors as a weights file holds them."""
    return {
        name: tensor.half() if network.stored_in_half and tensor.ndim == 4 else tensor
        for name, tensor in network.state_dict().items()
    }


def write_tensors(path: Path, tensors: Mapping[str, Tensor], header: Header) -> None:
    content = save({name: tensor.contiguous() for name, tensor in tensors.items()}, header.to_metadata())
    with atomic_path(path, durable=True) as partial:
        partial.write_bytes(content)


def read_tensors(path: Path) -> tuple[dict[str, Tensor], Header]:
    try:
        with safe_open(path, "pt") as file:
            header = Header.from_metadata(file.metadata(), path)
            # Copies, because Windows cannot replace a file that is still mapped.
            return {name: file.get_tensor(name).clone() for name in file.keys()}, header  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise ModelError(f"{path}: not a readable safetensors file ({error})") from error


def load_network(path: Path) -> tuple[Network, Header]:
    """The network stored at `path`, in evaluation mode on the CPU."""
    tensors, header = read_tensors(path)
    if header.architecture not in ARCHITECTURES:
        raise ModelError(f"{path}: unknown architecture {header.architecture!r}; upgrade deglare")
    try:
        network = ARCHITECTURES[header.architecture](**header.config)
        network.load_state_dict(tensors)
    except (KeyError, RuntimeError, TypeError) as error:
        raise ModelError(f"{path}: its tensors are not the weights of a {header.architecture}") from error
    return network.eval(), header
