"""Decoded pixels outlive their decoder, and a write that falls short leaves no file."""

import gc
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from conftest import SHARED
from pictures import ball, files_in

from deglare.errors import OutputError
from deglare.media.images import read_picture, write_picture
from deglare.media.picture import Picture

SUFFIXES = ["jpg", "png", "tif", "webp", "avif", "bmp", "ppm"]


def churn_memory(size):
    gc.collect()
    return [np.full(size, 7, np.uint8) for _ in range(4)]


@pytest.mark.parametrize("name", ["cheers_1440x960.heic", "iphone_13_pro_max.HEIC"])
def test_heic_pixels_outlive_the_decoder(name):
    import pi_heif

    path = SHARED / "formats/failing" / name
    if not path.exists():
        pytest.skip("needs ../shared")
    pixels = read_picture(path).pixels
    assert pixels.flags.owndata
    churn_memory(pixels.size)
    assert np.array_equal(pixels, pi_heif.open_heif(path).to_pillow())


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_pixels_outlive_the_decoder_and_the_file(tmp_path, suffix):
    path = tmp_path / f"ball.{suffix}"
    write_picture(Picture(ball(400, 500)), path)
    pixels = read_picture(path).pixels
    path.write_bytes(bytes(path.stat().st_size))
    churn_memory(pixels.size)
    assert np.abs(pixels - ball(400, 500).astype(int)).mean() < (1 if suffix == "jpg" else 1e-9)


@contextmanager
def disk_with_room_for(size):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("unchanged", [False, True])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_write_cut_at_any_length_fails_and_leaves_nothing(tmp_path, suffix, unchanged):
    whole = Path(tmp_path, f"whole.{suffix}")
    write_picture(Picture(ball()), whole)
    picture = read_picture(whole)
    write_picture(picture, tmp_path / f"again.{suffix}", unchanged=unchanged)
    size = (tmp_path / f"again.{suffix}").stat().st_size
    for room in (0, 20, size // 2, size - 100, size - 1):
        with pytest.raises(OutputError, match="cannot be written"), disk_with_room_for(room):
            write_picture(picture, tmp_path / "out" / f"cut.{suffix}", unchanged=unchanged)
        assert files_in(tmp_path / "out") == []
