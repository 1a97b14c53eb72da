"""Outputs are checked with decoders that the product does not read these formats with."""

import io
import struct
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import pyvips
import tifffile
from conftest import SHARED
from pictures import ball, files_in, load, psnr, save
from PIL import ExifTags, Image, ImageCms

import deglare
from deglare.files import IMAGE_SUFFIXES
from deglare.media.images import read_picture, write_picture

ICC = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><title>kept</title></x:xmpmeta>'
RGBA = np.dstack([ball(), np.tile(np.arange(100, 228, dtype=np.uint8), (96, 1))])
PUBLIC_FILES = sorted(path for path in SHARED.glob("formats/*/*") if path.suffix.lower() in IMAGE_SUFFIXES)


def camera_exif():
    exif = Image.Exif()
    exif[ExifTags.Base.Make], exif[ExifTags.Base.Orientation] = "Acme", 6
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.FocalLength: 35.0}
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSAltitude: 120.0}
    return exif.tobytes()


@pytest.mark.parametrize("source", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("target", ["jpg", "png", "tif", "webp", "avif"])
def test_tags_cross_between_formats(command, source, target):
    save(f"in.{source}", exif=camera_exif(), icc_profile=ICC, dpi=(300, 300))
    tagged = read_picture(Path(f"in.{source}"))
    write_picture(replace(tagged, tags=replace(tagged.tags, xmp=XMP)), Path(f"tagged.{source}"))
    assert command("remove", f"tagged.{source}", "-o", f"out.{target}", "--masks", "mask.png").code == 0
    with Image.open(f"out.{target}") as out:
        exif = out.getexif()
        assert (exif[ExifTags.Base.Make], exif[ExifTags.Base.Orientation]) == ("Acme", 6)
        assert exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLength] == 35
        assert exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAltitude] == 120
        assert (out.info["icc_profile"], out.info["xmp"]) == (ICC, XMP)
        if not {source, target} & {"webp", "avif"}:
            assert out.info["dpi"] == pytest.approx((300, 300), abs=0.01)
    assert load("mask.png").shape == (96, 128)


@pytest.mark.parametrize(
    ("suffix", "pixels"),
    [
        *((suffix, ball()) for suffix in ("png", "tif", "webp", "avif", "bmp", "ppm")),
        *((suffix, ball()[..., 1]) for suffix in ("png", "tif", "bmp", "pgm")),
        *((suffix, RGBA) for suffix in ("png", "tif", "webp", "avif")),
        *((suffix, RGBA[..., [1, 3]]) for suffix in ("png", "tif")),
        *((suffix, ball()[..., 1] * np.uint16(257)) for suffix in ("png", "tif", "pgm")),
    ],
)
def test_lossless_formats_hold_the_exact_result(command, remover, suffix, pixels):
    save("in.png", pixels)
    assert command("remove", "in.png", "-o", f"out.{suffix}").code == 0
    assert np.abs(load(f"out.{suffix}").astype(int) - remover(pixels).diffuse).max() == 0
    np.testing.assert_array_equal(read_picture(Path(f"out.{suffix}")).pixels, remover(pixels).diffuse)


@pytest.mark.parametrize(
    "pixels",
    [
        ball() * np.uint16(16),
        ball() / np.float32(255),
        ball()[..., 1] / np.float32(255),
        ball() / np.float32(90),
    ],
)
def test_deep_tiffs_keep_their_samples(command, remover, pixels):
    tifffile.imwrite("in.tif", pixels, photometric="rgb" if pixels.ndim == 3 else None)
    assert command("remove", "in.tif", "-o", "out.tif", "--specular", "layers").code == 0
    out, result = tifffile.imread("out.tif"), remover(pixels)
    assert out.dtype == pixels.dtype
    assert result.specular.any()
    np.testing.assert_array_equal(out, result.diffuse)
    np.testing.assert_array_equal(tifffile.imread("layers/in.tif"), result.specular)


