"""What the server does behind the page's corrections."""

import asyncio
from threading import Event, Timer

import httpx
import numpy as np
import pytest
from pictures import ball, save
from starlette.exceptions import HTTPException
from starlette.requests import Request

from deglare.inference.tiling import whole
from deglare.media.picture import Picture
from deglare.media.tags import as_shown
from deglare.web import page_answers, shelf
from deglare.web.app import Service
from deglare.web.limits import Limits
from deglare.web.marks import Frame, Mark, drawn, force_mask, within_mask
from deglare.web.picking import pick
from deglare.web.preview import Preview, PreviewRemover
from deglare.web.uploads import Form


@pytest.fixture(scope="module")
def model():
    return PreviewRemover(device="cpu").loaded


def dab(kind, x, y, width=30):
    return Mark(kind, width, np.array([[x, y]], np.int32))


def go_on():
    pass


@pytest.mark.parametrize("turn", range(1, 9))
def test_marks_land_where_the_viewer_shows_them(turn):
    frame, mark = Frame((5, 8), turn), dab("remove", 3, 1, width=1)
    assert np.argwhere(as_shown(drawn([mark], frame), turn)).tolist() == [[1, 3]]
    np.testing.assert_array_equal(frame.shown(frame.stored(mark.points)), mark.points)


def test_windows_add_up_to_what_a_whole_call_gives(model, remover, monkeypatch):
    pixels = np.hstack([ball(160, 300)] * 4)
    preview, looks = Preview(Picture(pixels), model), []
    [(window, layers)] = preview.update([], go_on)
    assert window == whole(pixels.shape)
    correct = model.correct
    monkeypatch.setattr(model, "correct", lambda *planes: looks.append(1) or correct(*planes))
    left, right, guard = dab("remove", 150, 80), dab("remove", 1050, 80), dab("protect", 450, 80)
    # The whole and one close-up, however many strokes there are elsewhere. Protection needs no look.
    for marks, count in (([left], 2), ([left, right], 2), ([left, right, guard], 0), ([right, guard], 1)):
        looks.clear()
        patches = preview.update(marks, go_on)
        assert len(looks) == count
        assert sum(patch["mask"].size for _, patch in patches) < layers["mask"].size / 2
        for window, patch in patches:
            for name, layer in layers.items():
                layer[window] = patch[name]
        regions = drawn(marks, preview.frame)
        result = remover(pixels, force=force_mask(regions), within=within_mask(regions))
        np.testing.assert_allclose(layers["specular"].astype(int), result.specular, atol=4)
        assert (layers["guessed"] != result.guessed).mean() < 0.001
    assert preview.update(marks, go_on) == []


@pytest.mark.parametrize("pixels", [ball(), ball()[..., 1], ball().astype(np.uint16) * 257], ids=range(3))
def test_a_click_near_a_highlight_that_stands_outlines_it(model, pixels):
    preview = Preview(Picture(pixels), model)
    preview.update([dab("protect", 64, 48, 200)], go_on)
    forced = force_mask(drawn([pick(preview, np.array([70, 48]), 5)], preview.frame)) > 0
    assert forced[ball().min(2) > 200].all()
    assert forced.sum() < 30**2


def test_a_kept_picture_expires(monkeypatch):
    timers = []
    monkeypatch.setattr(shelf, "Timer", lambda *arguments: timers.append(Timer(*arguments)) or timers[-1])
    kept = shelf.Shelf(Limits(kept_seconds=0))
    token = kept.keep("a preview")
    timers[0].join()
    with pytest.raises(HTTPException, match="410"):
        kept.find(token)


def test_work_stops_when_its_client_has_gone(tmp_path):
    upload = httpx.Request(
        "POST", "http://localhost/", files={"image": save(tmp_path / "a.png").read_bytes()}
    )
    messages, started = [{"type": "http.request", "body": upload.read()}], Event()
    headers = [(name.lower(), value) for name, value in upload.headers.raw]

    async def receive():
        if messages:
            return messages.pop()
        await asyncio.to_thread(started.wait, 60)
        return {"type": "http.disconnect"}

    def answer(work):
        started.set()
        assert work.abandoned.wait(60)
        return page_answers.preview(work)

    respond = Service("fast", "cpu", Limits()).endpoint(answer, Form(("image",), ()))
    with pytest.raises(HTTPException, match="the client has gone"):
        asyncio.run(respond(Request({"type": "http", "headers": headers, "query_string": b""}, receive)))
