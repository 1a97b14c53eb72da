"""What each endpoint makes of an upload. These block, so they run on worker threads."""

from dataclasses import dataclass, replace
from pathlib import Path
from secrets import token_hex
from urllib.parse import quote

import numpy as np
from starlette.responses import JSONResponse, Response

from deglare.batch import products
from deglare.batch.figures import measure
from deglare.errors import OptionError
from deglare.inference.inputs import as_picture
from deglare.inference.remover import Remover
from deglare.inference.result import Result
from deglare.inference.source import by_bands
from deglare.media.encoding import Encoding
from deglare.media.formats import WRITABLE, format_for_name, format_of_file
from deglare.media.images import read_picture
from deglare.media.picture import Picture, Pixels
from deglare.media.tags import as_shown, as_stored, orientation
from deglare.media.vips import from_picture
from deglare.web.uploads import Upload


@dataclass(frozen=True)
class Work:
    upload: Upload
    remover: Remover

    def run(self, strength: float) -> tuple[Picture, Result]:
        upload, picture = self.upload, read_picture(self.upload.image)
        within = as_picture(upload.within) if upload.within else None
        if within and upload.flag("upright"):
            within = replace(within, pixels=as_stored(within.pixels, orientation(picture.tags)))
        threshold = upload.number("threshold", 0.5)
        return picture, self.remover(picture, strength=strength, threshold=threshold, within=within)

    def file(self, product: products.Product, picture: Picture, result: Result) -> Response:
        """The product as the command writes it. A name with no picture's suffix takes its content's."""
        name = Path(self.upload.name)
        if name.suffix.lower() not in WRITABLE:
            suffix = next(iter(format_of_file(self.upload.image).suffixes), ".png")
            name = Path((name.stem.strip(".") or "image") + suffix)
        name = product.name(name)
        target = self.upload.image.with_name("result" + name.suffix)
        product.write(picture, result, target)
        codec = format_for_name(target).codec
        return Response(
            target.read_bytes(),
            media_type="image/x-portable-anymap" if codec == "netpbm" else f"image/{codec}",
            headers={
                "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name.name, errors='replace')}"
            },
        )


def remove(work: Work) -> Response:
    return work.file(products.diffuse_pictures(""), *work.run(work.upload.number("strength", 1)))


def detect(work: Work) -> Response:
    upload, dilate = work.upload, work.upload.number("dilate", 0)
    if not float(dilate).is_integer():
        raise OptionError(f"dilate must be a whole number, not {dilate}")
    style, as_json = products.MaskStyle(int(dilate), upload.flag("soft")), upload.flag("json")
    picture, result = work.run(strength=0)
    if as_json:
        return JSONResponse(measure(style.hard_mask(result), result.clipped))
    return work.file(products.masks("", style), picture, result)


def preview(work: Work) -> Response:
    """Upright 8-bit PNG layers for the page, as a form, which a browser can take apart by itself."""
    picture, result = work.run(strength=1)
    encoding = Encoding.of(picture)
    before, after = (
        _displayed(np.atleast_3d(pixels), encoding) for pixels in (picture.pixels, result.diffuse)
    )
    layers = {
        "before": before,
        "specular": np.maximum(before, after) - after,
        "mask": result.mask * np.uint8(255),
        "clipped": result.clipped * np.uint8(255),
    }
    boundary, parts = token_hex(16), []
    for name, pixels in layers.items():
        upright = from_picture(Picture(as_shown(pixels, orientation(picture.tags))))
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"; filename="{name}.png"\r\n\r\n'
        # The picture hardly compresses, and it only crosses this machine.
        parts += [head.encode(), upright.pngsave_buffer(compression=int(name != "before")), b"\r\n"]
    return Response(
        b"".join([*parts, f"--{boundary}--\r\n".encode()]),
        media_type=f"multipart/form-data; boundary={boundary}",
        headers={"Glare-Share": repr(float(np.count_nonzero(result.mask) / result.mask.size))},
    )


def _displayed(pixels: Pixels, encoding: Encoding) -> Pixels:
    if pixels.dtype == np.uint8 and encoding == Encoding(pixels.shape[2], 255) and encoding.colours < 4:
        return pixels

    def show(band: Pixels) -> Pixels:
        # What is fully transparent shows as mid gray, because its stored colour means nothing.
        planes = np.where(encoding.visible(band), np.rint(encoding.display(band) * 255), 128)
        return np.moveaxis(planes.astype(np.uint8), 0, 2)

    return np.concatenate(list(by_bands(show, pixels)))
