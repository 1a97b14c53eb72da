"""Whether a video is interlaced, and which field comes first."""

from fractions import Fraction

import av
from av.filter import Graph

# FFmpeg's field orders. Below these are unknown and progressive.
TOP_FIRST = (2, 4)
BOTTOM_FIRST = (3, 5)


def field_order(stream: av.VideoStream, frame: av.VideoFrame) -> int:
    """What the track states, unless its frames say otherwise."""
    stated = stream.codec_context.field_order
    if not frame.interlaced_frame:
        return stated
    orders = BOTTOM_FIRST if _is_bottom_first(frame) else TOP_FIRST
    return stated if stated in orders else orders[0]


def is_interlaced(stream: av.VideoStream, frame: av.VideoFrame) -> bool:
    return frame.interlaced_frame or stream.codec_context.field_order in (*TOP_FIRST, *BOTTOM_FIRST)


def _is_bottom_first(frame: av.VideoFrame) -> bool:
    """PyAV shows this flag only to filters."""
    graph = Graph()
    graph.link_nodes(
        graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)),
        graph.add("select", "eq(interlace_type,BOTTOMFIRST)"),
        graph.add("buffersink"),
    ).configure()
    graph.push(frame)
    try:
        graph.pull()
    except av.BlockingIOError:
        return False
    return True
