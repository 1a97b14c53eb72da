"""Test videos, written and read with PyAV alone."""

from fractions import Fraction

import av
import numpy as np
from pictures import ball

TAGS = ("color_range", "colorspace", "color_primaries", "color_trc")
UNEVEN_MS = (0, 40, 80, 90, 200, 233, 500, 540)


def moving(count, *, glare=True, speed=3, size=(96, 128)):
    """A ball that stays, under a highlight that moves."""
    y, x = np.mgrid[: size[0], : size[1]]
    matte = (ball(*size, glare=False) / 255) ** 2.2
    for number in range(count):
        distance = np.hypot(y - size[0] / 2, x - size[1] / 2 - speed * (number - count / 2))
        light = matte + glare * 3 * np.exp(-((distance / 4) ** 2))[..., None]
        yield np.rint(255 * light.clip(0, 1) ** (1 / 2.2)).astype(np.uint8)


def save_video(
    path,
    codec="libx264",
    pix_fmt="yuv420p",
    *,
    audio=None,
    rotation=0,
    tags=None,
    size=(96, 128),
    options=None,
    fields=None,
    prepare=lambda container: None,
    **muxing,
):
    """`fields` is `tff` or `bff`, for an interlaced video. `prepare` adds to the container."""
    is_avi = str(path).lower().endswith(".avi")
    unit = Fraction(1, 25 if is_avi else 1000)
    with av.open(str(path), "w", container_options=muxing) as container:
        container.metadata["title"] = "Größe"
        quiet = {"x265-params": "log-level=none"} if "265" in codec else {}
        video = container.add_stream(codec, 25, quiet | (options or {}), time_base=unit)
        encoder = video.codec_context
        encoder.height, encoder.width, encoder.pix_fmt, encoder.time_base = *size, pix_fmt, unit
        if codec in ("mjpeg", "mpeg4"):
            encoder.qmax = 4
        for name, value in (tags or {}).items():
            setattr(encoder, name, value)
        if rotation:
            video.set_display_rotation(rotation)
        if fields:
            encoder.field_order = {"tff": 2, "bff": 3}[fields]
        sound = audio and container.add_stream(audio, 48000, layout="mono")
        prepare(container)
        if sound:
            tone = av.AudioFrame.from_ndarray(
                np.sin(np.arange(28000, dtype=np.float32)[None] / 9), "flt", "mono"
            )
            tone.sample_rate, tone.pts = 48000, 0
            container.mux([*sound.encode(tone), *sound.encode(None)])
        for pixels, stamp in zip(
            moving(8, size=size), (0, 1, 2, 4, 5, 9, 10, 11) if is_avi else UNEVEN_MS, strict=True
        ):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            if any(part.is_alpha for part in av.VideoFormat(pix_fmt).components):
                ramp = np.broadcast_to(np.linspace(40, 255, size[1]).astype(np.uint8), size)
                frame = av.VideoFrame.from_ndarray(np.dstack([pixels, ramp]), "rgba")
            if fields:
                frame = filtered(frame, "setfield", fields)
            if tags:
                frame = frame.reformat(
                    format=pix_fmt, dst_colorspace=tags["colorspace"], dst_color_range=tags["color_range"]
                )
            frame.pts, frame.time_base = stamp, unit
            container.mux(video.encode(frame))
        container.mux(video.encode(None))
    return path


def filtered(frame, name, arguments):
    graph = av.filter.Graph()
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
    )
    graph.link_nodes(source, graph.add(name, arguments), graph.add("buffersink")).configure()
    graph.push(frame)
    return graph.pull()


def frames_of(path):
    with av.open(str(path)) as container:
        return list(container.decode(video=0))


def times_of(path):
    return [frame.best_effort_timestamp * frame.time_base for frame in frames_of(path)]


def sound_of(path):
    with av.open(str(path)) as container:
        return [(bytes(each), each.pts * each.time_base) for each in container.demux(audio=0) if each.size]