def test_ppm_keeps_its_white_level(command, remover):
    pixels, header = ball() * np.uint16(4), b"P6 128 96 1023\n"
    Path("in.ppm").write_bytes(header + pixels.astype(">u2").tobytes())
    assert command("remove", "in.ppm", "-o", "out.ppm").code == 0
    written = Path("out.ppm").read_bytes()
    assert written.split()[:4] == header.split()
    assert written.endswith(remover(pixels).diffuse.astype(">u2").tobytes())


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif"])
def test_palette_files_keep_their_palette(command, suffix):
    indexed = Image.fromarray(ball()).quantize(200)
    indexed.save(f"in.{suffix}")
    assert command("remove", f"in.{suffix}", "-o", f"out.{suffix}").code == 0
    with Image.open(f"out.{suffix}") as out:
        assert out.mode == "P"
        assert out.convert("RGB").getpixel((64, 48))[1] < 130
        np.testing.assert_array_equal(
            np.asarray(out.convert("RGB"))[:20], np.asarray(indexed.convert("RGB"))[:20]
        )


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_cmyk_stays_cmyk(command, suffix):
    Image.fromarray(ball()).convert("CMYK").save(
        f"in.{suffix}", **({"quality": 95} if suffix == "jpg" else {})
    )
    assert command("remove", f"in.{suffix}", "-o", f"out.{suffix}", "--specular", "layers").code == 0
    with Image.open(f"out.{suffix}") as out:
        assert out.mode == "CMYK"
        truth = ball(glare=False)
        assert psnr(np.asarray(out.convert("RGB")), truth) > psnr(ball(), truth) + 8


def test_a_clean_jpeg_is_copied(command):
    save("in.jpg", ball(glare=False))
    assert "no glare found" in command("remove", "in.jpg", "-o", "out.jpg").err
    assert Path("out.jpg").read_bytes() == Path("in.jpg").read_bytes()


def test_a_jpeg_barely_changes_away_from_its_glare(command):
    noise = np.random.default_rng(0).normal(0, 3, (200, 400, 1))
    save("in.jpg", (ball(200, 400, centre=(50, 50)) + noise).clip(0, 255).astype(np.uint8), quality=85)
    command("remove", "in.jpg", "-o", "out.jpg")
    assert load("out.jpg")[50, 50, 1] < 130
    assert psnr(load("out.jpg")[:, 130:], load("in.jpg")[:, 130:]) > 55


def test_no_stale_thumbnail_remains(command):
    preview = io.BytesIO()
    Image.fromarray(ball()).reduce(4).save(preview, "JPEG")
    image = pyvips.Image.new_from_array(ball()).copy(interpretation="srgb")
    image.set_type(pyvips.GValue.blob_type, "jpeg-thumbnail-data", preview.getvalue())
    image.set_type(pyvips.GValue.blob_type, "xmp-data", b"<x><xmp:Thumbnails>old</xmp:Thumbnails></x>")
    image.jpegsave("in.jpg", Q=95)
    assert Path("in.jpg").read_bytes().count(b"\xff\xd8\xff") == 2
    command("remove", "in.jpg", "-o", "out.jpg")
    assert Path("out.jpg").read_bytes().count(b"\xff\xd8\xff") == 1
    with Image.open("out.jpg") as out:
        assert not out.getexif().get_ifd(ExifTags.IFD.IFD1)
        assert out.info["xmp"] == b"<x></x>"


@pytest.mark.parametrize("suffix", ["tif", "png", "webp", "avif", "mpo"])
def test_many_frames_are_refused_by_name(command, suffix):
    save(f"two.{suffix}", save_all=True, append_images=[Image.fromarray(ball(glare=False))])
    assert command("remove", f"two.{suffix}", "-o", "out.png").fails_with(f"two.{suffix}: multi-page")


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif", "bmp", "ppm"])
@pytest.mark.parametrize("share", [0, 0.02, 0.6, 0.9])
def test_truncated_files_are_refused(command, suffix, share):
    whole = save(f"cut.{suffix}").read_bytes()
    Path(f"cut.{suffix}").write_bytes(whole[: int(len(whole) * share)])
    assert command("remove", f"cut.{suffix}", "-o", "out.png").fails_with(f"cut.{suffix}: ")
    assert files_in(".") == [f"cut.{suffix}"]


@pytest.mark.parametrize(("name", "mode"), [("a.jpg", "RGB"), ("a.tif", "P")])
def test_pillows_own_size_limit_neither_applies_nor_changes(command, monkeypatch, name, mode):
    Image.fromarray(ball()).convert(mode).save(name)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert command("remove", name, "-o", "out").code == 0
    assert Path("out", name).read_bytes() != Path(name).read_bytes()
    assert Image.MAX_IMAGE_PIXELS == 100


