"""Several pictures in one reply, as a form, which a browser can take apart by itself."""

import io
import json
from secrets import token_hex
from typing import Any

from PIL import Image
from starlette.responses import Response

from deglare.media.formats import WRITABLE
from deglare.media.picture import Picture, Pixels
from deglare.media.vips import from_picture

LOSSLESS_UP_TO = 2 * 10**6
"""Pixels. As JPEG, a larger picture is small enough for the page to keep those of a whole batch."""


def form_reply(files: dict[str, bytes], **facts: Any) -> Response:
    boundary, parts = token_hex(16), []
    for name, content in (files | {"facts": json.dumps(facts).encode()}).items():
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"; filename="{name}"\r\n\r\n'
        parts += [head.encode(), content, b"\r\n"]
    body = b"".join([*parts, f"--{boundary}--\r\n".encode()])
    return Response(body, media_type=f"multipart/form-data; boundary={boundary}")


def png(pixels: Pixels) -> bytes:
    """Of 8-bit pixels or of flags, compressed in haste."""
    if pixels.dtype == bool:
        return _encoded(pixels, "PNG", compress_level=1)
    return bytes(from_picture(Picture(pixels)).pngsave_buffer(compression=1))


def photo(pixels: Pixels) -> bytes:
    """Of H x W x 1 or 3 pixels that are only to be looked at."""
    height, width, channels = pixels.shape
    if height * width <= LOSSLESS_UP_TO or max(height, width) > WRITABLE[".jpg"].longest_side:
        return png(pixels)
    return _encoded(pixels if channels == 3 else pixels[..., 0], "JPEG", quality=95, subsampling=0)


def _encoded(pixels: Pixels, format_: str, **options: int) -> bytes:
    Image.fromarray(pixels).save(content := io.BytesIO(), format_, **options)
    return content.getvalue()
