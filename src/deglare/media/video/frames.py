"""Between decoded frames and pictures."""

from math import ceil
from typing import Any

import numpy as np
from av import VideoFormat, VideoFrame
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from deglare.media.picture import Picture, Pixels

# Not bilinear, with which FFmpeg gives false colours from 10-bit 4:2:0.
EXACT = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
UNSPECIFIED, BT709, BT601 = 2, 1, 5
SUBSAMPLINGS = {(4, 4): "444", (2, 4): "422", (2, 2): "420", (4, 2): "440", (1, 4): "411", (1, 1): "410"}
"""By the colour samples across and down in 4 x 4 pixels."""


def depth(frame: VideoFrame) -> int:
    return int(frame.format.components[0].bits)


def has_alpha(format_: VideoFormat) -> bool:
    return any(component.is_alpha for component in format_.components) and not format_.has_palette


def planar(format_: VideoFormat) -> str:
    """A little-endian format that holds the same samples, with a plane for each component."""
    count, bits = len(format_.components), format_.components[0].bits
    alpha, ending = "a" * has_alpha(format_), f"{bits}le" * (bits > 8)
    if format_.is_rgb or format_.has_palette or count == 2:
        return f"gbr{alpha}p{ending}"
    if count == 1:
        return f"gray{ending}"
    full = "j" * format_.name.startswith("yuvj")
    return f"yuv{full}{alpha}{SUBSAMPLINGS[format_.chroma_width(4), format_.chroma_height(4)]}p{ending}"


def frame_of(pixels: Pixels) -> VideoFrame:
    """From H x W, or H x W x C with 1, 3 or 4 channels."""
    pixels = np.atleast_3d(pixels)
    names = {1: ("gray", "gray16le"), 3: ("rgb24", "rgb48le"), 4: ("rgba", "rgba64le")}[pixels.shape[2]]
    packed = np.ascontiguousarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    return VideoFrame.from_ndarray(packed, names[pixels.dtype == np.uint16])


class Converter:
    """For frames like `first`. Each direction keeps its own scaler, which is slow to set up."""

    def __init__(self, first: VideoFrame) -> None:
        self._reading, self._writing = VideoReformatter(), VideoReformatter()
        self._splitting, self._packing = VideoReformatter(), VideoReformatter()
        components, self._deep = first.format.components, depth(first) > 8
        is_gray = len(components) == 1 and not first.format.has_palette
        colours = ("rgba", "rgba64le") if has_alpha(first.format) else ("rgb24", "rgb48le")
        names = ("gray", "gray16le") if is_gray else colours
        self._format = names[self._deep]
        # As players do, take an untagged video's matrix from its size.
        known = first.colorspace in (1, 4, 5, 7, 9)
        self._matrix = (
            first.colorspace
            if known
            else BT709
            if first.colorspace == UNSPECIFIED and first.height > 576
            else BT601
        )
        full = (
            first.color_range == ColorRange.JPEG
            or first.format.name.startswith("yuvj")
            or planar(first.format).startswith("gbr")
        )
        self._range = (
            ColorRange.JPEG if full or (is_gray and first.color_range != ColorRange.MPEG) else ColorRange.MPEG
        )

    def picture(self, frame: VideoFrame) -> Picture:
        shown = self._convert(self._reading, frame, self._format, self._range, ColorRange.JPEG)
        # A copy, since `shown` may be `frame` itself, which `changed` overwrites.
        return Picture(shown.to_ndarray().copy(), white_level=65535 if self._deep else 255)

    def encodable(self, pixels: Pixels, format_name: str) -> VideoFrame:
        return self._convert(self._writing, frame_of(pixels), format_name, ColorRange.JPEG, self._range)

    def changed(self, frame: VideoFrame, pixels: Pixels, change: Pixels, format_name: str) -> VideoFrame:
        """Put `pixels` into `frame` where `change` is not 0. Its other samples, flags and side data stay."""
        change = np.atleast_3d(change)
        rows = np.flatnonzero(change.max((1, 2)))
        if not len(rows):
            return self._repacked(self._packing, frame, format_name)
        touched = np.zeros(change.shape[:2], bool)
        for colour in np.moveaxis(change[rows], 2, 0):
            touched[rows] |= colour != 0
        split = planar(VideoFormat(format_name))
        frame, new = self._repacked(self._splitting, frame, split), self.encodable(pixels, split)
        frame.make_writable()  # The decoder may still predict from it.
        kind = np.uint16 if depth(frame) > 8 else np.uint8
        for ours, theirs in zip(frame.planes[:3], new.planes[:3], strict=True):  # A fourth is alpha.
            down, across = ceil(frame.height / ours.height), ceil(frame.width / ours.width)
            np.copyto(_samples(ours, kind), _samples(theirs, kind), where=touched[::down, ::across])
        return self._repacked(self._packing, frame, format_name)

    def _repacked(self, scaler: VideoReformatter, frame: VideoFrame, name: str) -> VideoFrame:
        if frame.format.name == name:
            return frame
        repacked = self._convert(scaler, frame, name, self._range, self._range)
        repacked.colorspace, repacked.color_range = frame.colorspace, frame.color_range
        return repacked

    def _convert(
        self, scaler: VideoReformatter, frame: VideoFrame, name: str, source: int, target: int
    ) -> VideoFrame:
        return scaler.reformat(
            frame,
            format=name,
            src_colorspace=self._matrix,
            dst_colorspace=self._matrix,
            interpolation=EXACT,
            src_color_range=source,
            dst_color_range=target,
            threads=1,
        )


def _samples(plane: Any, kind: type[np.uint8 | np.uint16]) -> Pixels:
    return np.frombuffer(plane, kind).reshape(plane.height, -1)[:, : plane.width]
