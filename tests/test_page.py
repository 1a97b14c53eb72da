"""The page, in headless Chromium."""

import io
import os
import re
import shutil
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from zipfile import ZipFile

import httpx
import numpy as np
import pytest
from pictures import ball, files_in, load, save
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from serving import serving

from deglare import extras
from deglare.data.labels import GLARE, NOT_GLARE, open_photos
from deglare.web.models import catalog
from deglare.weights.catalog import SHIPPED

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not (CHROMIUM or os.environ.get("CI")), reason="needs Chromium")
expect.set_options(timeout=30_000)
HEIC = Path(__file__).with_name("ball.heic")
"""`ball()`, as libheif's heif-enc wrote it."""


@pytest.fixture(scope="module")
def hub():
    """A stand-in for the model hub that has nothing. It lists what it was asked for."""

    class Empty(BaseHTTPRequestHandler):
        def refuse(self):
            server.asked.append(self.path)
            self.send_error(404)

        do_GET = do_HEAD = refuse  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Empty) as server:
        server.asked = []
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def browser(tmp_path_factory, hub):
    cache = str(tmp_path_factory.mktemp("hub"))
    variables = {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HOME": cache,
        "HF_HUB_CACHE": cache,
        "HF_HUB_OFFLINE": "0",
        "DEGLARE_BACKBONE": "",
        "no_proxy": "127.0.0.1",
    }
    with serving(tmp_path_factory.mktemp("server"), **variables) as server, sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=CHROMIUM)
        # Pages of one context start much faster.
        yield chromium.new_context(viewport={"width": 1000, "height": 700}, has_touch=True), server.url


@pytest.fixture
def page(browser, command):
    context, url = browser
    page, problems = context.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: is_own(request) or problems.append(request.url))
    page.goto(url)
    yield page
    page.close()
    assert not problems


def is_own(request):
    return request.url.removeprefix("blob:").startswith(request.frame.url) or request.is_navigation_request()


def settle(page):
    expect(page.locator("#view")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#status")).to_be_empty()


def add(page, *paths, wait=True):
    count = page.locator("#list li").count()
    page.set_input_files("#files", paths)
    expect(page.locator("#list li")).to_have_count(count + len(paths))
    if wait:
        settle(page)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def row(page, name):
    return page.locator("#list li", has=page.get_by_text(name, exact=True))


def show(page, name):
    row(page, name).locator(".open").press("Enter")
    settle(page)


def download(page, name):
    with page.expect_download() as started:
        button(page, name).press("Enter")
    return started.value.suggested_filename, Path(started.value.path()).read_bytes()


def unpack(page, name, folder):
    with ZipFile(io.BytesIO(download(page, name)[1])) as archive:
        archive.extractall(folder)
    return files_in(folder)


def spot(page, x, y, size=(128, 96)):
    """Where on the screen a pixel is, of a picture that is fitted in."""
    box = page.locator("#view").bounding_box()
    scale = min(box["width"] / size[0], box["height"] / size[1])
    return (
        box["x"] + box["width"] / 2 + (x + 0.5 - size[0] / 2) * scale,
        box["y"] + box["height"] / 2 + (y + 0.5 - size[1] / 2) * scale,
    )


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def shown_at(page, x, y):
    """The canvas's colour at a place on the screen, once it is up to date."""
    settle(page)
    return np.array(
        page.locator("#view").evaluate(
            "(view, [x, y]) => { const box = view.getBoundingClientRect();"
            "return [...view.getContext('2d').getImageData(x - box.x, y - box.y, 1, 1).data.slice(0, 3)]; }",
            [x, y],
        )
    )


def shown_at_centre(page):
    return shown_at(page, *spot(page, 63.5, 47.5))


def hold(page, path):
    """Keeps requests from the server, as if it were busy with them, and lists them."""
    held = []
    page.route(f"**/{path}", lambda route: held.append(route))
    return held


def until(page, is_true):
    assert any(is_true() or page.wait_for_timeout(50) for _ in range(600))


def removed(command, name, *options):
    """The file that the command makes."""
    target = Path("by-command", name)
    assert command("remove", name, "-o", target, "--overwrite", "--device", "cpu", *options).code == 0
    return target.read_bytes()


def test_from_upload_to_download(page, command, remover):
    exif = Image.Exif()
    exif[271] = "Maker"
    add(page, save("a.jpg", exif=exif, quality=98))
    page.fill("#split", "100")
    assert shown_at_centre(page).min() > 240
    page.fill("#split", "0")
    for strength in (100, 40):
        page.fill("#strength", str(strength))
        expected = remover("a.jpg", strength=strength / 100).diffuse[47:49, 63:65].mean((0, 1))
        np.testing.assert_allclose(shown_at_centre(page), expected, atol=6)
    for layer, colour in (("Mask", (255, 102, 255)), ("Clipped areas", (255, 255, 102))):
        page.get_by_label(layer).check()
        np.testing.assert_allclose(shown_at_centre(page), colour, atol=12)
    assert download(page, "Download") == ("a-deglared.jpg", removed(command, "a.jpg", "--strength", 0.4))


@pytest.mark.parametrize("by", ["mouse", "keyboard"])
def test_the_brush_protects_a_turned_picture(page, by):
    exif = Image.Exif()
    exif[274] = 6
    image = np.hstack([ball(), ball(), ball()])
    add(page, save("a.png", image, exif=exif))
    page.get_by_label("Protect brush").press("Space")
    page.fill("#size", "120")
    box = page.locator("#view").bounding_box()
    if by == "mouse":
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 6)
    else:
        for key in (*["ArrowUp"] * round(box["height"] / 36), "Space"):
            page.press("#view", key)
    changed = (load(io.BytesIO(download(page, "Download")[1])) != image).any(2)
    assert [bool(part[28:68, 44:84].any()) for part in np.hsplit(changed, 3)] == [False, True, True]


