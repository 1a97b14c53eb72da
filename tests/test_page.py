"""The page, in headless Chromium."""

import io
import os
import shutil
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from pictures import ball, load, save
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from serving import serving

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not (CHROMIUM or os.environ.get("CI")), reason="needs Chromium")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as server, sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM), server.url


@pytest.fixture
def page(browser, command):
    chromium, url = browser
    page, problems = chromium.new_page(viewport={"width": 1100, "height": 700}), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: url in request.url or problems.append(request.url))
    page.goto(url)
    yield page
    page.close()
    assert not problems


def add(page, *paths):
    page.set_input_files("#files", paths)
    expect(page.locator("#save-all")).to_be_enabled()


def download(page, button):
    with page.expect_download() as started:
        page.get_by_role("button", name=button, exact=True).press("Enter")
    return started.value.suggested_filename, Path(started.value.path()).read_bytes()


def shown_at_centre(page):
    pixels = load(io.BytesIO(page.locator("#view").screenshot())).astype(int)
    return pixels[len(pixels) // 2, pixels.shape[1] // 2, :3]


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
    command("remove", "a.jpg", "-o", "b.jpg", "--strength", 0.4, "--device", "cpu")
    assert download(page, "Download") == ("a-deglared.jpg", Path("b.jpg").read_bytes())


@pytest.mark.parametrize("by", ["mouse", "keyboard"])
def test_the_brush_protects_a_turned_picture(page, by):
    exif = Image.Exif()
    exif[274] = 6
    image = np.hstack([ball(), ball(), ball()])
    add(page, save("a.png", image, exif=exif))
    page.get_by_label("Brush", exact=True).press("Space")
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
    page.select_option("#model", "mspat")
    expect(page.locator("#save-all")).to_be_enabled()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    command("remove", "a.png", "-o", "b.png", "--model", "mspat", "--device", "cpu")
    assert download(page, "Download")[1] == Path("b.png").read_bytes()
