"""Metadata is kept unless it would show the glare or is no longer true, and what goes is named."""

import hashlib
import io
import re
import struct
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import SHARED
from pictures import ball, forcing_the_middle, load, psnr, save
from PIL import ExifTags, Image, IptcImagePlugin, PngImagePlugin

from deglare.media.images import read_picture, write_picture

XMP, EXTENSION = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
IPTC = b"".join(
    b"\x1c\x02" + struct.pack(">BH", number, len(text)) + text
    for number, text in (
        (116, "© A & B".encode()),
        (25, b"red"),
        (25, b"ball"),
        (55, b"20240131"),
        (60, b"101500+0100"),
    )
)
CLIP = b"\0\0\0\x18ftypmp42" + bytes(range(200))


def jpeg(pixels=None, segments=(), **options):
    stream = io.BytesIO()
    Image.fromarray(ball() if pixels is None else pixels).save(stream, "JPEG", quality=95, **options)
    return with_segments(stream.getvalue(), segments)


def with_segments(stream, segments):
    added = (struct.pack(">BBH", 255, 0xE0 + number, len(data) + 2) + data for number, data in segments)
    return stream[:2] + b"".join(added) + stream[2:]


def segments_of(path):
    with Image.open(path) as image:
        return image.applist


def packet(attributes="", content=""):
    prefixes = sorted(set(re.findall(r"\b(\w+):\w", attributes + content)) - {"rdf"})
    declared = "".join(f' xmlns:{prefix}="urn:{prefix}"' for prefix in prefixes)
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f"<rdf:Description{declared} {attributes}>{content}</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def with_extension(extended):
    checksum = hashlib.md5(extended).hexdigest().upper()
    pieces = [
        (
            1,
            EXTENSION
            + checksum.encode()
            + struct.pack(">II", len(extended), start)
            + extended[start:][:60000],
        )
        for start in range(0, len(extended), 60000)
    ]
    return [(1, XMP + packet(f'xmpNote:HasExtendedXMP="{checksum}"')), *pieces]


def extension_of(path):
    """The extended packet, once its checksum is known to be the one that the standard packet gives."""
    payloads = [data for _, data in segments_of(path)]
    extended = b"".join(data[len(EXTENSION) + 40 :] for data in payloads if data.startswith(EXTENSION))
    assert hashlib.md5(extended).hexdigest().upper().encode() in next(
        each for each in payloads if XMP in each
    )
    return extended


def directory(start, entries):
    """A little-endian directory at `start`, then its values. An int is a LONG, and bytes are UNDEFINED."""
    rows, values = b"", b""
    for tag, value in entries.items():
        place = start + 6 + 12 * len(entries) + len(values)
        fields = (4, 1, value) if isinstance(value, int) else (7, len(value), place)
        rows, values = rows + struct.pack("<HHII", tag, *fields), values + (b"" if fields[0] == 4 else value)
    return struct.pack("<H", len(entries)) + rows + bytes(4) + values


def exif_with(note):
    """The maker note lies at offset 44."""
    return b"Exif\0\0II*\0\x08\0\0\0" + directory(8, {34665: 26}) + directory(26, {37500: note})


def multi_picture(parts, segments=()):
    """A ball with a multi-picture index of `parts`, each a type and a JPEG."""

    def main(length):
        rows, offset = struct.pack("<IIIHH", 0x30000, length, 0, 0, 0), max(length - 10, 0)
        for kind, data in parts:
            rows, offset = rows + struct.pack("<IIIHH", kind, len(data), offset, 0, 0), offset + len(data)
        index = b"MPF\0II*\0\x08\0\0\0" + directory(8, {0xB001: len(parts) + 1, 0xB002: rows})
        return jpeg(segments=[(2, index), *segments])

    return main(len(main(0))) + b"".join(data for _, data in parts)


def pictures_in(path):
    """Each picture that the index lists, once it is known to be whole."""
    data = Path(path).read_bytes()
    base = data.index(b"MPF\0") + 4
    with Image.open(path) as image:
        entries = image._getmp()[0xB002]
    found = [data[each["DataOffset"] and base + each["DataOffset"] :][: each["Size"]] for each in entries]
    assert all(each.startswith(b"\xff\xd8") and each.endswith(b"\xff\xd9") for each in found)
    return found


