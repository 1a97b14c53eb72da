"""One example of a data set: its files, and its layers with the missing ones derived."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from deglare.data.masks import derive_mask
from deglare.errors import DataError
from deglare.media.encoding import Encoding, mask_levels, with_channels
from deglare.media.picture import Picture, Planes


@dataclass(frozen=True)
class Input:
    picture: Picture
    """As stored."""
    image: Planes
    """In 0..1."""

    def mask_from(self, diffuse: Planes) -> NDArray[np.bool_]:
        mask: NDArray[np.bool_] = derive_mask((self.image - diffuse).mean(0), diffuse.mean(0))
        return mask


@dataclass(frozen=True)
class Layers(Input):
    """`diffuse` and `specular` have the shape of `image`, and are None if only a mask is known."""

    diffuse: Planes | None
    specular: Planes | None
    mask: NDArray[np.bool_]


@dataclass(frozen=True)
class Sample:
    name: str
    input: Path
    diffuse: Path | None = None
    specular: Path | None = None
    mask: Path | None = None

    @property
    def has_truth(self) -> bool:
        return bool(self.diffuse or self.mask)

    def load_input(self) -> Input:
        picture = self.read(self.input)
        return Input(picture, Encoding.of(picture).display(np.atleast_3d(picture.pixels)))

    def load(self) -> Layers:
        given = self.load_input()
        picture, image = given.picture, given.image
        diffuse = self.read_layer(self.diffuse, picture) if self.diffuse else None
        specular = None
        if diffuse is not None:
            specular = self.read_layer(self.specular, picture) if self.specular else (image - diffuse).clip(0)
        if self.mask:
            mask = self.read_mask(self.mask, picture)
        else:
            assert diffuse is not None
            mask = given.mask_from(diffuse)
        return Layers(picture, image, diffuse, specular, mask)

    def read(self, path: Path, like: Picture | None = None) -> Picture:
        from deglare.media.images import read_picture  # Training on synthesized pairs needs no codecs.

        picture = read_picture(path)
        if like and picture.pixels.shape[:2] != like.pixels.shape[:2]:
            sizes = [" x ".join(map(str, each.pixels.shape[1::-1])) for each in (picture, like)]
            raise DataError(f"{path}: is {sizes[0]}, but {self.input} is {sizes[1]}")
        return picture

    def read_layer(self, path: Path, like: Picture) -> Planes:
        """A file's display values, on the input's scale and with its channels."""
        picture, reference = self.read(path, like), Encoding.of(like)
        encoding = Encoding.of(picture)
        # Without its glare, a 12-bit picture may have no value that tells it from a 10-bit one.
        if picture.pixels.dtype == like.pixels.dtype:
            encoding = replace(encoding, white=reference.white, linear=reference.linear)
        return with_channels(encoding.display(np.atleast_3d(picture.pixels)), min(reference.colours, 3))

    def read_mask(self, path: Path, like: Picture) -> NDArray[np.bool_]:
        return mask_levels(self.read(path, like)) > 127
