"""What the API makes of an upload. These block, so they run on worker threads."""

from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from starlette.responses import JSONResponse, Response

from deglare.batch import products
from deglare.batch.figures import measure
from deglare.errors import OutputError
from deglare.inference.inputs import as_picture
from deglare.inference.result import Result
from deglare.media.formats import WRITABLE, format_for_name, format_of_file
from deglare.media.picture import Picture
from deglare.media.tags import as_stored, orientation
from deglare.web.dropped import hearing_warnings
from deglare.web.uploads import Upload
from deglare.web.work import Work

LONGEST_NOTE = 1000
"""Characters, since clients refuse long headers."""


def remove(work: Work) -> Response:
    picture, result = _run(work, work.upload.number("strength", 1))
    return as_file(work.upload, products.diffuse_pictures(""), picture, result)


def detect(work: Work) -> Response:
    upload = work.upload
    style, as_json = (
        products.MaskStyle(upload.whole_number("dilate"), upload.flag("soft")),
        upload.flag("json"),
    )
    picture, result = _run(work, strength=0)
    if as_json:
        return JSONResponse(measure(style.hard_mask(result), result.clipped))
    return as_file(upload, products.masks("", style), picture, result)


def _run(work: Work, strength: float) -> tuple[Picture, Result]:
    upload, remover, picture = work.upload, work.remover(), work.picture()
    turn = orientation(picture.tags) if upload.flag("upright") else 1

    def mask(name: str) -> Picture | None:
        given = as_picture(upload.files[name]) if name in upload.files else None
        return given and replace(given, pixels=as_stored(given.pixels, turn))

    threshold = upload.number("threshold", 0.5)
    result = remover(
        picture, strength=strength, threshold=threshold, within=mask("within"), force=mask("force")
    )
    work.check()
    return picture, result


def as_file(upload: Upload, product: products.Product, picture: Picture, result: Result) -> Response:
    """The product as the command writes it."""
    name = product.name(_with_suffix(upload, picture))
    target = upload.image.with_name("result" + name.suffix)
    try:
        with hearing_warnings() as warnings:
            product.write(picture, result, target)
    except OutputError as error:
        raise OutputError(str(error).replace(str(target), name.name)) from error
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name.name, errors='replace')}"}
    if dropped := "; ".join(line.removeprefix(f"{upload.image}: dropped ") for line in warnings):
        headers["Dropped-Metadata"] = quote(dropped[:LONGEST_NOTE], safe=" ,;()'", errors="replace").strip()
    codec = format_for_name(target).codec
    media_type = "image/x-portable-anymap" if codec == "netpbm" else f"image/{codec}"
    return Response(target.read_bytes(), media_type=media_type, headers=headers)


def _with_suffix(upload: Upload, picture: Picture) -> Path:
    """A name with no picture's suffix takes its content's."""
    name = Path(upload.name)
    if name.suffix.lower() in WRITABLE:
        return name
    suffixes = (
        each for each in format_of_file(upload.image).suffixes if each != ".pgm" or picture.colours == 1
    )
    return Path((name.stem.strip(".") or "image") + next(suffixes, ".png"))