def test_many_files_with_errors_and_odd_names(page, remover):
    Path("notes.png").write_text("not a picture")
    odd = "<img src=x onerror=alert(1)>é.png"
    add(page, save("a.png"), save("b/a.png", ball(60, 60)), save(odd), "notes.png")
    expect(page.locator("#list")).to_contain_text("notes.png: not an image")
    expect(page.locator("#list")).to_contain_text(odd)
    assert page.locator("img").count() == 0
    with ZipFile(io.BytesIO(download(page, "Download all")[1])) as archive:
        assert archive.namelist() == [
            "a-deglared.png",
            "a-deglared-2.png",
            odd.replace(".png", "-deglared.png"),
        ]
        np.testing.assert_array_equal(load(archive.open("a-deglared-2.png")), remover(ball(60, 60)).diffuse)


@pytest.mark.parametrize(
    "event",
    ["new DragEvent('drop', {dataTransfer: data})", "new ClipboardEvent('paste', {clipboardData: data})"],
)
def test_drop_paste_and_another_model_at_phone_width(page, command, event):
    page.set_viewport_size({"width": 360, "height": 740})
    page.evaluate(
        "bytes => { const data = new DataTransfer();"
        "data.items.add(new File([Uint8Array.from(bytes)], 'a.png'));"
        f"document.dispatchEvent({event}); }}",
        list(save("a.png").read_bytes()),
    )
    expect(page.locator("#list li")).to_have_count(1)
    page.select_option("#model", "mspat")
    settle(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert download(page, "Download")[1] == removed(command, "a.png", "--model", "mspat")


def test_a_stroke_and_a_click_give_the_commands_file_and_labels_to_train_on(page, command, remover):
    exif, size = Image.Exif(), (96, 256)
    exif[274] = 6
    save("a.png", np.hstack([ball(), ball()]), exif=exif)
    add(page, "a.png", save("untouched.png"))
    page.get_by_label("Strokes").uncheck()
    page.get_by_label("Remove brush").check()
    drag(page, spot(page, 40, 192, size), spot(page, 56, 192, size))
    page.get_by_label("Click", exact=True).check()
    page.mouse.click(*spot(page, 47, 64, size))
    # At once: the download waits for the click to be looked up.
    saved = download(page, "Download")[1]

    assert unpack(page, "Labels", "corpus") == ["labels/regions/a.png", "photos/a.png"]
    assert Path("corpus/photos/a.png").read_bytes() == Path("a.png").read_bytes()
    [(_, regions)] = [photo.load() for photo in open_photos(Path("corpus"))]
    assert regions[[48, 41, 54, 48, 5], [192, 192, 192, 64, 128]].tolist() == [
        GLARE,
        GLARE,
        GLARE,
        NOT_GLARE,
        0,
    ]
    force, within = save("force.png", regions == GLARE), save("within.png", regions != NOT_GLARE)
    assert saved == removed(command, "a.png", "--force", force, "--within", within, "--masks", "masks")
    assert saved != removed(command, "a.png", "--within", within)
    np.testing.assert_array_equal(load(io.BytesIO(saved))[40:56, 56:72], ball()[40:56, 56:72])

    assert unpack(page, "Masks", "out") == [
        "force/a.png",
        "masks/a.png",
        "masks/untouched.png",
        "within/a.png",
    ]
    np.testing.assert_array_equal(load("out/masks/a.png"), load("masks/a.png"))
    assert saved == removed(command, "a.png", "--force", "out/force", "--within", "out/within")

    page.get_by_label("Zoom to 100%").check()
    box, result = page.locator("#view").bounding_box(), remover("a.png", force=force, within=within)
    left, top = box["x"] + int(box["width"] / 2 - 47.5), box["y"] + int(box["height"] / 2 - 127.5)
    for column in (64, 192):
        np.testing.assert_allclose(
            shown_at(page, left + 47, top + column), result.diffuse[48, column], atol=4
        )


def test_a_click_gives_a_highlight_back_and_takes_it(page, command):
    add(page, save("a.png"))
    page.get_by_label("Strokes").uncheck()
    page.get_by_label("Click", exact=True).check()
    centre, without = spot(page, 64, 48), shown_at_centre(page)
    assert without.min() < 240
    for expected in (255, without):
        page.mouse.click(*centre)
        np.testing.assert_allclose(shown_at_centre(page), expected, atol=1)
    # Under protection the highlight stands as if it had been missed.
    page.get_by_label("Protect brush").check()
    page.fill("#size", "120")
    page.mouse.click(*centre)
    assert shown_at_centre(page).min() == 255
    page.get_by_label("Click", exact=True).check()
    page.mouse.click(*centre)
    assert shown_at_centre(page).min() < 240
    unpack(page, "Masks", "out")
    assert load("out/force/a.png")[45:52, 61:68].all()
    assert load("out/force/a.png").mean() < 255 / 10
    expected = removed(command, "a.png", "--force", "out/force", "--within", "out/within")
    assert download(page, "Download")[1] == expected
    page.mouse.click(*spot(page, 5, 90))
    expect(page.get_by_role("alert")).to_contain_text("No highlight")


def test_strokes_show_on_request_and_undo_and_redo_keep_the_focus(page):
    add(page, save("a.png"))
    corner = spot(page, 15, 80)
    plain = shown_at(page, *corner)
    with page.expect_response("**/page/correct") as reply:
        page.get_by_label("Protect brush").check()
        page.mouse.click(*corner)
    assert reply.value.ok
    page.get_by_label("Look").check()

    def is_marked():
        return shown_at(page, *corner)[1] > plain[1] + 20

    assert is_marked()
    for keys, marked in (
        ("Control+z", False),
        ("Control+Shift+z", True),
        ("Control+z", False),
        ("Control+y", True),
    ):
        page.keyboard.press(keys)
        assert is_marked() == marked
    page.get_by_label("Strokes").uncheck()
    assert not is_marked()
    for name in ("Undo", "Redo"):
        button(page, name).press("Enter")
        expect(button(page, name)).to_be_disabled()
        expect(button(page, name)).to_be_focused()
    download(page, "Download")
    expect(button(page, "Download")).to_be_focused()
    expect(page.get_by_role("slider", name="Strength", exact=True)).to_be_visible()


def test_the_slider_the_labelled_halves_and_the_guessed_pixels(page, remover):
    add(page, save("a.png"))
    before, after = (page.locator("#stage").get_by_text(text, exact=True) for text in ("Before", "After"))
    assert before.bounding_box()["x"] < spot(page, 64, 0)[0] < after.bounding_box()["x"]
    slider, result = page.locator("#split"), remover("a.png")
    for name, tag, other, pixels in (
        ("before", before, after, ball()),
        ("after", after, before, result.diffuse),
    ):
        end, track = button(page, f"Only {name}").bounding_box(), slider.bounding_box()
        slider.press("Home" if end["x"] < track["x"] else "End")
        np.testing.assert_allclose(shown_at(page, *spot(page, 64, 48)), pixels[48, 64], atol=4)
        expect(tag).to_be_visible()
        expect(other).to_be_hidden()
    page.get_by_label("Guessed pixels").check()
    for x, y in ((64, 48), (3, 90)):
        red, _, blue = shown_at(page, *spot(page, x, y))
        assert (blue > red + 100) == result.guessed[y, x] == (x == 64)


def test_each_picture_keeps_its_settings_until_they_are_applied_to_all(page, command):
    add(page, *(save(f"{number}.png") for number in (1, 2, 3, 4)))
    page.fill("#strength", "30")
    show(page, "4.png")
    page.fill("#strength", "80")
    page.select_option("#model", "mspat")
    show(page, "1.png")
    expect(page.locator("#strength")).to_have_value("30")
    expect(page.locator("#model")).to_have_value("fast")
    unpack(page, "Download all", "own")
    button(page, "Apply to all").press("Enter")
    unpack(page, "Download all", "same")
    first, plain = removed(command, "1.png", "--strength", 0.3), removed(command, "1.png")
    last = removed(command, "1.png", "--strength", 0.8, "--model", "mspat")
    assert [path.read_bytes() for path in sorted(Path("own").iterdir())] == [first, plain, plain, last]
    assert [path.read_bytes() for path in Path("same").iterdir()] == [first] * 4


def test_a_dropped_folder_is_listed_sorted_and_thinned(page, remover):
    pictures = {"set/few.png": ball(200, 260), "set/in/many.png": np.hstack([ball()] * 2)}
    for name, pixels in (*pictures.items(), ("set/.hidden.png", ball()), ("set/gone.png", ball(150, 200))):
        save(name, pixels)
    Path("set/notes.txt").write_text("not a picture")
    session, data = page.context.new_cdp_session(page), {"items": [], "files": [str(Path("set").resolve())]}
    for kind in ("dragEnter", "dragOver", "drop"):
        event = {"type": kind, "x": 300, "y": 300, "data": data | {"dragOperationsMask": 1}}
        session.send("Input.dispatchDragEvent", event)
    expect(page.locator("#list b")).to_have_text(["set/few.png", "set/gone.png", "set/in/many.png"])
    expect(page.get_by_role("alert")).to_contain_text("Passed over 1 file")
    settle(page)
    button(page, "Remove set/gone.png from the list").press("Enter")
    expect(row(page, "set/in/many.png").locator(".open")).to_be_focused()
    shares = {name: remover(pixels).specular.any(2).mean() for name, pixels in pictures.items()}
    for name, share in shares.items():
        assert float(re.search(r"([\d.]+)% changed", row(page, name).inner_text())[1]) == pytest.approx(
            100 * share, abs=0.1
        )
    thumbnail = row(page, "set/few.png").locator("canvas")
    assert thumbnail.evaluate("canvas => canvas.getContext('2d').getImageData(48, 48, 1, 1).data[0]") > 200
    page.get_by_label("Most changed first").check()
    expect(page.locator("#list b")).to_have_text(["set/in/many.png", "set/few.png"])
    assert unpack(page, "Download all", "out") == ["set/few-deglared.png", "set/in/many-deglared.png"]


def test_a_picture_that_cannot_be_saved_is_marked_and_stops_no_other(page):
    rgba = save("product.jpg", np.dstack([ball(), np.full((96, 128), 200, np.uint8)]), format="PNG")
    exif = Image.Exif()
    exif[271] = "Maker"
    add(page, save("a.png"), rgba, save("b.bmp", format="JPEG", exif=exif))
    assert unpack(page, "Download all", "out") == ["a-deglared.png", "b-deglared.bmp"]
    expect(row(page, "product.jpg")).to_have_class("failed")
    expect(row(page, "product.jpg")).to_contain_text("product.jpg: JPEG cannot hold an alpha channel")
    expect(row(page, "b.bmp")).to_contain_text("Saved without EXIF (not carried into BMP)")
    expect(page.get_by_role("alert")).to_contain_text("Saved 2 of 3 pictures. 1 left out: product.jpg")

    page.set_viewport_size({"width": 360, "height": 640})
    show(page, "product.jpg")
    button(page, "Download").click()
    expect(page.get_by_role("alert")).to_contain_text("product.jpg: JPEG cannot hold")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)


