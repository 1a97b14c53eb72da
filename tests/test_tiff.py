"""A TIFF keeps its meaning. Outputs are read with tifffile's plain interface and with libtiff."""

import struct
from pathlib import Path

import numpy as np
import pytest
import pyvips
import tifffile
from conftest import SHARED
from pictures import ball, files_in, forcing_the_middle, load, psnr
from PIL import Image

from deglare.media.encoding import Encoding
from deglare.media.images import read_picture, write_picture
from deglare.media.picture import Picture

CODING = {259, 273, 279, 317, 324, 325}
RAMP = np.tile(np.arange(128, 256, dtype=np.uint8), (96, 1))
GEO = [(33550, "d", 3, (0.1, 0.1, 0), False), (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0), False)]


def nodata(value):
    return [(42113, "s", 0, str(value), False)]


def tags_in(path):
    with tifffile.TiffFile(path) as file:
        pages = [page.aspage() for page in file.pages]
        return [{tag.code: repr(tag.value) for tag in page.tags if tag.code not in CODING} for page in pages]


def cleaned(command, pixels, *arguments, **options):
    """The output's samples, once its tags are known to be the input's."""
    tifffile.imwrite("in.tif", pixels, **options)
    call = command("remove", "in.tif", "-o", "out.tif", *arguments)
    assert (call.code, call.err) == (0, "")
    assert tags_in("out.tif") == tags_in("in.tif")
    return tifffile.imread("out.tif")


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "zstd", "predictor": True},
        {"compression": "lzw", "tile": (32, 48), "extratags": GEO},
        {"compression": "packbits", "rowsperstrip": 7},
        {"compression": "lzma", "bigtiff": True},
        {"byteorder": ">", "resolution": (40, 20), "resolutionunit": "centimeter"},
        {"byteorder": ">", "bigtiff": True, "description": "caf\xe9".encode("latin-1")},
    ],
    ids=str,
)
def test_coding_and_tags_are_kept(command, remover, options):
    pixels = ball() * np.uint16(257)
    np.testing.assert_array_equal(cleaned(command, pixels, **options), remover(pixels).diffuse)
    with tifffile.TiffFile("in.tif") as before, tifffile.TiffFile("out.tif") as after:
        for name in ("byteorder", "is_bigtiff"):
            assert getattr(after, name) == getattr(before, name)
        assert after.pages[0].compression == before.pages[0].compression


def test_tiles_stored_band_by_band(command, remover):
    options = {"photometric": "rgb", "planarconfig": "separate", "tile": (64, 64), "compression": "lzw"}
    out = cleaned(command, np.moveaxis(ball(), 2, 0), **options)
    np.testing.assert_array_equal(np.moveaxis(out, 0, 2), remover(ball()).diffuse)


def test_packed_tiles_stored_band_by_band(command, remover):
    options = {"photometric": "rgb", "planarconfig": "separate", "tile": (64, 48), "bitspersample": 12}
    out = cleaned(command, np.moveaxis(ball() * np.uint16(16), 2, 0), **options)
    np.testing.assert_array_equal(np.moveaxis(out, 0, 2), remover(ball() * np.uint16(16)).diffuse)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("YCbCr", "tiff_lzw"), ("RGB", "jpeg"), ("CMYK", "jpeg"), ("L", "jpeg"), ("1", "group4")],
)
def test_libtiffs_other_codings_are_read_and_written(tmp_path, mode, compression):
    Image.fromarray(ball()).convert(mode).save(tmp_path / "in.tif", compression=compression)
    write_picture(read_picture(tmp_path / "in.tif"), tmp_path / "out.tif")
    with Image.open(tmp_path / "in.tif") as before, Image.open(tmp_path / "out.tif") as after:
        assert psnr(*(np.asarray(image.convert("RGB")) for image in (before, after))) > 45


@pytest.mark.parametrize("turn", range(1, 9))
def test_ycbcr_is_read_as_stored(tmp_path, turn):
    pixels = ball(centre=(30, 40))
    options = {"photometric": "ycbcr", "subsampling": (1, 1), "extratags": [(274, "H", 1, turn, False)]}
    tifffile.imwrite(tmp_path / "in.tif", np.asarray(Image.fromarray(pixels).convert("YCbCr")), **options)
    assert psnr(read_picture(tmp_path / "in.tif").pixels, pixels) > 40


