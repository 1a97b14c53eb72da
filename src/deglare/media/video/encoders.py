"""Choosing the encoder that is most like a video's own, among those that the container can hold."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import av
import numpy as np
from av.container import OutputContainer

from deglare.media.video.fields import BOTTOM_FIRST, field_order, is_interlaced
from deglare.media.video.frames import depth, has_alpha, planar


@dataclass(frozen=True)
class Encoder:
    name: str
    options: dict[str, str] = field(default_factory=dict)
    pix_fmt: str = ""


BY_CODEC = {
    "h264": Encoder("libx264", {"crf": "17"}),
    "hevc": Encoder("libx265", {"crf": "18", "x265-params": "log-level=none"}),
    "vp9": Encoder("libvpx-vp9", {"crf": "20", "b": "0", "cpu-used": "4", "row-mt": "1"}),
    "mjpeg": Encoder("mjpeg", {"qmin": "1", "qmax": "2", "b": "1G"}),
    "mpeg4": Encoder("mpeg4", {"qmin": "1", "qmax": "2", "b": "1G"}),
    "prores": Encoder("prores_ks"),
}
"""Any other lossy codec becomes H.264."""
FFV1, PNG, EXACT_H264 = Encoder("ffv1"), Encoder("png"), Encoder("libx264", {"qp": "0", "preset": "veryfast"})
EXACT_HEVC = Encoder("libx265", {"x265-params": "lossless=1:log-level=none", "preset": "veryfast"})
UNLIMITED_LEVEL = 255
"""HEVC's level 8.5, with which x265 marks a lossless stream."""
EXACT_JPEG_2000 = Encoder("jpeg2000", {"pred": "dwt53"})
NATIVE_TO_MOV = ("png", "qtrle", "v210", "r210", "rawvideo")
RAW_IN_MOV = ("uyvy422", "rgb24", "argb")


def result_encoder(source: av.VideoStream, frame: av.VideoFrame, container: OutputContainer) -> Encoder:
    candidates = _candidates(source, frame, container.format.name == "mov")
    encoder = next(each for each in candidates if _holds(each, frame))
    options, name = dict(encoder.options), encoder.name
    parameters = list(_hdr_levels(frame, name)) if name in ("libx264", "libx265") else []
    if name == "prores_ks" and source.codec_context.profile == "XQ":
        options["profile"] = "4444xq"
    if is_interlaced(source, frame):
        if name in ("prores_ks", "mpeg4"):
            options["flags"] = "+ildct"
        elif name == "libx264" and _has_fields(frame):
            options["flags"] = "+ildct"
            # Left to the frames' flags, x264 codes the bottom field first but says that the top is.
            parameters.append("bff=1" if field_order(source, frame) in BOTTOM_FIRST else "tff=1")
    if parameters:
        key = f"{name.removeprefix('lib')}-params"
        options[key] = ":".join(filter(None, [options.get(key), *parameters]))
    return replace(encoder, options=options)


def layer_encoder(frame: av.VideoFrame, container: OutputContainer) -> Encoder:
    is_rgb = frame.format.is_rgb
    if depth(frame) <= 8:
        return replace(EXACT_H264, name="libx264rgb" if is_rgb else "libx264", pix_fmt=frame.format.name)
    if container.format.name == "mov":
        return replace(PNG, pix_fmt="rgb48be" if is_rgb else "gray16be")
    return replace(FFV1, pix_fmt="gbrp16le" if is_rgb else "gray16le")


def _candidates(source: av.VideoStream, frame: av.VideoFrame, in_mov: bool) -> Iterator[Encoder]:
    """From the best down. After the source's own kind each is lossless, and the last holds anything."""
    codec, own, split = source.codec_context.codec, frame.format.name, planar(frame.format)
    if codec.name == "h264" and "4:4:4" in (source.codec_context.profile or ""):
        # Lossless H.264 needs such a profile, and no other sign of it reaches a reader.
        yield replace(EXACT_H264, pix_fmt=own)
    elif codec.name == "hevc" and source.codec_context.level == UNLIMITED_LEVEL:
        yield replace(EXACT_HEVC, pix_fmt=own)
    elif codec.name == "mpeg4" and source.time_base and source.time_base.denominator > 65535:
        yield replace(BY_CODEC["h264"], pix_fmt=own)
    elif codec.name in BY_CODEC or not codec.lossless:
        # ProRes 4444 is decoded to 12 bits, and encoded from 10.
        name = own.replace("p12", "p10") if codec.name == "prores" else own
        yield replace(BY_CODEC.get(codec.name, BY_CODEC["h264"]), pix_fmt=name)
    elif in_mov and codec.name in NATIVE_TO_MOV and not frame.format.has_palette:
        yield Encoder(codec.name, pix_fmt=own)
    deep, alpha = depth(frame) > 8, has_alpha(frame.format)
    if in_mov:  # Which cannot hold FFV1.
        if split.startswith("gbr"):
            yield replace(PNG, pix_fmt=(("rgb24", "rgba"), ("rgb48be", "rgba64be"))[deep][alpha])
        elif split.startswith("gray"):
            yield replace(PNG, pix_fmt="gray16be" if deep else "gray")
        yield from (replace(each, pix_fmt=split) for each in (EXACT_H264, EXACT_JPEG_2000))
    else:
        yield from (replace(FFV1, pix_fmt=name) for name in (own, split))
        if split.startswith("gbr"):
            yield replace(FFV1, pix_fmt=(("bgr0", "bgra"), ("gbrp16le", "gbrap16le"))[deep][alpha])
    yield replace(EXACT_JPEG_2000 if in_mov else FFV1, pix_fmt="yuva444p16le" if alpha else "yuv444p16le")


def _holds(encoder: Encoder, frame: av.VideoFrame) -> bool:
    if encoder.name == "rawvideo":
        return encoder.pix_fmt in RAW_IN_MOV
    odd = frame.width % 2 or frame.height % 2
    if encoder.name in ("libx264", "libx265") and odd and "444" not in encoder.pix_fmt:
        return False
    return any(each.name == encoder.pix_fmt for each in av.Codec(encoder.name, "w").video_formats or ())


def _has_fields(frame: av.VideoFrame) -> bool:
    """Whether the rows of colour divide evenly between two fields."""
    return frame.height % 2 == 0 and frame.format.chroma_height(frame.height) % 2 == 0


def _hdr_levels(frame: av.VideoFrame, encoder: str) -> Iterator[str]:
    """As parameters of x264 or x265, since PyAV has no other way to hand them over."""
    display, light = ("master-display", "max-cll") if encoder == "libx265" else ("mastering-display", "cll")
    if (data := frame.side_data.get("MASTERING_DISPLAY_METADATA")) is not None:
        # FFmpeg's struct: fractions for red, green, blue, white, least and most light; then two flags.
        numbers = np.frombuffer(bytes(data), np.int32)
        if numbers[20:22].all():
            values = np.rint(numbers[0:20:2] / numbers[1:20:2] * ([50_000] * 8 + [10_000] * 2)).astype(int)
            yield display + "=G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({9},{8})".format(*values)
    if (data := frame.side_data.get("CONTENT_LIGHT_LEVEL")) is not None:
        yield light + "={},{}".format(*np.frombuffer(bytes(data), np.uint32))
