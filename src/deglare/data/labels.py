"""Photos with partial labels. A map of regions says which pixels are glare, which are not, and no more."""

import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from deglare.data.photo_files import read_photo
from deglare.data.spots import Spot, read_spots
from deglare.errors import DataError
from deglare.files import find_images

GLARE, NOT_GLARE, UNKNOWN = 255, 128, 0
MATTE_FOLDERS = ("matte", "outdoor", "textures", "steel", "ferrite")
"""Photos in subfolders with these names hold no glare, unless a label says that they do."""
HELD_OUT_EVERY = 10
SPOT_REACH = 32
"""Pixels from a spot's centre to the end of its outline, at most."""

Regions = NDArray[np.uint8]
"""H x W: `GLARE`, `NOT_GLARE` or `UNKNOWN`."""


@dataclass(frozen=True)
class Photo:
    path: Path
    name: str
    """Its path within the folder of photos."""
    region_file: Path | None = None
    spots: Sequence[Spot] = ()
    glare_free: bool = False

    @property
    def is_labelled(self) -> bool:
        return bool(self.region_file or self.spots or self.glare_free)

    @property
    def is_held_out(self) -> bool:
        """Names that differ only in their last two digits go together, since they often show one scene."""
        series = re.sub(r"\d{1,2}$", "", Path(self.name).with_suffix("").as_posix())
        return bool(self.spots) and zlib.crc32(series.encode()) % HELD_OUT_EVERY == 0

    def load(self) -> tuple[NDArray[np.uint8], Regions]:
        """The H x W x 3 pixels, and their regions."""
        pixels = read_photo(self.path)
        regions = np.zeros(pixels.shape[:2], np.uint8)
        if self.region_file:
            levels = read_photo(self.region_file)[..., 0]
            if levels.shape != regions.shape:
                raise DataError(f"{self.region_file}: is not the size of {self.path}")
            regions[levels > 63], regions[levels > 191] = NOT_GLARE, GLARE
        for spot in self.spots:
            if not (0 <= spot.y < pixels.shape[0] and 0 <= spot.x < pixels.shape[1]):
                raise DataError(f"{self.path}: has no pixel at x {spot.x}, y {spot.y}")
            if regions[spot.y, spot.x] == UNKNOWN:
                _outline(spot, pixels, regions)
        if self.glare_free and not (regions == GLARE).any():
            regions[:] = NOT_GLARE
        return pixels, regions


def whiteness(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """H x W: the weakest colour, which glare raises and vivid paint does not, slightly blurred."""
    weakest = np.minimum(np.minimum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])
    return np.asarray(cv2.GaussianBlur(weakest, (0, 0), 1), np.uint8)


def prominence(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """H x W in 0..1: how far each pixel's whiteness stands above its surroundings, by a top-hat filter."""
    height = cv2.morphologyEx(whiteness(pixels), cv2.MORPH_TOPHAT, np.ones((31, 31), np.uint8))
    return np.asarray(np.minimum(height / np.float32(100), 1), np.float32)


def dilated(mask: NDArray[np.bool_], reach: int) -> NDArray[np.bool_]:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
    return np.asarray(cv2.dilate(mask.view(np.uint8), disc), bool)


def _outline(spot: Spot, pixels: NDArray[np.uint8], regions: Regions) -> None:
    """Mark the patch around `spot` that has over half of its height, in place."""
    top, left = max(spot.y - SPOT_REACH, 0), max(spot.x - SPOT_REACH, 0)
    window = np.s_[top : spot.y + SPOT_REACH + 1, left : spot.x + SPOT_REACH + 1]
    white, centre = whiteness(pixels[window]), (spot.y - top, spot.x - left)
    for share in (0.5, 0.3, 0.15):
        patches = cv2.connectedComponents((white >= white[centre] - share * spot.height).view(np.uint8))[1]
        patch = patches == patches[centre]
        # A larger patch has leaked into a pale neighbour.
        if patch.sum() < SPOT_REACH**2 / 2:
            break
    regions[window][patch & (regions[window] == UNKNOWN)] = GLARE if spot.is_glare else NOT_GLARE


def is_corpus(folder: Path) -> bool:
    return (folder / "photos").is_dir() and any((folder / name).is_dir() for name in ("labels", "pairs"))


def open_photos(folder: Path) -> list[Photo]:
    """The photos in `folder`/photos with what `folder`/labels says of them, or else all below `folder`."""
    labels = folder / "labels"
    root = folder / "photos" if is_corpus(folder) else folder
    spots, listed = defaultdict[str, list[Spot]](list), set[str]()
    for table in sorted(labels.glob("[!.]*.csv")):
        for photo, found_spots in read_spots(table, "photo").items():
            spots[photo] += found_spots
    for listing in labels.glob("no-glare*.txt"):
        listed |= {
            line.strip().rstrip("/") for line in listing.read_text("utf-8-sig", "replace").splitlines()
        }
    photos, known = [], {""}
    for path in find_images(root):
        name = path.relative_to(root)
        names = {part.as_posix() for part in (name, *name.parents)}
        known |= names
        region_file = (labels / "regions" / name).with_suffix(".png")
        glare_free = bool(names & listed or set(name.parts) & set(MATTE_FOLDERS))
        found = region_file if region_file.is_file() else None
        photos.append(Photo(path, name.as_posix(), found, spots.get(name.as_posix(), ()), glare_free))
    if strangers := sorted((listed | set(spots)) - known):
        raise DataError.listing(f"{labels}: names photos that are not in {root}", strangers)
    return photos