def test_imagej_keeps_its_scale(command):
    about = {"unit": "um", "Info": "lens 40x"}
    assert cleaned(command, ball()[..., 1], imagej=True, resolution=(4, 4), metadata=about)[48, 64] < 200
    assert "dropped" in (err := command("remove", "in.tif", "-o", "out.png").err)
    assert "pixel scale" in err


def test_float16_stays_float16(command, remover):
    pixels = (ball() / 255).astype(np.float16)
    out = cleaned(command, pixels, "--specular", "layers", photometric="rgb")
    assert out.dtype == tifffile.imread("layers/in.tif").dtype == np.float16
    np.testing.assert_array_equal(out, remover(pixels).diffuse)


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_packed_samples_stay_packed_and_state_their_white(command, remover, bits):
    pixels = np.rint(ball(width=127) / 255 * (2**bits - 1)).astype(np.uint16)
    np.testing.assert_array_equal(cleaned(command, pixels, bitspersample=bits), remover(pixels).diffuse)
    tifffile.imwrite("dark.tif", pixels // 64, bitspersample=bits)
    assert Encoding.of(read_picture(Path("dark.tif"))).white == 2**bits - 1


@pytest.mark.parametrize("bits", [4, 8, 16])
def test_white_is_zero_stays_so(command, bits):
    highest = 2**bits - 1
    pixels = np.rint((1 - ball()[..., 1] / 255) * highest).astype(np.uint16 if bits > 8 else np.uint8)
    out = cleaned(command, pixels, photometric="miniswhite", bitspersample=bits)
    assert out[48, 64] > highest / 4
    np.testing.assert_array_equal(out[:8], pixels[:8])


def test_a_bilevel_scan_is_read_and_converted(command):
    page = np.indices((40, 51)).sum(0) % 7 == 0
    tifffile.imwrite("in.tif", page, photometric="miniswhite", compression="zlib")
    assert command("remove", "in.tif", "-o", "out.png", "--strength", 0).code == 0
    np.testing.assert_array_equal(load("out.png"), ~page * 255)


@pytest.mark.parametrize("photometric", ["rgb", "minisblack"])
def test_a_fourth_band_is_not_alpha(command, remover, photometric):
    infrared = np.where(RAMP % 2, RAMP, 0)
    extras = [0] * (1 if photometric == "rgb" else 3)
    options = {"photometric": photometric, "planarconfig": "contig", "extrasamples": extras}
    out = cleaned(command, np.dstack([ball(), infrared]), **options)
    np.testing.assert_array_equal(out, np.dstack([remover(ball()).diffuse, infrared]))
    assert command("remove", "in.tif", "-o", "out.png").fails_with("PNG cannot hold bands beside")


def test_premultiplied_alpha_stays_so(command, remover):
    pixels = np.dstack([np.rint(ball() * (RAMP[..., None] / 255)), RAMP]).astype(np.uint8) * np.uint16(257)
    out = cleaned(command, pixels, photometric="rgb", extrasamples=[1])
    np.testing.assert_array_equal(out[..., 3], pixels[..., 3])
    straight = out[..., :3] / out[..., 3:] * 255
    assert np.abs(straight - remover(ball()).diffuse).mean() < 0.5
    assert straight[48, 64, 1] < 130
    assert command("remove", "in.tif", "-o", "out.png").code == 0
    assert (
        np.abs(
            pyvips.Image.new_from_buffer(Path("out.png").read_bytes(), "")[:3].numpy() / 257 - straight
        ).max()
        < 1
    )


@pytest.mark.parametrize("value", [255, 62, 0])
def test_nodata_is_neither_lost_nor_gained(command, value):
    pixels = ball()
    pixels[:10, :10] = value
    out = cleaned(command, pixels, "--masks", "mask.png", extratags=nodata(value))
    assert (out != pixels).any()
    np.testing.assert_array_equal(out == value, pixels == value)
    assert not load("mask.png")[(pixels == value).any(2)].any()


@pytest.mark.parametrize("value", [np.nan, -9999, -3.4028235e38])
def test_float_nodata_neither_changes_nor_sets_the_white(command, value):
    pixels = ball() / np.float32(255)
    pixels[:10, :10] = pixels[44, 60] = value
    out = cleaned(command, pixels, photometric="rgb", extratags=nodata(value))
    np.testing.assert_array_equal(out[:10], pixels[:10])
    np.testing.assert_array_equal(out[44, 60], pixels[44, 60])
    assert 0 < out[48, 64, 1] < 0.5


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float16", "float32"])
@pytest.mark.parametrize(("black", "missing"), [(0, 0), (20, None), (20, 20), (0, 100)])
def test_no_amount_of_glare_reaches_nodata_or_passes_black(dtype, black, missing):
    pixels = np.tile(np.arange(256), (256, 1))[..., None].astype(dtype)
    encoding = Encoding.of(Picture(pixels, white_level=255, black_level=black, nodata=missing))
    glare = np.tile(np.arange(256, dtype=np.float32) / 255, (256, 1)).T[None]
    before, after = pixels[..., 0], encoding.without(glare, pixels)[0]
    assert (after >= np.minimum(before, black)).all()
    assert (after <= before).all()
    assert after[-1, -1] <= black + 1
    np.testing.assert_array_equal(after == missing, before == missing)
    np.testing.assert_array_equal(after[0], before[0])


@pytest.mark.parametrize(
    "tag",
    [
        (50714, "2I", 4, (4800, 1) * 4, False),
        (50714, "H", 1, 4800, False),
        (700, "B", 0, b'<rdf:Description Camera:BlackCurrent="4800"/>', False),
    ],
)
def test_no_pixel_falls_below_a_stated_black(command, tag):
    gray = ball()[..., 1] / 255
    pixels = np.rint(4800 + (gray - gray.min()) / np.ptp(gray) * (65535 - 4800)).astype(np.uint16)
    out = cleaned(command, pixels, extratags=[(*tag[:2], tag[2] or len(tag[3]), *tag[3:])])
    assert read_picture(Path("in.tif")).black_level == 4800
    assert out.min() == 4800
    assert out[48, 64] < 50000


@pytest.mark.parametrize("below", [False, True], ids=["pages", "subifds"])
def test_overviews_are_made_again(command, below):
    pixels = ball()
    pixels[:9, :9] = 7
    with tifffile.TiffWriter("in.tif") as file:
        common = {"tile": (32, 32), "compression": "zlib", "metadata": None}
        file.write(pixels, subifds=2 * below, extratags=nodata(7), **common)
        for step in (2, 4):
            file.write(pixels[::step, ::step], subfiletype=1, **common)
    assert command("remove", "in.tif", "-o", "out.tif").err == ""
    with tifffile.TiffFile("out.tif") as file:
        full, *overviews = (level.asarray() for level in file.series[0].levels)
    assert [len(each) for each in overviews] == [48, 24]
    means = full.reshape(24, 4, 32, 4, 3).mean((1, 3))
    assert np.abs(overviews[1] - means)[3:].max() <= 1
    assert overviews[1][12, 16, 1] < 130
    assert set(overviews[1][:4, :4, 1].ravel()) == {7, pixels[0, 20, 1]}


def test_a_mask_page_is_kept_and_obeyed(command):
    valid = np.broadcast_to(np.arange(128) < 64, (96, 128))
    with tifffile.TiffWriter("in.tif") as file:
        file.write(ball(), compression="jpeg", tile=(64, 64), metadata=None)
        file.write(valid, subfiletype=4, compression="zlib", metadata=None)
    assert command("remove", "in.tif", "-o", "out.tif").code == 0
    before, after = (tifffile.imread(name, key=0) for name in ("in.tif", "out.tif"))
    np.testing.assert_array_equal(after[:, 64:], before[:, 64:])
    assert after[48, 62, 1] < 130
    np.testing.assert_array_equal(tifffile.imread("out.tif", key=1), valid)
    np.testing.assert_array_equal(load("out.tif"), after)


def test_a_palette_keeps_indices_of_the_same_colour_apart(command):
    indices = ball()[..., 1].copy()
    indices[0, :3] = 0, 1, 2
    table = np.tile(np.arange(256, dtype=np.uint16) * 257, (3, 1))
    table[:, :3] = 0
    out = cleaned(command, indices, colormap=table, extratags=nodata(2))
    assert list(out[0, :3]) == [0, 1, 2]
    assert (out == 2).sum() == 1
    assert out[48, 64] < 200


def test_stale_tags_go_and_are_named(command):
    gdal = '<GDALMetadata><Item name="STATISTICS_MEAN">9</Item><Item name="SITE">a</Item></GDALMetadata>'
    path, thumbnail = (b"8BIM" + struct.pack(">HHI", number, 0, 2) + b"ab" for number in (2000, 1036))
    extra = [
        (42112, "s", 0, gdal, False),
        (34377, "B", 28, thumbnail + path, False),
        (37724, 7, 5, b"layer", False),
    ]
    tifffile.imwrite("in.tif", ball(), extratags=extra)
    assert command("remove", "in.tif", "-o", "out.tif").err.splitlines() == [
        "in.tif: dropped Photoshop layers, Photoshop thumbnail (would still show the glare)",
        "in.tif: dropped band statistics (no longer true)",
    ]
    tags = tags_in("out.tif")[0]
    assert (tags[34377], 37724 in tags) == (repr(path), False)
    assert tags[42112] == repr('<GDALMetadata><Item name="SITE">a</Item></GDALMetadata>')


@pytest.mark.parametrize(
    "options", [{}, {"compression": "lzw", "tile": (32, 32)}, {"compression": "jpeg"}], ids=str
)
@pytest.mark.parametrize("lost", [1, 200])
def test_a_cut_tiff_is_refused(command, options, lost):
    tifffile.imwrite("in.tif", ball(), **options)
    Path("in.tif").write_bytes(Path("in.tif").read_bytes()[:-lost])
    assert command("remove", "in.tif", "-o", "out.tif").fails_with("cut short")
    assert files_in(".") == ["in.tif"]


@pytest.mark.parametrize(
    ("pixels", "options", "words"),
    [
        (RAMP.astype(np.int16), {}, "int16"),
        (ball(), {"photometric": "cielab"}, "CIELAB"),
        (np.dstack([RAMP] * 6), {"photometric": "minisblack", "planarconfig": "contig"}, "multispectral"),
        (RAMP, {"photometric": "cfa"}, "camera RAW"),
    ],
)
def test_unsupported_tiffs_are_named_and_not_called_damaged(command, pixels, options, words):
    tifffile.imwrite("in.tif", pixels, **options)
    call = command("remove", "in.tif", "-o", "out.tif")
    assert call.fails_with(words)
    assert "damaged" not in call.err


@pytest.mark.parametrize("path", sorted(SHARED.glob("formats/failing/*.tif")), ids=lambda path: path.name)
def test_public_tiffs_keep_their_meaning(command, path):
    forced = forcing_the_middle(*tifffile.imread(path).shape[:2]) if path.name == "rgb1.tif" else ()
    assert command("remove", path, "-o", "out.tif", *forced).code == 0
    before, after = (tifffile.imread(name, key=0) for name in (path, "out.tif"))
    assert (after.shape, after.dtype) == (before.shape, before.dtype)
    assert (after <= before).all()
    old, new = tags_in(path), tags_in("out.tif")
    if path.name == "goes.tif":  # JPEG tiles become lossless RGB.
        coded = (262, 347, 530, 532)
        old, new = ([{tag: page[tag] for tag in page.keys() - coded} for page in each] for each in (old, new))
    else:
        assert (after != before).any()
    assert new == old
    if 42113 in old[0]:
        value = int(old[0][42113].strip("'"))
        np.testing.assert_array_equal(after == value, before == value)


def test_an_overviews_mask_that_is_cut_is_not_copied(command):
    with tifffile.TiffWriter("in.tif") as file:
        file.write(ball(), metadata=None)
        file.write(np.ones((48, 64), bool), subfiletype=5, metadata=None)
    Path("in.tif").write_bytes(Path("in.tif").read_bytes()[:-9])
    assert command("remove", "in.tif", "-o", "out.tif").fails_with("cut short")
    assert files_in(".") == ["in.tif"]
