"""Between decoded frames and pictures."""

from math import ceil
from typing import Any

import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from deglare.media.picture import Picture, Pixels

# Not bilinear, with which FFmpeg gives false colours from 10-bit 4:2:0.
EXACT = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
UNSPECIFIED, BT709, BT601 = 2, 1, 5


def depth(frame: VideoFrame) -> int:
    return int(frame.format.components[0].bits)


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
        components, self._deep = first.format.components, depth(first) > 8
        is_gray = len(components) == 1 and not first.format.has_palette
        has_alpha = any(component.is_alpha for component in components) and not first.format.has_palette
        names = (
            ("gray", "gray16le") if is_gray else ("rgba", "rgba64le") if has_alpha else ("rgb24", "rgb48le")
        )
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
            or first.format.is_rgb
        )
        self._range = (
            ColorRange.JPEG if full or (is_gray and first.color_range != ColorRange.MPEG) else ColorRange.MPEG
        )

    def picture(self, frame: VideoFrame) -> Picture:
        shown = self._convert(self._reading, frame, self._format, self._range, ColorRange.JPEG)
        return Picture(shown.to_ndarray(), white_level=65535 if self._deep else 255)

    def encodable(self, pixels: Pixels, format_name: str) -> VideoFrame:
        return self._convert(self._writing, frame_of(pixels), format_name, ColorRange.JPEG, self._range)

    def changed(self, frame: VideoFrame, pixels: Pixels, change: Pixels, format_name: str) -> VideoFrame:
        """`pixels` as a frame. Where `change` is 0, it keeps the samples of `frame`, with no round trip."""
        change = np.atleast_3d(change)
        rows = np.flatnonzero(change.max((1, 2)))
        same_format = frame.format.name == format_name
        if same_format and not len(rows):
            return frame
        new = self.encodable(pixels, format_name)
        if (
            same_format
            and len(frame.planes) == len(frame.format.components)
            and not frame.format.is_big_endian
        ):
            touched = np.zeros(change.shape[:2], bool)
            for colour in np.moveaxis(change[rows], 2, 0):
                touched[rows] |= colour != 0
            for ours, theirs in zip(new.planes, frame.planes, strict=True):
                down, across = ceil(frame.height / ours.height), ceil(frame.width / ours.width)
                np.copyto(self._samples(ours), self._samples(theirs), where=~touched[::down, ::across])
        return new

    def _samples(self, plane: Any) -> Pixels:
        return np.frombuffer(plane, np.uint16 if self._deep else np.uint8).reshape(plane.height, -1)[
            :, : plane.width
        ]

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
