"""The child processes of speed.py: making inputs, baselines, and timings inside one process."""

import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
from PIL import Image

EXAMPLE = Path(__file__).parents[1] / "examples" / "coffee.jpg"


def report_best(action):
    times, end = [], time.perf_counter() + 1
    while len(times) < 2 or time.perf_counter() < end:
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    print("seconds", np.median(times[1:]))


def picture(path, megapixels, glare):
    """With sensor noise, at JPEG quality 92.

    `much` is the example photo enlarged, `little` is its table top with one glint, and `dense` repeats it.
    `many` repeats it at twice its size.
    """
    megapixels, photo = float(megapixels), Image.open(EXAMPLE)
    side = {0.04: 200, 0.26: 512}.get(megapixels)
    size = (
        (side, side) if side else tuple(round((megapixels * 1e6 * ratio) ** 0.5) for ratio in (4 / 3, 3 / 4))
    )
    if glare in ("dense", "many"):
        if glare == "many":
            photo = photo.resize((2 * photo.width, 2 * photo.height), Image.Resampling.LANCZOS)
        pixels = np.tile(photo, (size[1] // photo.height + 1, size[0] // photo.width + 1, 1))[
            : size[1], : size[0]
        ]
    else:
        part = photo if glare == "much" else photo.crop((470, 260, 600, 400))
        pixels = np.array(part.resize(size, Image.Resampling.LANCZOS))
    if glare == "little":
        y, x = np.mgrid[-20:21, -20:21]
        spot = pixels[size[1] // 2 - 20 : size[1] // 2 + 21, size[0] // 2 - 20 : size[0] // 2 + 21]
        spot[:] = (spot + 400 * np.exp(-(x * x + y * y) / 30)[..., None]).clip(0, 255)
    noise = np.random.default_rng(0).integers(-3, 4, pixels.shape, np.int16)
    Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8)).save(path, quality=92)


def array(path, model):
    import deglare

    pixels, remover = np.array(Image.open(path)), deglare.Remover(model, "cpu")
    report_best(lambda: remover(pixels))


def eager(path, model):
    """The two take turns, so that a busy moment slows both."""
    import deglare
    from deglare.weights.catalog import locate

    pixels = np.array(Image.open(path))
    removers = [deglare.Remover(each, "cpu") for each in (model, locate(model).weights)]
    times = [[timeit(partial(remover, pixels), number=1) for remover in removers] for _ in range(10)]
    print("seconds {}\nbaseline {}".format(*np.median(times[1:], axis=0)))


def graph(path):
    import os

    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    feed = {session.get_inputs()[0].name: np.random.default_rng(0).random((1, 3, 512, 512), np.float32)}
    report_best(lambda: session.run(None, feed))


def shots(folder):
    """A light stack of 24 one-megapixel shots of a glossy dome, and a panorama with one lamp."""
    import mitsuba

    Path(folder, "stack").mkdir(parents=True)
    y, x = np.mgrid[-0.6:0.6:1000j, -0.6:0.6:1000j]
    normals = np.dstack([x, y, np.sqrt(1 - x * x - y * y)])
    paint = np.array(Image.open(EXAMPLE).resize((1000, 1000))) / 255 * 0.5 + 0.1
    for number in range(24):
        lean = 0.3 + number / 40
        lamp = np.array([np.sin(lean) * np.cos(number), np.sin(lean) * np.sin(number), np.cos(lean)])
        halfway = (lamp + np.eye(3)[2]) / np.linalg.norm(lamp + np.eye(3)[2])
        light = paint * (normals @ lamp)[..., None] + ((normals @ halfway) ** 200)[..., None]
        pixels = (255 * light.clip(0, 1) ** (1 / 2.2)).astype(np.uint8)
        Image.fromarray(pixels).save(f"{folder}/stack/{number}.jpg", quality=95)
    sky = np.full((128, 256, 3), 0.5, np.float32)
    sky[20:30, 60:80] = 60
    mitsuba.set_variant("scalar_rgb")
    mitsuba.Bitmap(sky).write(f"{folder}/sky.exr")


def _encode(frames, path):
    import av

    from deglare.media.video.encoders import BY_CODEC

    h264 = BY_CODEC["h264"]
    with av.open(path, "w") as container:
        stream = container.add_stream(h264.name, 30, dict(h264.options), width=1280, height=720)
        stream.codec_context.thread_type = "AUTO"
        for frame in frames:
            frame.pict_type = 0
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def video(source, path, count):
    """A slow pan over a picture, with new noise in each frame."""
    import av

    pixels, rng = np.array(Image.open(source).resize((1400, 900))), np.random.default_rng(0)
    views = (pixels[number : number + 720, number : number + 1280] for number in range(int(count)))
    noisy = (
        (view + rng.integers(-3, 4, view.shape, np.int16)).clip(0, 255).astype(np.uint8) for view in views
    )
    _encode((av.VideoFrame.from_ndarray(view, "rgb24") for view in noisy), path)


def recode(source, path):
    import av

    with av.open(source) as container:
        _encode(container.decode(video=0), path)


def upload(path, route, count):
    """The server is this process's child, so its memory counts in the peak."""
    import httpx

    command = [sys.executable, "-m", "deglare", "serve", "--port", "0"]
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server,
        ThreadPoolExecutor(int(count)) as pool,
    ):
        url = re.search(r"http://\S+", server.stderr.readline())[0] + route
        client, files = httpx.Client(trust_env=False, timeout=300), {"image": (path, Path(path).read_bytes())}

        def burst():
            statuses = Counter(
                pool.map(lambda _: client.post(url, files=files).status_code, range(int(count)))
            )
            assert statuses[200] and statuses.keys() <= {200, 503}, statuses  # noqa: PT018

        try:
            report_best(burst)
        finally:
            server.terminate()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