def test_pictures_added_while_the_server_is_down_are_saved_after_a_restart(page, tmp_path_factory):
    temporary = tmp_path_factory.mktemp("restarted")
    with serving(temporary) as server:
        page.goto(server.url)
        add(page, save("1.png"))
    add(page, *(save(f"{number}.png") for number in (2, 3, 4)))
    expect(page.locator("#list .failed")).to_have_count(3)
    button(page, "Download all").press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Saved 0 of 4 pictures. 4 left out")
    with serving(temporary, port=httpx.URL(server.url).port):
        assert unpack(page, "Download all", "out") == [f"{number}-deglared.png" for number in (1, 2, 3, 4)]
        expect(page.locator("#list .failed")).to_have_count(0)


def test_a_correction_outlives_the_servers_copy_of_the_picture(page, browser):
    page.get_by_label("Click", exact=True).check()
    page.get_by_label("Strokes").uncheck()
    add(page, save("a.png"))
    for _ in range(4):
        files = {"image": Path("a.png").read_bytes()}
        httpx.post(f"{browser[1]}/page/preview?keep=true", files=files, trust_env=False, timeout=60)
    with page.expect_response(lambda reply: reply.status == 410):
        page.mouse.click(*spot(page, 64, 48))
    assert shown_at_centre(page).min() == 255


