import io
import json
import socket
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pytest
from pictures import ball, files_in, load, save
from PIL import Image, ImageOps
from serving import parts_of, serving

from deglare.media.tags import as_shown, as_stored


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    limits = ("--max-upload", 2, "--max-megapixels", 1, "--max-queue", 6)
    with serving(tmp_path_factory.mktemp("server"), *limits) as running:
        yield running


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as session:
        yield session


def png(pixels):
    Image.fromarray(pixels).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def post(client, content, path="remove", name="a.png", **fields):
    return client.post(f"/api/{path}", files={"image": (name, content)}, data=fields)


@pytest.mark.parametrize("name", ["a.jpg", "a.tif", "Größe; 1.png"])
def test_the_api_gives_the_commands_bytes(client, command, name):
    exif = Image.Exif()
    exif[271], exif[274] = "Maker", 6
    content = save(name, exif=exif).read_bytes()
    command("remove", name, "-o", "out", "--strength", 0.7, "--device", "cpu")
    assert post(client, content, name=name, strength=0.7).content == Path("out", name).read_bytes() != content
    call = command("detect", name, "-o", "mask.png", "--json", "--dilate", 2, "--device", "cpu")
    assert post(client, content, "detect", name, dilate=2).content == Path("mask.png").read_bytes()
    assert (
        post(client, content, "detect", dilate=2, json="true").json().items()
        < json.loads(call.out)["images"][0].items()
    )


@pytest.mark.parametrize("turn", range(1, 9))
def test_orientations_turn_as_viewers_do(turn):
    pixels = np.arange(6, dtype=np.uint8).reshape(2, 3)
    image = Image.fromarray(pixels)
    image.getexif()[274] = turn
    np.testing.assert_array_equal(as_shown(pixels, turn), ImageOps.exif_transpose(image))
    np.testing.assert_array_equal(as_stored(as_shown(pixels, turn), turn), pixels)


@pytest.mark.parametrize(
    ("content", "fields", "status", "words"),
    [
        (b"hello", {}, 422, "a.png: not an image"),
        (png(ball())[:300], {}, 422, "cut short"),
        (png(np.zeros((1100, 1000), np.uint8)), {}, 413, "limit of 1 megapixels"),
        (bytes(2_100_000), {}, 413, "limit of 2 MB"),
        (png(ball()), {"strength": "much"}, 400, "strength must be a number"),
        (png(ball()), {"strength": "nan"}, 400, "from 0 to 1"),
        (png(ball()), {"strenght": "1"}, 400, "unknown field"),
        (png(ball()), {"model": __file__}, 400, "unknown model"),
    ],
    ids=range(8),
)
def test_bad_requests_get_a_reason(client, server, content, fields, status, words):
    reply = post(client, content, **fields)
    assert reply.status_code == status
    assert words in reply.json()["error"]
    assert str(server.temporary) not in reply.text
    assert not any(server.temporary.glob("deglare-*"))


def test_bodies_that_are_not_forms_or_have_no_length(client):
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    head = b'--b\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n'
    assert client.post("/api/remove", content=png(ball())).status_code == 400
    assert client.post("/api/remove", content=b"nonsense", headers=form).status_code == 400
    assert (
        client.post("/api/remove", content=iter([head, *[bytes(10**5)] * 30]), headers=form).status_code
        == 413
    )


def test_a_files_name_is_never_a_path(client):
    reply = post(client, png(ball()), name="../../up/shot")
    assert reply.headers["Content-Disposition"] == "attachment; filename*=UTF-8''shot.png"


