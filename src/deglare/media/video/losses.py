"""Finding what a written video lacks of its source, by reading it back. FFmpeg drops things in silence."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import av
from av.container import InputContainer
from av.stream import Disposition

from deglare.media.metadata.dropped import SHOWS_GLARE, UNTRUE
from deglare.media.video.fields import is_interlaced
from deglare.media.video.reading import Video

NO_PLACE = "it cannot be written to this kind of file"

BOOKKEEPING = re.compile(
    "major_brand|minor_version|compatible_brands|handler_name|vendor_id|encoder|software|duration(-.*)?", re.I
)
"""Tags that each muxer writes for itself."""
STATISTICS = re.compile(r"(bps|number_of_bytes|number_of_frames|_statistics_\w+)(-.*)?", re.I)
SIDE_DATA = {
    "DISPLAYMATRIX": "the rotation",
    "SPHERICAL": "the spherical projection",
    "STEREO3D": "the stereo layout",
    "ICC_PROFILE": "the colour profile",
    "MASTERING_DISPLAY_METADATA": "the HDR mastering display",
    "CONTENT_LIGHT_LEVEL": "the HDR light levels",
    "AMBIENT_VIEWING_ENVIRONMENT": "the HDR viewing environment",
    "DYNAMIC_HDR_PLUS": "HDR10+ metadata",
    "DOVI_METADATA": "Dolby Vision metadata",
    "dovi_conf": "Dolby Vision metadata",
    "A53_CC": "closed captions",
    "S12M_TIMECODE": "the timecode in each frame",
    "frame_cropping": "the crop",
    "hevc_conf": "the second layer of the picture",
}
"""FFmpeg's names: in capitals for a frame's, and else for a track's."""


class Loss(NamedTuple):
    what: str
    why: str


def compare(source: Video, first: av.VideoFrame, written: InputContainer) -> Iterator[Loss]:
    """`first` is the source's first frame."""
    stream = written.streams.video[0]
    frame = next(written.decode(stream))
    for name in sorted(_features(source.stream, first) - _features(stream, frame)):
        yield Loss(name, "it cannot be written with this codec and container")
    if source.container.chapters() and not written.chapters():
        yield Loss("the chapters", NO_PLACE)

    tags = _tags(source.container.metadata, *(each.metadata for each in (source.stream, *source.companions)))
    lost = tags - _tags(written.metadata, *(each.metadata for each in written.streams))
    if any(map(STATISTICS.fullmatch, source.stream.metadata)):
        yield Loss("the picture track's statistics", UNTRUE)
    for name in sorted(name for name in lost if not STATISTICS.fullmatch(name)):
        yield Loss(f"the tag {name!r}", NO_PLACE)


def streams_left(source: Video, written: InputContainer) -> Iterator[Loss]:
    """Of an MKV or AVI source. The boxes of the others say more."""
    streams = source.container.streams
    for stream in streams.video:
        if stream.disposition & Disposition.attached_pic:
            yield Loss("the cover picture", SHOWS_GLARE)
    for data in streams.data:
        yield Loss(f"data track {data.index + 1}", NO_PLACE)
    for attachment in streams.attachments[len(written.streams.attachments) :]:
        yield Loss(f"the attachment {attachment.name!r}", NO_PLACE)


def _features(stream: av.VideoStream, frame: av.VideoFrame) -> set[str]:
    names = [*(kind.name for kind in frame.side_data), *stream.codec_context.coded_side_data]
    features = {SIDE_DATA[name] for name in names if name in SIDE_DATA}
    return features | {"the interlacing flags"} if is_interlaced(stream, frame) else features


def _tags(*tables: dict[str, str]) -> set[str]:
    """Their names, without what containers change: case, spaces and a language at the end."""
    return {
        re.sub(r"-[a-z]{3}$", "", name.lower().replace(" ", "_"))
        for table in tables
        for name, value in table.items()
        if value not in ("", "und") and not BOOKKEEPING.fullmatch(name)
    }