def test_oversized_files_are_refused_from_their_header(tmp_path):
    png = bytearray(save(tmp_path / "huge.png").read_bytes())
    png[16:24] = struct.pack(">II", 30_000, 30_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    jpeg = bytearray(save(tmp_path / "huge.jpg").read_bytes())
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 30_000, 30_000)
    for name, content in (("huge.png", png), ("huge.jpg", jpeg), ("huge.pgm", b"P5 30000 30000 255\n\0")):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(deglare.ImageError, match="over the limit of 500 megapixels"):
            read_picture(tmp_path / name)


@pytest.mark.parametrize(
    ("pixels", "options", "target", "words"),
    [
        (RGBA, {}, "out.jpg", "JPEG cannot hold an alpha channel"),
        (ball()[..., 1] * np.uint16(257), {}, "out.webp", "WebP cannot hold uint16"),
        (ball(), {"exif": camera_exif()}, "out.bmp", "BMP cannot hold the orientation"),
        (ball(), {}, "out.pgm", "cannot hold colour"),
        (ball(), {}, "out.gif", "must end in"),
    ],
)
def test_a_format_that_cannot_hold_the_picture_says_why(command, pixels, options, target, words):
    save("in.png", pixels, **options)
    assert command("remove", "in.png", "-o", target).fails_with(words)
    assert files_in(".") == ["in.png"]


def described(path):
    with Image.open(path) as image:
        exif = image.getexif()
        tags = {tag: exif.get(tag) for tag in (271, 272, 274, 305, 306, 315)}
        directories = [exif.get_ifd(name) for name in (ExifTags.IFD.GPSInfo, ExifTags.IFD.Exif)]
        directories[1].pop(ExifTags.Base.MakerNote, None)
        kept = {key: image.info.get(key) for key in ("icc_profile", "dpi", "gamma", "chromaticity", "Title")}
        depth = path.read_bytes()[24:26] if image.format == "PNG" else None
        return (
            image.size,
            image.mode,
            depth,
            tags,
            repr(directories),
            kept,
            "xmp" in image.info,
            "transparency" in image.info,
        )


@pytest.mark.parametrize("path", PUBLIC_FILES, ids=lambda path: path.name)
def test_public_files_survive_being_written_again(path, tmp_path):
    picture = read_picture(path)
    is_heic = path.suffix.lower() in (".heif", ".heic")
    target = tmp_path / (f"{path.stem}.png" if is_heic else path.name)
    write_picture(picture, target)
    again = read_picture(target).pixels
    if path.suffix == ".jpg":
        assert psnr(again, picture.pixels) > 40
    else:
        np.testing.assert_array_equal(again, picture.pixels)
    if not is_heic and again.dtype != np.float16:  # Pillow opens neither.
        assert described(target) == described(path)


def test_png_tags_after_the_pixels_are_kept(command):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    hexadecimal = b"\nexif\n  99\n" + camera_exif().hex("\n", -36).encode()
    late = chunk(b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(hexadecimal))
    late += chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(XMP))
    plain = save("in.png").read_bytes()
    Path("in.png").write_bytes(plain[:-12] + late + plain[-12:])
    assert command("remove", "in.png", "-o", "out.png").code == 0
    with Image.open("out.png") as out:
        assert (out.getexif()[ExifTags.Base.Make], out.info["xmp"]) == ("Acme", XMP)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif", "bmp", "ppm"])
def test_damaged_files_never_stop_a_folder(command, suffix):
    whole = np.frombuffer(
        save(f"whole.{suffix}", ball(24, 24, spot=2), exif=camera_exif()).read_bytes(), np.uint8
    )
    rng = np.random.default_rng(0)
    Path("in").mkdir()
    for number in range(20):
        damaged = whole.copy()
        damaged[rng.integers(4, 280, 2)] = rng.integers(0, 256, 2)
        Path(f"in/{number}.{suffix}").write_bytes(damaged.tobytes())
    call = command("remove", "in", "-o", "out")
    *errors, summary = call.err.splitlines()
    assert all(line.startswith("error: ") for line in errors)
    assert summary.startswith(f"{20 - len(errors)} done")
    assert len(list(Path().glob("out/*"))) == 20 - len(errors)


@pytest.mark.parametrize("glare", [True, False])
def test_a_colour_ppm_is_not_saved_as_a_pgm(command, glare):
    save("in.ppm", ball(glare=glare))
    assert command("remove", "in.ppm", "-o", "out.pgm").fails_with("cannot hold colour")