@pytest.mark.parametrize("upright", [False, True])
def test_the_api_takes_force_and_within(client, command, upright):
    exif, masks = Image.Exif(), np.zeros((2, 96, 128), np.uint8)
    exif[274], masks[0, 30:60, 40:70], masks[1, :, :60] = 6, 255, 255
    files = {"image": ("a.png", save("a.png", ball(glare=False) // 2 + ball() // 4, exif=exif).read_bytes())}
    for name, mask in zip(("force", "within"), masks, strict=True):
        save(f"{name}.png", mask)
        files[name] = png(as_shown(mask, 6 if upright else 1))
    command(
        "remove", "a.png", "-o", "b.png", "--force", "force.png", "--within", "within.png", "--device", "cpu"
    )
    reply = client.post("/api/remove", files=files, data={"upright": str(upright)})
    assert reply.content == Path("b.png").read_bytes()
    del files["force"]
    assert client.post("/api/remove", files=files, data={"upright": str(upright)}).content != reply.content


def test_a_format_that_cannot_hold_the_picture_is_named_as_the_client_named_it(client):
    reply = post(client, png(np.dstack([ball(), np.full((96, 128), 200, np.uint8)])), name="product.jpg")
    assert reply.status_code == 422
    assert reply.json()["error"].startswith("product.jpg: JPEG cannot hold an alpha channel")


@pytest.mark.parametrize(("name", "pixels"), [("a.ppm", ball()), ("a.pgm", ball()[..., 1])])
def test_netpbm_with_no_suffix_is_named_for_its_channels(client, command, name, pixels):
    reply = post(client, save(name, pixels).read_bytes(), name="a")
    command("remove", name, "-o", "out", "--device", "cpu")
    assert reply.headers["Content-Disposition"].endswith(name)
    assert reply.content == Path("out", name).read_bytes()


def test_what_a_reply_lacks_of_the_metadata_is_told(client, command):
    exif = Image.Exif()
    exif[271] = "Maker"
    content = save("a.jpg", exif=exif).read_bytes()
    assert post(client, content, name="a.bmp").headers["Dropped-Metadata"] == "EXIF (not carried into BMP)"
    assert "Dropped-Metadata" not in post(client, content, name="a.jpg").headers


def opened(client):
    reply = client.post("/page/preview", files={"image": png(ball())}, data={"keep": "true"})
    return json.loads(parts_of(reply)["facts"])["token"]


def test_only_a_few_pictures_are_kept_and_only_for_their_tokens(client, server):
    def status(token):
        return client.post("/page/correct", data={"token": token}).status_code

    tokens = [opened(client) for _ in range(5)]
    assert not any(server.temporary.glob("deglare-*"))
    assert client.post("/page/forget", data={"token": tokens[1]}).status_code == 204
    assert [status(token) for token in (*tokens, "", tokens[-1][:-1])] == [410, 410, 200, 200, 200, 410, 410]
    unkept = client.post("/page/preview", files={"image": png(ball())})
    assert json.loads(parts_of(unkept)["facts"])["token"] is None


def test_bad_marks_and_clicks_get_a_reason(client):
    token, stroke = opened(client), {"kind": "remove", "width": 3, "points": [[1, 1]]}
    faults = [
        {"kind": "erase"},
        {"width": -1},
        {"width": 1.5},
        {"points": []},
        {"points": [[1e30, 0]]},
        {"x": 1},
    ]
    endless = stroke | {"width": 30_000, "points": [[0, 0], [99, 99]] * 99}
    for marks in ("{", "7", json.dumps([endless]), *(json.dumps([stroke | fault]) for fault in faults)):
        reply = client.post("/page/correct", data={"token": token}, files={"marks": marks.encode()})
        assert (reply.status_code, "strokes" in reply.json()["error"]) == (400, True)
    for x in (-1, 128, 1e30, "nan"):
        assert client.post("/page/pick", data={"token": token, "x": x, "y": 5}).status_code == 400
    assert client.post("/page/correct", data={"token": token}).status_code == 200


def test_only_its_own_page_is_answered(client, server):
    port = httpx.URL(server.url).port
    for headers in (
        {"Host": "other.test"},
        {"Host": "localhost.other.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
    ):
        assert client.get("/", headers=headers).status_code == 403
        assert client.post("/api/remove", headers=headers).status_code == 403
    own = client.get("/", headers={"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"})
    assert own.status_code == 200
    assert "default-src 'self'" in own.headers["Content-Security-Policy"]


def test_a_full_queue_is_refused_and_recovers(client, server):
    def status_becomes(status):
        return any(time.sleep(0.05) or post(client, png(ball())).status_code == status for _ in range(200))

    stalled = [socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)) for _ in range(6)]
    for connection in stalled:
        connection.sendall(
            b"POST /api/remove HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n"
            b"Content-Type: multipart/form-data; boundary=b\r\n\r\n"
        )
    assert status_becomes(503)
    for connection in stalled:
        connection.close()
    assert status_becomes(200)


def test_fifty_uploads_at_once(client, server, remover):
    pictures = [
        None if number % 5 == 0 else ball(300, 380, centre=(100 + number, 150)) for number in range(50)
    ]
    contents = [b"not an image" if pixels is None else png(pixels) for pixels in pictures]
    with ThreadPoolExecutor(50) as pool:
        replies = list(pool.map(lambda content: post(client, content), contents))
    for pixels, reply in zip(pictures, replies, strict=True):
        if reply.status_code == 503:
            assert "busy" in reply.json()["error"]
        elif pixels is None:
            assert reply.status_code == 422
        else:
            np.testing.assert_array_equal(load(io.BytesIO(reply.content)), remover(pixels).diffuse)
    assert Counter(reply.status_code for reply in replies)[200] >= 3
    assert not [name for name in files_in(server.temporary) if name.startswith("deglare-")]


def test_a_busy_port_is_explained(command, server):
    assert command("serve", "--port", httpx.URL(server.url).port).fails_with("cannot listen")
