"""JPEG. Writing with the source's own tables leaves clean blocks almost exactly as they were."""

import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL import JpegImagePlugin

from deglare.media import pillow, vips
from deglare.media.picture import Picture, check_header
from deglare.media.tags import blank_previews


def read(path: Path) -> Picture:
    with vips.opened(path, "jpegload") as image:
        picture = vips.to_picture(image)
    with pillow.admitting(picture), warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        header = JpegImagePlugin.jpeg_factory(file)
        stated = header.info.get("jfif_unit") in (1, 2)
        dpi = header.info["dpi"] if stated else None
        check_header(*header.size, frames=_full_frames(header))
    return replace(picture, tags=replace(picture.tags, dpi=dpi or picture.tags.dpi))


def _full_frames(header: JpegImagePlugin.JpegImageFile) -> int:
    """Stereo pairs count. The previews and gain maps that cameras append do not."""
    size, mode, frames = header.size, header.mode, 1
    # An editor that drops the appended pictures often leaves their index behind.
    with suppress(ValueError, SyntaxError, OSError):
        for frame in range(1, getattr(header, "n_frames", 1)):
            header.seek(frame)
            is_gain_map = b"hdrgm" in header.info.get("xmp", b"")
            frames += (header.size, header.mode) == (size, mode) and not is_gain_map
    return frames


def write(picture: Picture, path: Path) -> None:
    with pillow.admitting(picture):
        options = _settings_of(picture.source) if picture.source else {"quality": 95, "subsampling": 0}
    path.write_bytes(
        pillow.encode(pillow.to_image(picture), "JPEG", **pillow.tag_options(picture), **options)
    )


def _settings_of(source: Path) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"), JpegImagePlugin.JpegImageFile(source) as original:
        captions = (blank_previews(block) for marker, block in original.applist if marker == "APP13")
        return {
            "qtables": list(original.quantization.values()),
            "subsampling": max(JpegImagePlugin.get_sampling(original), 0),
            "comment": original.info.get("comment"),
            "extra": b"".join(b"\xff\xed" + (len(block) + 2).to_bytes(2) + block for block in captions),
        }
