"""What Windows and macOS do differently, brought about on Linux."""

import errno
import gc
import mimetypes
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from pictures import ball, files_in, save
from starlette.testclient import TestClient

from deglare.data.shots.light_stack import read_directions
from deglare.files import atomic_path, sweep_partials
from deglare.web import app
from deglare.web.limits import Limits


@pytest.fixture(scope="module")
def client():
    served = app.make_app("fast", "cpu", Limits(megapixels=1), local=True)
    return TestClient(served, "http://127.0.0.1")


@pytest.fixture
def open_files_stay(monkeypatch):
    """As on Windows, a file that is open or mapped cannot be deleted."""
    if sys.platform != "linux":
        pytest.skip("needs /proc")
    unlink = os.unlink

    def unlink_unless_open(path, *, dir_fd=None):
        real = os.path.realpath(Path("." if dir_fd is None else f"/proc/self/fd/{dir_fd}", path))
        held = map(os.path.realpath, Path("/proc/self/fd").iterdir())
        if real in held or real in Path("/proc/self/maps").read_text():
            raise OSError(errno.EBUSY, "The file is being used by another process")
        unlink(path, dir_fd=dir_fd)

    monkeypatch.setattr(os, "unlink", unlink_unless_open)
    gc.disable()  # Or a collection could close the file by luck.
    yield
    gc.enable()


@pytest.mark.usefixtures("open_files_stay")
@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp", "bmp", "ppm"])
@pytest.mark.parametrize(("fault", "status"), [(None, 200), ("cut", 422), ("large", 413), ("cut mask", 422)])
def test_an_upload_is_closed_and_deleted(client, monkeypatch, tmp_path, suffix, fault, status):
    pixels = np.zeros((1000, 1100, 3), np.uint8) if fault == "large" else ball()
    whole = save(tmp_path / f"a.{suffix}", pixels).read_bytes()
    cut = whole[: len(whole) * 2 // 3]
    files = {"cut": {"image": cut}, "cut mask": {"image": whole, "within": cut}}.get(fault, {"image": whole})
    (uploads := tmp_path / "uploads").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(uploads))
    files = {name: (f"a.{suffix}", content) for name, content in files.items()}
    assert client.post("/api/remove", files=files).status_code == status
    assert list(uploads.iterdir()) == []


@pytest.mark.usefixtures("open_files_stay")
def test_without_flock_a_sweep_still_tells_live_writers_from_dead(monkeypatch, tmp_path):
    for name in (".deglare-dead.partial", ".deglare-dead.lock"):
        (tmp_path / name).touch()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.delattr("deglare.files.fcntl")
        with atomic_path(tmp_path / "live") as partial:
            partial.touch()
            sweep_partials(tmp_path)
    assert files_in(tmp_path) == ["live"]


def test_the_page_has_its_types_whatever_the_system_says(client, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css", ".html"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("page.js")[0] == "text/plain"
    kinds = {"js": "text/javascript", "css": "text/css", "html": "text/html"}
    for name in ("", *os.listdir(Path(app.__file__).with_name("static"))):
        kind = kinds[name.partition(".")[2] or "html"]
        assert client.get(f"/{name}").headers["content-type"] == f"{kind}; charset=utf-8"


def test_a_resource_fork_is_not_read_as_light_directions(tmp_path):
    (tmp_path / "._x.lp").write_bytes(b"\0\5\x16\7\0\2\0\0Mac OS X")
    assert read_directions(tmp_path, [Path("a.png")]) is None
    (tmp_path / "x.lp").write_text("1\na.png 0 0 2\n")
    assert read_directions(tmp_path, [Path("a.png")]).tolist() == [[0, 0, 1]]
