"""The child processes of speed.py: making inputs, baselines, and timings inside one process."""

import json
import re
import runpy
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
from PIL import Image, ImageOps

EXAMPLE = Path(__file__).parents[1] / "examples" / "coffee.jpg"


def median_seconds(action, duration=1):
    """Of two calls or more, without the first."""
    times = []
    while len(times) < 2 or sum(times[1:]) < duration:
        times.append(timeit(action, number=1))
    return np.median(times[1:])


def psnr(first, second):
    """Of 8-bit pictures, and at most 100 dB."""
    return -10 * np.log10(np.mean(np.square(first / 255 - second / 255)) + 1e-10)


def glints(path, megapixels):
    """The example photo over and over, with sensor noise, so that little can be passed over."""
    width, height = (round((float(megapixels) * 1e6 * ratio) ** 0.5) for ratio in (4 / 3, 3 / 4))
    photo = Image.open(EXAMPLE).resize((width // 3 + 1, height // 3 + 1), Image.Resampling.LANCZOS)
    pixels = np.tile(photo, (3, 3, 1))[:height, :width]
    noise = np.random.default_rng(0).integers(-3, 4, pixels.shape, np.int16)
    Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8)).save(path, quality=92)


def large(*paths):
    """Those of the pictures that have 4 megapixels or more."""
    print(json.dumps([path for path in paths if np.prod(Image.open(path).size) >= 4e6]))


def fitted(path, size):
    return np.array(ImageOps.fit(ImageOps.exif_transpose(Image.open(path)).convert("RGB"), size))


def arrays(model, *paths):
    """For the middle of each photo at 512 x 512: the seconds, and whether it has glare."""
    import deglare

    remover = deglare.Remover(model, "cpu")
    calls = [partial(remover, fitted(path, (512, 512))) for path in paths]
    print(json.dumps([(median_seconds(call, 0.3), call().has_glare) for call in calls]))


def export_probe(folder, path):
    """`folder` has net.py and its small.safetensors."""
    import torch
    from safetensors.torch import load_file

    network = runpy.run_path(f"{folder}/net.py")["Net"]().eval()
    network.load_state_dict(load_file(f"{folder}/small.safetensors"))
    torch.onnx.export(network, (torch.zeros(1, 3, 512, 512),), path, input_names=["image"], verbose=False)


def graph(path):
    """The seconds of one pass at 512 x 512, on the same cores, with ONNX Runtime's other defaults."""
    from deglare.overlap import thread_count
    from deglare.weights.graphs import CPU, runtime

    options = runtime().SessionOptions()
    options.intra_op_num_threads = thread_count(None)
    session = runtime().InferenceSession(path, options, [CPU])
    feed = {"image": np.random.default_rng(0).random((1, 3, 512, 512), np.float32)}
    print(median_seconds(lambda: session.run(None, feed)))


def agreement(graph, *paths):
    """For each photo at 1280 x 960, the dB between an exported graph in OpenCV and the command."""
    import cv2

    Path("fitted").mkdir()
    for number, path in enumerate(paths):
        Image.fromarray(fitted(path, (1280, 960))).save(f"fitted/{number}.bmp")
    subprocess.run([sys.executable, "-m", "deglare", "remove", "fitted", "-o", "removed"], check=True)
    network, decibels = cv2.dnn.readNetFromONNX(graph), []
    for path in Path("fitted").iterdir():
        network.setInput(cv2.dnn.blobFromImage(np.array(Image.open(path)), 1 / 255), "image")
        diffuse = np.rint(255 * np.moveaxis(network.forward("diffuse")[0], 0, 2))
        decibels.append(psnr(diffuse, np.array(Image.open(Path("removed", path.name)))))
    print(json.dumps(decibels))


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


def recode(source, path):
    """With the encoder and the settings that the command uses for H.264."""
    import av

    from deglare.media.video.encoders import BY_CODEC

    h264 = BY_CODEC["h264"]
    with av.open(source) as given, av.open(path, "w") as container:
        old = given.streams.video[0]
        stream = container.add_stream(h264.name, old.guessed_rate, dict(h264.options))
        codec = stream.codec_context
        codec.width, codec.height, codec.thread_type = (
            old.codec_context.width,
            old.codec_context.height,
            "AUTO",
        )
        for frame in given.decode(old):
            frame.pict_type = 0
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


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
            print(median_seconds(burst))
        finally:
            server.terminate()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