def container(attributes, *items):
    rows = "".join(
        f'<rdf:li><Container:Item Item:Semantic="{name}" Item:Mime="{mime}" '
        f'Item:Length="{len(data)}"/></rdf:li>'
        for name, mime, data in (("Primary", "image/jpeg", b""), *items)
    )
    return 1, XMP + packet(
        attributes, f"<Container:Directory><rdf:Seq>{rows}</rdf:Seq></Container:Directory>"
    )


def ultra_hdr(clip=b""):
    gains = ball()[::2, ::2, 1]
    gain_map = jpeg(gains, [(1, XMP + packet('hdrgm:Version="1.0" hdrgm:GainMapMax="2"'))])
    items = [("GainMap", "image/jpeg", gain_map), *[("MotionPhoto", "video/mp4", clip)] * bool(clip)]
    about = 'hdrgm:Version="1.0" dc:format="kept"' + ' GCamera:MotionPhoto="1"' * bool(clip)
    return multi_picture([(0, gain_map)], [container(about, *items)]) + clip


def removed(command, data, target="out.jpg"):
    """What the command says, once the glare is known to be gone."""
    Path("in.jpg").write_bytes(data)
    call = command("remove", "in.jpg", "-o", target)
    assert call.code == 0
    assert load(target)[48, 64, 1] < 130
    return call.err


def test_every_segment_and_a_makers_trailer_keep_their_bytes(command):
    rng = np.random.default_rng(0)
    segments = [
        (1, exif_with(b"OLYMPUS\0II\3\0\xff\xd8\xff\xe1\x07\0values that only look like a picture")),
        *((1, b"FLIR\0\1" + bytes([number, 1]) + rng.bytes(65000)) for number in range(2)),
        *with_extension(packet(f'GDepth:Data="{rng.bytes(50000).hex()}"')),
        *((number, rng.bytes(300)) for number in range(3, 14)),
    ]
    trailer = b"calibration" + bytes(range(256))
    assert removed(command, jpeg(segments=segments, comment="note") + trailer) == ""
    assert segments_of("out.jpg") == segments_of("in.jpg")
    assert Path("out.jpg").read_bytes().endswith(b"\xff\xd9" + trailer)


