"""Encoding frames into a file that is otherwise like its source."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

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
from deglare.media.video.encoders import layer_encoder, result_encoder
from deglare.media.video.fields import field_order
from deglare.media.video.frames import Converter, depth, frame_of
from deglare.media.video.grafting import Graft
from deglare.media.video.losses import BOOKKEEPING, STATISTICS, Loss, compare, streams_left
from deglare.media.video.reading import Video

TAGS = ("color_range", "colorspace", "color_primaries", "color_trc")
BOXED = ("mp4", "mov")
COMMON_TAGS = ("title", "artist", "album", "comment", "copyright", "date", "genre", "creation_time")
"""Those that FFmpeg writes into both kinds of `BOXED` file unasked, where players look for them."""


class VideoWriter:
    """A `layer`, such as a mask, is lossless and silent. Its encoder opens with the first frame."""

    def __init__(self, file: BinaryIO, source: Video, target: Path, layer: bool, threads: int | None) -> None:
        self._file, self._source, self._target, self._layer = file, source, target, layer
        self._muxer, self._threads = MUXERS[target.suffix.lower()], threads
        self._stream: av.VideoStream | None = None
        self._first: av.VideoFrame | None = None
        self._copies: dict[int, Stream] = {}
        self._waiting: list[av.Packet[Stream]] = []
        self._durations: dict[int | None, int] = {}

        self._companions = [] if layer else source.companions
        self._graft, self._grafts = None, False
        if not layer and "mov" in source.container.format.name:
            self._grafts = self._muxer in BOXED
            if self._grafts:  # What FFmpeg does not know, such as Apple's spatial sound, is grafted too.
                self._companions = [each for each in self._companions if each.codec_context]
            self._graft = Graft(source.path, {each.id for each in (source.stream, *self._companions)})
        # By name, since PyAV prints a Python file's errors. The prefix stops it from being read as a URL.
        name, options = f"file:{file.name}", self._options()
        self._container: OutputContainer = av.open(name, "w", self._muxer, container_options=options)

    def copy(self, packet: "av.Packet[Stream]") -> None:
        assert packet.stream is not None
        if packet.stream not in self._companions:
            return
        if self._stream is None:
            self._waiting.append(packet)
        else:
            packet.stream = self._copies[packet.stream.index]
            with _explaining(self._target):
                self._container.mux(packet)

    def write(self, original: av.VideoFrame, converter: Converter, pixels: Pixels, change: Pixels) -> None:
        """Write `pixels` in the place of `original`, from which they differ only where `change` is not 0."""
        with _explaining(self._target):
            if self._layer:
                frame = frame_of(pixels)
                stream = self._stream or self._start(original, frame)
            else:
                stream = self._stream or self._start(original, original)
                frame = converter.changed(original, pixels, change, stream.codec_context.pix_fmt or "")
            frame.pts, frame.time_base, frame.pict_type = original.pts, original.time_base, PictureType.NONE
            self._durations[original.pts] = original.duration
            self._encode(frame)

    def finish(self) -> list[Loss]:
        """Complete the file, and say what it lacks of the source."""
        with _explaining(self._target):
            assert self._stream is not None
            assert self._first is not None
            bits = av.VideoFormat(self._stream.codec_context.pix_fmt or "").components[0].bits
            self._encode(None)
            self._container.close()
            if self._layer:
                return []
            losses = []
            if bits < depth(self._first):
                losses.append(Loss(f"the depth beyond {bits} bits", "the encoder takes no more"))
            if self._graft:
                losses += self._graft.apply(self._file) if self._grafts else self._graft.left_behind()
            self._file.seek(0)
            with av.open(self._file, "r", self._muxer) as written:
                if not self._graft:
                    losses += streams_left(self._source, written)
                return [*losses, *compare(self._source, self._first, written)]

    def abandon(self) -> None:
        with suppress(av.FFmpegError, OSError):
            self._container.close()

    def _options(self) -> dict[str, str]:
        if self._muxer == "matroska":
            return {"avoid_negative_ts": "disabled"}
        if self._graft and self._grafts:
            # Grafted tracks keep their edit lists, which are in the movie's ticks, and their references.
            options = {
                "movie_timescale": str(self._graft.timescale or 1000),
                "use_stream_ids_as_track_ids": "1",
            }
            return options | {"write_tmcd": "0"} if self._graft.moves_tracks else options
        tags = (name.lower() for name in self._source.container.metadata if not BOOKKEEPING.fullmatch(name))
        if self._muxer in BOXED and not self._layer and not set(tags) <= set(COMMON_TAGS):
            return {"movflags": "use_metadata_tags"}
        return {}

    def _encode(self, frame: av.VideoFrame | None) -> None:
        assert self._stream is not None
        for packet in self._stream.encode(frame):
            packet.duration = self._durations.pop(packet.pts, 0)
            self._container.mux(packet)

    def _start(self, original: av.VideoFrame, like: av.VideoFrame) -> av.VideoStream:
        source, container = self._source.stream, self._container
        encoder = layer_encoder(like, container) if self._layer else result_encoder(source, like, container)
        # AVI cannot say when a reordered frame is shown.
        options = encoder.options | {"bf": "0"} if self._muxer == "avi" else encoder.options
        stream = container.add_stream(
            encoder.name, source.guessed_rate or 25, options, time_base=source.time_base
        )
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = like.width, like.height, encoder.pix_fmt
        assert source.time_base is not None
        codec.time_base, codec.thread_type = source.time_base, "AUTO"
        if self._threads:
            codec.thread_count = min(self._threads, 16)  # x265 refuses more.
        if source.sample_aspect_ratio:
            codec.sample_aspect_ratio = source.sample_aspect_ratio
        if (matrix := original.side_data.get("DISPLAYMATRIX")) is not None:
            stream.set_display_matrix(np.frombuffer(bytes(matrix), np.int32).tolist())
        if encoder.name == "libx265" and self._muxer in BOXED:
            codec.codec_tag = "hvc1"  # Apple's players know no other.
        self._stream, self._first = stream, original
        if self._layer:
            codec.color_range = ColorRange.JPEG
        else:
            for tag in TAGS:
                setattr(codec, tag, getattr(original, tag))
            codec.field_order = field_order(source, original)
            codec.chroma_sample_location = original.chroma_location
            self._add_the_rest(stream)
        return stream

    def _add_the_rest(self, stream: av.VideoStream) -> None:
        source, container = self._source, self._container
        stream.id = source.stream.id
        stream.metadata.update(
            {name: value for name, value in source.stream.metadata.items() if not STATISTICS.fullmatch(name)}
        )
        container.metadata.update(source.container.metadata)
        if not (self._graft and self._grafts and self._graft.moves_tracks):
            container.set_chapters(source.container.chapters())
        attachments = source.container.streams.attachments if self._muxer == "matroska" else ()
        for companion in (*self._companions, *attachments):
            twin = self._copies[companion.index] = container.add_stream_from_template(companion, opaque=True)
            twin.metadata.update(companion.metadata)
            twin.id, twin.disposition = companion.id, companion.disposition
        waiting, self._waiting = self._waiting, []
        for packet in waiting:
            self.copy(packet)


@contextmanager
def _explaining(target: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except ValueError as error:  # PyAV's refusal of a codec that the container cannot hold.
        advice = "" if target.suffix.lower() == ".mkv" else "; a .mkv file holds more kinds of track"
        raise OutputError(f"{target}: cannot be written ({error}){advice}") from error
    except (av.FFmpegError, OSError) as error:
        raise OutputError(f"{target}: cannot be written ({error.strerror or error})") from error


@contextmanager
def write_video(
    source: Video, target: Path, *, layer: bool, threads: int | None = None
) -> Iterator[VideoWriter]:
    """`target` appears only if the block succeeds. What it then lacks of `source` is logged."""
    if MUXERS[target.suffix.lower()] == "avi" and source.container.format.name != "avi":
        raise OutputError(f"{target}: AVI cannot hold this video's timestamps; write a .mkv or .mp4 file")
    with atomic_path(target) as partial, partial.open("w+b") as file:
        writer = VideoWriter(file, source, target, layer, threads)
        try:
            yield writer
            losses = writer.finish()
        finally:
            writer.abandon()
    for loss in dict.fromkeys(losses):
        logging.getLogger("deglare").warning(f"{source.path}: dropped {loss.what} ({loss.why})")
