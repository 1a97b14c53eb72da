"""Coding a JPEG's pixels. With the source's own tables, clean blocks stay almost exactly as they were."""

import io
from typing import Any

from PIL import JpegImagePlugin

from deglare.media import pillow
from deglare.media.codecs.jpeg import kinds
from deglare.media.metadata.segments import Segment, first, header, joined
from deglare.media.picture import Picture

TRANSFORM = 6
"""The place in Adobe's segment of the byte that says whether the colours are coded as YCbCr."""


def encode(picture: Picture, **options: Any) -> tuple[list[Segment], bytes]:
    """The segments that the encoder adds, and the rest of the stream."""
    encoded = pillow.encode(pillow.to_image(picture), "JPEG", **options)
    segments, start = header(encoded)
    tables = joined(each for each in segments if not each.is_metadata)[2:]
    return [each for each in segments if each.is_metadata], tables + encoded[start:]


def encode_like(picture: Picture, source: bytes, segments: list[Segment]) -> tuple[list[Segment], bytes]:
    """The source's `segments`, true of the new coding, and the rest of the stream."""
    old, start = header(source)
    bare = joined(each for each in old if not each.is_metadata) + source[start : start + 64]
    with pillow.admitting(picture), JpegImagePlugin.JpegImageFile(io.BytesIO(bare)) as original:
        tables, subsampling = list(original.quantization.values()), JpegImagePlugin.get_sampling(original)
    adobe = first(segments, kinds.ADOBE) or b""
    plain = adobe[TRANSFORM : TRANSFORM + 1] == b"\0" and first(segments, kinds.JFIF) is None
    is_rgb = picture.channels == 3 and plain and subsampling <= 0
    _, body = encode(picture, qtables=tables, subsampling=max(subsampling, 0), keep_rgb=is_rgb)
    if len(adobe) > TRANSFORM and picture.channels > 1:
        transform = bytes([not (is_rgb or picture.cmyk)])
        segments = kinds.with_first(
            segments, kinds.ADOBE, adobe[:TRANSFORM] + transform + adobe[TRANSFORM + 1 :]
        )
    return segments, body
