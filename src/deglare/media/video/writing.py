"""Encoding frames into a file that is otherwise like its source."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.stream import Stream
from av.video.frame import PictureType
from av.video.reformatter import ColorRange

from deglare.errors import OutputError
from deglare.files import atomic_path
from deglare.media.picture import Pixels
from deglare.media.video.containers import MUXERS
from deglare.media.video.frames import Converter, depth, frame_of
from deglare.media.video.reading import Video

ENCODERS = {
    "h264": ("libx264", {"crf": "17"}),
    "hevc": ("libx265", {"crf": "18", "x265-params": "log-level=none"}),
    "vp9": ("libvpx-vp9", {"crf": "20", "b": "0", "cpu-used": "4", "row-mt": "1"}),
    "mjpeg": ("mjpeg", {"qmin": "1", "qmax": "2", "b": "1G"}),
    "mpeg4": ("mpeg4", {"qmin": "1", "qmax": "2", "b": "1G"}),
    "prores": ("prores_ks", {}),
    "ffv1": ("ffv1", {}),
}
"""By the source's codec. Any other becomes FFV1 if it is lossless or H.264 cannot hold it, and else H.264."""
TAGS = ("color_range", "colorspace", "color_primaries", "color_trc")


class VideoWriter:
    """A `layer`, such as a mask, is lossless and silent. Its encoder opens with the first frame."""

    def __init__(self, container: OutputContainer, source: Video, target: Path, layer: bool) -> None:
        self._container, self._source, self._target, self._layer = container, source, target, layer
        self._stream: av.VideoStream | None = None
        self._copies: dict[int, Stream] = {}
        self._waiting: list[av.Packet[Stream]] = []
        self._durations: dict[int | None, int] = {}

    def copy(self, packet: "av.Packet[Stream]") -> None:
        if self._layer:
            return
        if self._stream is None:
            self._waiting.append(packet)
        else:
            assert packet.stream is not None
            packet.stream = self._copies[packet.stream.index]
            self._container.mux(packet)

    def write(self, original: av.VideoFrame, converter: Converter, pixels: Pixels, change: Pixels) -> None:
        """Write `pixels` in the place of `original`, from which they differ only where `change` is not 0."""
        if self._layer:
            frame = frame_of(pixels)
            stream = self._stream or self._start(original, frame)
        else:
            stream = self._stream or self._start(original, original)
            frame = converter.changed(original, pixels, change, stream.codec_context.pix_fmt or "")
        frame.pts, frame.time_base, frame.pict_type = original.pts, original.time_base, PictureType.NONE
        self._durations[original.pts] = original.duration
        self._encode(frame)

    def finish(self) -> None:
        self._encode(None)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        assert self._stream is not None
        for packet in self._stream.encode(frame):
            packet.duration = self._durations.pop(packet.pts, 0)
            self._container.mux(packet)

    def _start(self, original: av.VideoFrame, like: av.VideoFrame) -> av.VideoStream:
        try:
            return self._open(original, like)
        except ValueError as error:  # PyAV's refusal of a codec that the container cannot hold.
            raise _unwritable(self._target, error) from error

    def _open(self, original: av.VideoFrame, like: av.VideoFrame) -> av.VideoStream:
        source, container = self._source.stream, self._container
        name, options, format_name = _layer_encoder(like) if self._layer else _encoder(source, like)
        if container.format.name == "avi":
            options = options | {"bf": "0"}  # AVI cannot say when a reordered frame is shown.
        stream = container.add_stream(name, source.guessed_rate or 25, options, time_base=source.time_base)
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = like.width, like.height, format_name
        assert source.time_base is not None
        codec.time_base, codec.thread_type = source.time_base, "AUTO"
        if source.sample_aspect_ratio:
            codec.sample_aspect_ratio = source.sample_aspect_ratio
        if (matrix := original.side_data.get("DISPLAYMATRIX")) is not None:
            stream.set_display_matrix(np.frombuffer(bytes(matrix), np.int32).tolist())
        if name == "libx265" and container.format.name in ("mp4", "mov"):
            codec.codec_tag = "hvc1"  # Apple's players know no other.
        self._stream = stream
        if self._layer:
            codec.color_range = ColorRange.JPEG
            return stream

        for tag in TAGS:
            setattr(codec, tag, getattr(original, tag))
        stream.metadata.update(source.metadata)
        container.metadata.update(self._source.container.metadata)
        container.set_chapters(self._source.container.chapters())
        for companion in self._source.companions:
            twin = self._copies[companion.index] = container.add_stream_from_template(companion, opaque=True)
            twin.metadata.update(companion.metadata)
            twin.disposition = companion.disposition
        while self._waiting:
            self.copy(self._waiting.pop(0))
        return stream


def _holds(encoder: str, frame: av.VideoFrame) -> bool:
    return any(each.name == frame.format.name for each in av.Codec(encoder, "w").video_formats or ())


def _encoder(source: av.VideoStream, frame: av.VideoFrame) -> tuple[str, dict[str, str], str]:
    codec = source.codec_context.codec
    name, options = ENCODERS.get(codec.name) or ENCODERS["h264" if codec.lossy else "ffv1"]
    if name == "mpeg4" and source.time_base and source.time_base.denominator > 65535:
        name, options = ENCODERS["h264"]
    odd = (
        name in ("libx264", "libx265")
        and (frame.width % 2 or frame.height % 2)
        and "444" not in frame.format.name
    )
    if _holds(name, frame) and not odd:
        return name, options, frame.format.name
    if _holds("ffv1", frame):
        return *ENCODERS["ffv1"], frame.format.name
    if frame.format.is_rgb or frame.format.has_palette:
        has_alpha = len(frame.format.components) == 4
        return *ENCODERS["ffv1"], (("bgr0", "bgra"), ("gbrp16le", "gbrap16le"))[depth(frame) > 8][has_alpha]
    return *ENCODERS["h264" if codec.lossy else "ffv1"], "yuv444p10le" if depth(frame) > 8 else "yuv444p"


def _layer_encoder(frame: av.VideoFrame) -> tuple[str, dict[str, str], str]:
    if depth(frame) > 8:
        return *ENCODERS["ffv1"], "gbrp16le" if frame.format.is_rgb else "gray16le"
    return (
        "libx264rgb" if frame.format.is_rgb else "libx264",
        {"qp": "0", "preset": "veryfast"},
        frame.format.name,
    )


def _unwritable(target: Path, error: Exception) -> OutputError:
    advice = "" if target.suffix.lower() == ".mkv" else "; a .mkv file holds more kinds of track"
    return OutputError(f"{target}: cannot be written ({error}){advice}")


@contextmanager
def write_video(source: Video, target: Path, *, layer: bool) -> Iterator[VideoWriter]:
    """`target` appears only if the block succeeds."""
    muxer = MUXERS[target.suffix.lower()]
    if muxer == "avi" and source.container.format.name != "avi":
        raise OutputError(f"{target}: AVI cannot hold this video's timestamps; write a .mkv or .mp4 file")
    options = {"avoid_negative_ts": "disabled"} if muxer == "matroska" else {}
    with atomic_path(target) as partial, partial.open("wb") as file:
        container = av.open(file, "w", muxer, container_options=options)
        try:
            writer = VideoWriter(container, source, target, layer)
            yield writer
            writer.finish()
            container.close()
        except av.FFmpegError as error:
            raise _unwritable(target, error) from error
        finally:
            with suppress(av.FFmpegError, OSError):
                container.close()
