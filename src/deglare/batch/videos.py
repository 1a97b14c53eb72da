"""One video to its products, a frame at a time."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import av

from deglare.batch.plan import Job
from deglare.inference.result import Result
from deglare.media.picture import Picture
from deglare.media.video.frames import Converter
from deglare.media.video.reading import open_video
from deglare.media.video.writing import write_video


def process_video(
    job: Job,
    remove: Callable[[Iterator[Picture]], Iterator[Result]],
    measure: Callable[[Result], dict[str, Any]] | None,
    advance: Callable[[int, int | None], None],
    threads: int | None,
) -> tuple[bool, dict[str, Any]]:
    """Whether any frame has glare, and each frame's figures."""
    has_glare, frames = False, []
    with ExitStack() as stack:
        video = stack.enter_context(open_video(job.source))
        start = partial(write_video, video, threads=threads)
        writers = [
            (product, stack.enter_context(start(target, layer=not product.is_result)))
            for product, target in job.outputs
        ]
        waiting: deque[tuple[av.VideoFrame, Converter, Picture]] = deque()

        def pictures() -> Iterator[Picture]:
            converter = None
            for part in video.contents():
                if isinstance(part, av.VideoFrame):
                    converter = converter or Converter(part)
                    waiting.append((part, converter, converter.picture(part)))
                    yield waiting[-1][2]
                else:
                    for _, writer in writers:
                        writer.copy(part)

        for done, result in enumerate(remove(pictures()), 1):
            frame, converter, picture = waiting.popleft()
            has_glare = has_glare or result.has_glare
            if measure:
                frames.append({"time": frame.time, **measure(result)})
            for product, writer in writers:
                writer.write(frame, converter, product.render(picture, result).pixels, result.specular)
            advance(done, video.stream.frames or None)
    return has_glare, {"frames": frames} if measure else {}
