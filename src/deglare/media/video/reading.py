"""Decoding a video file, and refusing one that is damaged."""

from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

from deglare.errors import ImageError, InputNotFoundError
from deglare.media.picture import check_header
from deglare.media.video.containers import whole_container


@dataclass(frozen=True)
class Video:
    path: Path
    container: InputContainer
    stream: av.VideoStream
    companions: list[Stream]
    """Sound and subtitles, which are copied."""

    def contents(self) -> Iterator["av.VideoFrame | av.Packet[Stream]"]:
        """Decoded frames, each with a timestamp, and the companions' packets, in the file's order."""
        size, last = (self.stream.codec_context.width, self.stream.codec_context.height), None
        # AVI has no timestamps, only numbered slots, and FFmpeg's guesses from those can be a frame late.
        slots: deque[int | None] = deque()
        with _explaining(self.path):
            for packet in self.container.demux(self.stream, *self.companions):
                if packet.is_corrupt:
                    raise ImageError("is damaged or cut short")
                if packet.stream != self.stream:
                    yield from [packet] if packet.size else []
                    continue
                if packet.size and self.container.format.name == "avi":
                    slots.append(packet.dts)
                for frame in self.stream.decode(packet):
                    if frame.is_corrupt:
                        raise ImageError(f"has a damaged frame near {frame.time or 0:.2f} s")
                    if (frame.width, frame.height) != size:
                        raise ImageError(f"changes its size near {frame.time or 0:.2f} s; split it there")
                    stamp = slots.popleft() if slots else frame.best_effort_timestamp
                    if stamp is None:
                        stamp = 0 if last is None else last + (frame.duration or 1)
                    frame.pts = last = stamp
                    yield frame.reformat(format="rgba") if _has_clear_palette(frame) else frame
            if last is None:
                raise ImageError("has no frames")


def _has_clear_palette(frame: av.VideoFrame) -> bool:
    """Its pixel format does not tell of this transparency."""
    return bool(frame.format.has_palette and min(bytes(frame.planes[1])[3::4]) < 255)


@contextmanager
def open_video(path: Path) -> Iterator[Video]:
    if not path.is_file():  # Opening a FIFO would wait for ever.
        raise InputNotFoundError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    with ExitStack() as stack:
        with _explaining(path):
            file = stack.enter_context(path.open("rb"))
            container = stack.enter_context(av.open(file, "r", format=whole_container(file)))
            moving = [
                each for each in container.streams.video if not each.disposition & Disposition.attached_pic
            ]
            if len(moving) != 1:
                raise ImageError(f"has {len(moving)} video tracks, not one")
            (stream,) = moving
            if stream.codec_context is None:
                raise ImageError("is in a codec that cannot be decoded")
            check_header(stream.codec_context.width, stream.codec_context.height)
            # Otherwise the decoder paints over damage and says nothing. TIFF's would refuse any unknown tag.
            if stream.codec_context.name != "tiff":
                stream.codec_context.options = {"err_detect": "crccheck+explode"}
        yield Video(path, container, stream, [*container.streams.audio, *container.streams.subtitles])


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except ImageError as error:
        raise ImageError(f"{path}: {error}") from error
    except MemoryError:  # FFmpeg's is an FFmpegError too.
        raise
    except av.error.PatchWelcomeError as error:
        raise ImageError(f"{path}: uses a feature that FFmpeg does not support") from error
    except (av.FFmpegError, OSError) as error:
        if not isinstance(error, av.FFmpegError):
            raise ImageError(f"{path}: cannot be read ({error.strerror})") from error
        raise ImageError(
            f"{path}: cannot be decoded; it may be damaged or cut short ({error.strerror})"
        ) from error