@pytest.mark.parametrize("options", [{"keep_rgb": True}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_other_codings_keep_their_colours(command, options):
    assert removed(command, jpeg(**options)) == ""
    assert segments_of("out.jpg") == segments_of("in.jpg")
    assert psnr(load("out.jpg")[:, :24], load("in.jpg")[:, :24]) > 50


def test_the_unedited_picture_leaves_extended_xmp_and_the_depth_map_stays(command):
    depth = f'GDepth:Data="{"D" * 70000}"'
    err = removed(command, jpeg(segments=with_extension(packet(f'{depth} GImage:Data="{"I" * 70000}"'))))
    assert err == "in.jpg: dropped unedited picture in XMP (would still show the glare)\n"
    assert extension_of("out.jpg") == packet(depth)


def test_extended_xmp_crosses_to_png_and_back(command):
    depth = "D" * 140000
    assert removed(command, jpeg(segments=with_extension(packet(f'GDepth:Data="{depth}"'))), "out.png") == ""
    with Image.open("out.png") as out:
        assert b"HasExtendedXMP" not in out.info["xmp"]
        assert any(each.get("{urn:GDepth}Data") == depth for each in ElementTree.XML(out.info["xmp"]).iter())
    assert command("remove", "out.png", "-o", "back.jpg").code == 0
    assert any(
        each.get("{urn:GDepth}Data") == depth for each in ElementTree.XML(extension_of("back.jpg")).iter()
    )


@pytest.mark.parametrize("appended", [False, True])
def test_nothing_points_at_a_maker_notes_preview(command, appended):
    preview = jpeg(ball()[::4, ::4])
    note = directory(44, {0x100: 1, 0x101: 98, 0x102: len(preview), 0x200: 77}) + preview * (not appended)
    err = removed(command, jpeg(segments=[(1, exif_with(note))]) + preview * appended)
    assert err.endswith(" (would still show the glare)\n")
    out = Path("out.jpg").read_bytes()
    assert out.count(b"\xff\xd8\xff") == 1
    assert directory(44, {0x100: 0, 0x101: 0, 0x102: 0, 0x200: 77}) in out


def test_a_maker_note_keeps_its_offset_through_tiff_and_back(command):
    note = directory(44, {1: b"a value at an absolute offset."})
    removed(command, jpeg(ball(), [(1, exif_with(note))]), "out.tif")
    command("remove", "in.jpg", "-o", "glaring.tif", "--strength", 0)
    for target in ("again.tif", "back.jpg"):
        assert command("remove", "glaring.tif", "-o", target).err == ""
    for name in ("out.tif", "again.tif", "back.jpg"):
        with Image.open(name) as out:
            assert out.getexif().get_ifd(ExifTags.IFD.Exif)[37500] == note
            block = out.info["exif"][6:] if name == "back.jpg" else Path(name).read_bytes()
        assert block.index(note) == 44


@pytest.mark.parametrize("target", ["png", "webp", "avif"])
def test_exif_crosses_byte_for_byte(command, target):
    block = exif_with(directory(44, {1: b"a value at an absolute offset."}))
    assert removed(command, jpeg(segments=[(1, block)]), f"out.{target}") == ""
    assert block[6:] in Path(f"out.{target}").read_bytes()


def test_previews_and_credentials_go_and_are_named(command):
    preview = jpeg(ball()[::4, ::4])
    resources = b"8BIM" + struct.pack(">HHI", 1028, 0, len(IPTC)) + IPTC + bytes(len(IPTC) % 2)
    thumbnail = b"8BIM" + struct.pack(">HHI", 1036, 0, 4) + b"tiny"
    stale = [(0, b"JFXX\0\x10" + preview), (2, preview[:400]), (2, preview[400:])]
    signed = [(11, b"JP\0\1\0\0\0\1\0\0\0\x40jumb\0\0\0\x1ejumdc2pa"), (11, b"JP\0\1\0\0\0\2more")]
    kept = [(2, b"maker's own"), (13, b"Photoshop 3.0\0" + thumbnail + resources)]
    assert removed(command, multi_picture([(0x10002, jpeg())], stale + signed + kept)).splitlines() == [
        "in.jpg: dropped appended preview, Photoshop thumbnail, preview segment (would still show the glare)",
        "in.jpg: dropped C2PA content credentials (no longer true)",
    ]
    assert segments_of("out.jpg")[:-1] == [
        ("APP2", b"maker's own"),
        ("APP13", b"Photoshop 3.0\0" + resources),
    ]
    assert Path("out.jpg").read_bytes().count(b"\xff\xd8\xff") == 1


def test_an_appended_depth_map_stays_when_a_preview_before_it_goes(command):
    depth = jpeg(ball()[::2, ::2, 0])
    removed(command, multi_picture([(0x10001, jpeg(ball()[::2, ::2])), (0, depth)]))
    assert pictures_in("out.jpg")[1:] == [depth]


@pytest.mark.parametrize("clip", [b"", CLIP], ids=["still", "motion"])
def test_an_hdr_photo_stays_hdr_without_the_glares_gain(command, clip):
    err = removed(command, ultra_hdr(clip))
    assert err == "in.jpg: dropped motion clip (would still show the glare)\n" * bool(clip)
    main, gain_map = pictures_in("out.jpg")
    assert main + gain_map == Path("out.jpg").read_bytes()
    assert b'hdrgm:Version="1.0"' in main
    assert b"Motion" not in main
    assert re.findall(rb'Item:Length="(\d+)"', main) == [b"0", b"%d" % len(gain_map)]
    old = io.BytesIO(pictures_in("in.jpg")[1])
    assert segments_of(io.BytesIO(gain_map)) == segments_of(old)
    gains, truth = load(io.BytesIO(gain_map)), ball(glare=False)[::2, ::2, 1]
    assert load(old)[24, 32] > 250
    assert np.abs(gains.astype(int) - truth)[20:28, 28:36].max() < 25
    assert np.abs(gains.astype(int) - load(old))[:, :8].max() <= 1


def test_another_format_does_not_list_what_stays_behind(command):
    err = removed(command, ultra_hdr(CLIP), "out.png")
    assert err == "in.jpg: dropped HDR gain map, motion clip (not carried into PNG)\n"
    with Image.open("out.png") as out:
        assert not re.search(rb"hdrgm|Container|Motion", out.info["xmp"])
        assert ElementTree.XML(out.info["xmp"])[0][0].attrib == {"{urn:dc}format": "kept"}


@pytest.mark.parametrize("target", ["png", "tif", "webp", "avif"])
def test_iptc_and_resolution_cross_formats(command, target):
    resources = b"Photoshop 3.0\0" + b"8BIM" + struct.pack(">HHI", 1028, 0, len(IPTC)) + IPTC
    assert removed(command, jpeg(segments=[(13, resources)], dpi=(300, 150)), f"out.{target}") == ""
    with Image.open(f"out.{target}") as out:
        exif = out.getexif()
        assert (out.info.get("dpi") or (exif[282], exif[283])) == pytest.approx((300, 150), abs=0.02)
        if target == "tif":
            assert out.tag_v2[33723] == IPTC
        else:
            texts = list(ElementTree.XML(out.info["xmp"]).itertext())
            assert texts == ["© A & B", "red", "ball", "2024-01-31T10:15:00+01:00"]
    assert command("remove", f"out.{target}", "-o", "back.jpg").code == 0
    with Image.open("back.jpg") as back:
        assert back.info["dpi"] == (300, 150)
        if target in ("png", "tif"):
            assert IptcImagePlugin.getiptcinfo(back)[2, 116].decode() == "© A & B"


def test_a_format_without_tags_names_them(command):
    data = jpeg(segments=[(1, exif_with(b"maker's")), (1, b"FLIR\0data")], dpi=(300, 300))
    assert (
        removed(command, data, "out.ppm")
        == "in.jpg: dropped APP1 FLIR, EXIF, resolution (not carried into PGM/PPM)\n"
    )


def test_a_png_keeps_the_chunks_that_stay_true(command):
    chunks = PngImagePlugin.PngInfo()
    for kind, data in ((b"bKGD", bytes(6)), (b"prIv", b"safe to copy"), (b"tIME", b"\x07\xe8\1\1\0\0\0")):
        chunks.add(kind, data)
    save("in.png", pnginfo=chunks)
    assert (
        command("remove", "in.png", "-o", "out.png").err
        == "in.png: dropped PNG chunk tIME (no longer true)\n"
    )
    out = Path("out.png").read_bytes()
    assert (b"bKGD" in out, b"prIvsafe to copy" in out, b"tIME" in out) == (True, True, False)


def test_a_phones_hdr_photo_keeps_its_gain_map(command):
    path = SHARED / "formats/failing/ultrahdr.jpg"
    if not path.exists():
        pytest.skip("needs ../shared")
    forced = forcing_the_middle(*load(path).shape[:2])
    assert command("remove", path, "-o", "out.jpg", *forced).code == 0
    main, gain_map = pictures_in("out.jpg")
    assert main + gain_map == Path("out.jpg").read_bytes() != path.read_bytes()
    assert b'Item:Length="%d"' % len(gain_map) in main
    assert extension_of("out.jpg") == extension_of(path)


def test_a_heics_gain_map_is_named_when_it_stays_behind(tmp_path, caplog):
    path = SHARED / "formats/failing/iphone_13_pro_max.HEIC"
    if not path.exists():
        pytest.skip("needs ../shared")
    write_picture(read_picture(path), tmp_path / "out.jpg")
    assert caplog.messages == [f"{path}: dropped HDR gain map, thumbnail (not carried into JPEG)"]