def test_a_download_waits_for_the_preview_of_a_new_model(page, command):
    add(page, save("a.png"))
    page.fill("#split", "0")
    held, asked = hold(page, "page/preview"), []
    page.on("request", lambda request: asked.append(request.url.rpartition("/")[2]))
    page.select_option("#model", "mspat")
    with page.expect_download() as started:
        button(page, "Download").press("Enter")
        expect(page.locator("#status")).to_contain_text("Saving")
        until(page, lambda: held)
        assert "result" not in asked
        held[0].continue_()
    assert Path(started.value.path()).read_bytes() == removed(command, "a.png", "--model", "mspat")
    np.testing.assert_allclose(
        shown_at_centre(page), load("by-command/a.png")[47:49, 63:65].mean((0, 1)), atol=4
    )


@pytest.mark.parametrize("leave", ["location.reload()", "history.back()"])
def test_leaving_unsaved_strokes_asks_first(page, leave):
    add(page, save("a.png"))
    page.get_by_label("Protect brush").check()
    page.mouse.click(*spot(page, 64, 48))
    with page.expect_event("dialog") as asked:
        page.evaluate(f"setTimeout(() => {leave})")
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()
    assert load(io.BytesIO(download(page, "Download")[1]))[48, 64].min() == 255
    assert page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))")


