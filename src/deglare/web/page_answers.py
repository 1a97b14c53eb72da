"""What the page asks for. Its strokes come as the JSON file `marks`. These block, as the API's answers do."""

from pathlib import Path

import cv2
import numpy as np
from starlette.responses import JSONResponse, Response

from deglare.batch import products
from deglare.errors import OptionError
from deglare.inference.result import Result
from deglare.media.encoding import Encoding
from deglare.media.formats import WRITABLE, format_of_file
from deglare.media.picture import Picture, Pixels
from deglare.media.tags import as_shown
from deglare.web import picking
from deglare.web.answers import as_file
from deglare.web.forms import form_reply, photo, png
from deglare.web.marks import FARTHEST, Frame, Mark, drawn, force_mask, read_marks, within_mask
from deglare.web.preview import Preview, displayed
from deglare.web.work import Work

THUMBNAIL = 96
TRAINING_READS = ("JPEG", "PNG", "WebP", "BMP")
"""Formats that training decodes to the same pixels, unturned."""


def preview(work: Work) -> Response:
    """The upright picture and all of its layers. With `keep`, also a token for `correct` and `pick`."""
    marks, keep, model = _marks(work), work.upload.flag("keep"), work.remover().loaded
    made = Preview(work.picture(), model)
    files, facts = _patches(made, marks, work)
    before = as_shown(displayed(made.source.pixels, made.source.encoding), made.frame.turn)
    files |= {"before": photo(before), "thumbnail": png(_shrunk(before))}
    work.check()
    token = work.shelf.keep(made) if keep else None
    return form_reply(files, **facts, token=token)


def correct(work: Work) -> Response:
    """The layers in the windows that differ between these marks and the last."""
    marks, token = _marks(work), _token(work)
    kept = work.shelf.find(token)
    with kept.lock:
        try:
            files, facts = _patches(kept, marks, work)
        except BaseException:
            # It is half updated, and the page has seen none of it.
            work.shelf.forget(token)
            raise
    return form_reply(files, **facts)


def pick(work: Work) -> Response:
    x, y, reach = (work.upload.whole_number(name) for name in ("x", "y", "reach"))
    if not all(0 <= value <= FARTHEST for value in (x, y, reach)):
        raise OptionError(f"x, y and reach must be from 0 to {FARTHEST}")
    kept = work.shelf.find(_token(work))
    with kept.lock:
        mark = picking.pick(kept, np.array([x, y], np.int32), reach)
    return JSONResponse(mark and mark._asdict() | {"points": mark.points.tolist()})


def forget(work: Work) -> Response:
    work.shelf.forget(_token(work))
    return Response(status_code=204)


def result(work: Work) -> Response:
    picture, found, _ = _run(work, work.upload.number("strength", 1))
    return as_file(work.upload, products.diffuse_pictures(""), picture, found)


def masks(work: Work) -> Response:
    """The mask that `--masks` writes, and the marks as `--force` and `--within` take them."""
    _, found, given = _run(work, strength=0)
    layers = {"masks": products.MaskStyle().pixels(found)} | given
    return form_reply({name: png(pixels) for name, pixels in layers.items()})


def labels(work: Work) -> Response:
    """The marks as a map of regions and, if training cannot read the upload, the photo as PNG."""
    upload, picture = work.upload, work.picture()
    files = {"regions": png(drawn(_marks(work), Frame.of(picture)))}
    is_named = Path(upload.name).suffix.lower() in WRITABLE
    if not is_named or format_of_file(upload.image).name not in TRAINING_READS:
        files["photo"] = png(displayed(np.atleast_3d(picture.pixels), Encoding.of(picture)))
    return form_reply(files)


def _marks(work: Work) -> list[Mark]:
    return read_marks(work.upload.files.get("marks"))


def _token(work: Work) -> str:
    return work.upload.fields.get("token", "")


def _run(work: Work, strength: float) -> tuple[Picture, Result, dict[str, Pixels]]:
    marks, remover, picture = _marks(work), work.remover(), work.picture()
    regions = drawn(marks, Frame.of(picture))
    given = {"force": force_mask(regions), "within": within_mask(regions)} if marks else {}
    found = remover(picture, strength=strength, force=given.get("force"), within=given.get("within"))
    work.check()
    return picture, found, given


def _patches(made: Preview, marks: list[Mark], work: Work) -> tuple[dict[str, bytes], dict[str, object]]:
    files, windows = dict[str, bytes](), []
    for number, ((rows, columns), layers) in enumerate(made.update(marks, work.check)):
        for name, pixels in layers.items():
            work.check()
            files[f"{name}-{number}"] = png(as_shown(pixels, made.frame.turn))
        corners = made.frame.shown(np.array([[columns.start, rows.start], [columns.stop - 1, rows.stop - 1]]))
        box = [*corners.min(0).tolist(), *(np.ptp(corners, axis=0) + 1).tolist()]
        windows.append(dict(zip(("x", "y", "width", "height"), box, strict=True)))
    return files, {"share": np.count_nonzero(made.removed) / made.removed.size, "windows": windows}


def _shrunk(pixels: Pixels) -> Pixels:
    step = max(1, max(pixels.shape[:2]) // (4 * THUMBNAIL))
    sparse = np.ascontiguousarray(pixels[::step, ::step])
    size = [max(1, side * THUMBNAIL // max(sparse.shape[:2])) for side in sparse.shape[1::-1]]
    return cv2.resize(sparse, size, interpolation=cv2.INTER_AREA)
