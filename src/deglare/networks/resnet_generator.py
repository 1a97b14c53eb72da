"""The generator of Xu et al.'s ResNet-GAN baseline: residual layers between two halvings, with no skips."""

from torch import Tensor, nn

from deglare.networks.attention_gan import ResidualLayer, generated
from deglare.networks.base import Network, Prediction
from deglare.weights.header import InputSpec


class ResNetGenerator(Network):
    architecture = "resnet-generator"

    def __init__(self, width: int = 64, blocks: int = 9) -> None:
        super().__init__()
        self.config = {"width": width, "blocks": blocks}
        self.input_spec = InputSpec(channels=1, size_multiple=4, tile=640, context=96)
        self.body = nn.Sequential(
            *(nn.Conv2d(1, width, 7, padding=3), nn.ReLU()),
            *(nn.Conv2d(width, 2 * width, 3, 2, 1), nn.ReLU()),
            *(nn.Conv2d(2 * width, 4 * width, 3, 2, 1), nn.ReLU()),
            *(ResidualLayer(4 * width) for _ in range(blocks)),
            *(nn.ConvTranspose2d(4 * width, 2 * width, 4, 2, 1), nn.ReLU()),
            *(nn.ConvTranspose2d(2 * width, width, 4, 2, 1), nn.ReLU()),
        )
        self.head = nn.Conv2d(width, 1, 7, padding=3)

    def forward(self, image: Tensor) -> Prediction:
        return generated(image, self.head(self.body(image * 2 - 1)).float().tanh())