def test_nothing_is_done_twice_or_waits_behind_other_work_and_work_can_be_cancelled(page):
    add(page, save("finished.png"))
    held, dropped = hold(page, "page/preview"), []
    page.on("requestfailed", lambda request: dropped.append(request))
    add(page, save("large.png"), save("larger.png"), wait=False)
    row(page, "larger.png").locator(".open").press("Enter")
    add(page, save("small.png"), wait=False)
    until(page, lambda: len(held) == 3 and dropped)
    # One large picture goes on, and the other gives its worker up.
    assert dropped == [held[1].request]
    held[2].continue_()
    expect(row(page, "small.png")).to_contain_text("% changed")
    row(page, "finished.png").locator(".open").press("Enter")
    expect(page.locator("#view")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#notice")).to_be_hidden()
    assert len(held) == 3

    button(page, "Cancel large.png").press("Enter")
    until(page, lambda: held[0].request in dropped and len(held) == 4)
    button(page, "Cancel all").press("Enter")
    until(page, lambda: held[3].request in dropped)
    expect(page.locator("#list").get_by_text("Cancelled")).to_have_count(2)
    page.unroute("**/page/preview")
    button(page, "Retry large.png").press("Enter")
    assert len(unpack(page, "Download all", "out")) == 3
    expect(page.get_by_role("alert")).to_contain_text("1 left out: larger.png")


def test_a_pinch_zooms_and_one_finger_paints(page):
    page.set_viewport_size({"width": 360, "height": 740})
    add(page, save("a.png"))
    page.get_by_label("Protect brush").check()
    page.evaluate("scrollTo(0, 0)")
    session, (x, y), beside = page.context.new_cdp_session(page), spot(page, 64, 48), spot(page, 115, 48)

    def touch(*moments):
        for kind, offsets in (*moments, ("touchEnd", [])):
            points = [{"x": x + offset, "y": y, "id": number} for number, offset in enumerate(offsets)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    assert shown_at(page, *beside)[0] < 100
    touch(("touchStart", [-20]), ("touchMove", [-30]), ("touchStart", [-30, 30]), ("touchMove", [-90, 90]))
    until(page, lambda: shown_at(page, *beside)[0] > 100)
    expect(button(page, "Undo")).to_be_disabled()
    touch(("touchStart", [-20]), ("touchMove", [20]))
    expect(button(page, "Undo")).to_be_enabled()


def test_the_keyboards_brush_stays_on_the_picture(page):
    add(page, save("a.png", ball(200, 40)))
    page.get_by_label("Remove brush").check()
    page.focus("#view")
    for key in (*["ArrowLeft"] * 9, "Space"):
        page.keyboard.press(key)
    unpack(page, "Labels", "out")
    assert load("out/labels/regions/a.png")[100, [0, 20]].tolist() == [GLARE, 0]


def test_models_are_described_and_a_missing_one_says_how_to_get_it(page, monkeypatch):
    for model in SHIPPED.values():
        expect(page.locator("#models")).to_contain_text(model.summary)
        expect(page.locator("#models")).to_contain_text(model.terms)
    page.select_option("#model", "mspat")
    expect(page.locator("#model-summary")).to_have_text(SHIPPED["mspat"].summary)
    monkeypatch.setitem(extras.MODULES, "best", ("not_installed",))
    page.route(
        "**/api/info", lambda route: route.fulfill(json=route.fetch().json() | {"catalog": catalog("fast")})
    )
    page.reload()
    expect(page.locator("#model option:disabled")).to_have_text("best (not installed)")
    page.get_by_text("About the models").click()
    expect(page.get_by_text("pip install '.[best]'")).to_be_visible()


def test_a_heic_upload_comes_back_as_the_commands_png(page, command):
    add(page, HEIC)
    assert command("remove", HEIC, "-o", "out", "--device", "cpu").code == 0
    assert download(page, "Download") == ("ball-deglared.png", Path("out/ball.png").read_bytes())
    page.get_by_label("Remove brush").check()
    page.mouse.click(*spot(page, 64, 48))
    # Training does not read HEIC.
    assert unpack(page, "Labels", "corpus") == ["labels/regions/ball.png", "photos/ball.png"]
    [(pixels, regions)] = [photo.load() for photo in open_photos(Path("corpus"))]
    assert np.abs(pixels.astype(int) - ball()).mean() < 4
    assert regions[48, 64] == GLARE


def test_a_failed_download_of_the_backbone_is_explained_and_the_server_goes_on(page, browser, hub, command):
    files = {"image": ("a.png", save("a.png").read_bytes())}
    reply = httpx.post(f"{browser[1]}/api/remove?model=best", files=files, trust_env=False, timeout=300)
    assert (reply.status_code, reply.headers.get("Retry-After")) == (503, None)
    assert re.fullmatch(
        "facebook/dinov2-small: cannot be loaded .* go online once, .*", reply.json()["error"]
    )
    assert any("dinov2-small" in path for path in hub.asked)
    add(page, "a.png")
    page.select_option("#model", "best")
    expect(page.get_by_role("alert")).to_contain_text("go online once")
    expect(row(page, "a.png")).to_have_class("failed")
    page.select_option("#model", "fast")
    assert download(page, "Download")[1] == removed(command, "a.png")
