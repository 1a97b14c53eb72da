"""What a video holds beside its frames is kept, or else named."""

import io
import struct
from fractions import Fraction
from pathlib import Path

import av
import pytest
from conftest import SHARED
from pictures import ball
from PIL import Image
from videos import filtered, frames_of, save_video, sound_of, times_of

PHONE_TAGS = {
    "com.apple.quicktime.location.ISO6709": "+10.0000+020.0000+000.000/",
    "com.apple.quicktime.make": "Example",
    "com.apple.quicktime.model": "Phone 1",
    "com.apple.quicktime.creationdate": "2020-01-02T03:04:05+0100",
}
XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
SPHERICAL_UUID = bytes.fromhex("ffcc8263f8554a938814587a02521fdd")
DESCRIPTION = [b"moov", b"trak", b"stbl", b"stsd", b"avc1"]


def box(kind, *parts):
    return struct.pack(">I4s", 8 + sum(map(len, parts)), kind) + b"".join(parts)


def insert(name, new, path=()):
    """Add `new` at the end of the first box down `path`. The `moov` is last, so no sample moves."""
    content = bytearray(Path(name).read_bytes())
    start, end = content.rindex(b"moov"), len(content)
    for kind in [each for step in path for each in ([b"mdia", b"minf", step] if step == b"stbl" else [step])]:
        start = content.index(kind, start)
        (length,) = struct.unpack_from(">I", content, start - 4)
        struct.pack_into(">I", content, start - 4, length + len(new))
        end = start - 4 + length
    content[end:end] = new
    Path(name).write_bytes(content)


def tagged(tags):
    return lambda container: container.metadata.update(tags)


def camera_video(name, kind=b"camm", **muxing):
    """With timecode, chapters and telemetry, which is a sound track by another name."""

    def prepare(container):
        container.streams.video[0].metadata["timecode"] = "01:02:03:04"
        chapter = {"id": 0, "start": 0, "end": 300, "time_base": Fraction(1, 1000)}
        container.set_chapters([chapter | {"metadata": {"title": "Start"}}])

    content = Path(save_video(name, audio="aac", prepare=prepare, **muxing)).read_bytes()
    Path(name).write_bytes(content.replace(b"soun", b"meta").replace(b"mp4a", kind))
    return name


def data_of(path):
    with av.open(str(path)) as container:
        packets = container.demux(*container.streams.data)
        return sorted(
            (each.stream.id, each.pts * each.time_base, bytes(each)) for each in packets if each.size
        )


def tags_of(path):
    with av.open(str(path)) as container:
        tags = container.metadata | container.streams.video[0].metadata
        return {name.lower(): value for name, value in tags.items()}


def dropped(caplog):
    return [message.partition(": dropped ")[2] for message in caplog.messages]


@pytest.mark.parametrize("names", ["a.mov b.mov", "a.mov b.mp4", "a.mov b.mkv", "a.mkv b.mov", "a.mkv b.mp4"])
def test_a_phones_tags_are_kept(command, caplog, names):
    source, target = names.split()
    muxing = {"movflags": "use_metadata_tags"} if source == "a.mov" else {}
    save_video(source, prepare=tagged(PHONE_TAGS), **muxing)
    assert command("remove", source, "-o", target, "--masks", "masks").code == 0
    assert {name: tags_of(target).get(name.lower()) for name in PHONE_TAGS} == PHONE_TAGS
    assert b"+020.0000" not in Path("masks", source).read_bytes()
    assert caplog.messages == []


@pytest.mark.parametrize("name", ["phone-tags.mov", "spherical.mp4", "prores4444.mov"])
def test_real_files_keep_their_tags_and_codec(command, name):
    source = SHARED / "formats/failing" / name
    if not source.exists():
        pytest.skip("needs ../shared")
    assert command("remove", source, "-o", name).code == 0

    def facts(path):
        with av.open(str(path), container_options={"export_xmp": "1"}) as container:
            codec = container.streams.video[0].cctx
            return dict(container.metadata), codec.codec_tag, codec.pix_fmt, codec.coded_side_data

    kept, original = facts(name), facts(source)
    for tags, *_ in (kept, original):
        del tags["compatible_brands"]
    assert kept == original
    assert times_of(name) == times_of(source)


def test_projection_xmp_and_a_makers_boxes_are_kept(command, caplog):
    projection = box(b"proj", box(b"prhd", bytes(16)), box(b"equi", bytes(20)))
    added = [
        (box(b"sv3d", box(b"svhd", bytes(5)), projection), DESCRIPTION),
        (box(b"st3d", bytes(4), b"\1"), DESCRIPTION),
        (box(b"uuid", SPHERICAL_UUID, b"<rdf:SphericalVideo/>"), [b"moov", b"trak"]),
        (box(b"GPMF", b"\xff\xd8\xff\xe0 is only a reading \xff\xd9"), [b"moov", b"udta"]),
        (box(b"uuid", XMP_UUID, b"<x:xmpmeta>rights</x:xmpmeta>"), []),
    ]
    save_video("a.mp4", audio="aac")
    for new, path in added:
        insert("a.mp4", new, path)
    assert command("remove", "a.mp4", "-o", "b.mp4").code == 0
    assert [Path("b.mp4").read_bytes().count(new) for new, _ in added] == [1] * len(added)
    assert {"SPHERICAL", "STEREO3D"} <= {kind.name for kind in frames_of("b.mp4")[0].side_data}
    assert sound_of("b.mp4") == sound_of("a.mp4")
    assert caplog.messages == []

    assert command("remove", "a.mp4", "-o", "b.mkv").code == 0
    assert "STEREO3D" in {kind.name for kind in frames_of("b.mkv")[0].side_data}
    names = {loss.partition(" (")[0] for loss in dropped(caplog)}
    assert {"XMP", "the box 'GPMF'", "the spherical projection"} <= names


@pytest.mark.parametrize("names", ["a.mov b.mov", "a.mp4 b.mp4", "a.mp4 b.mov"])
@pytest.mark.parametrize("kind", [b"camm", b"gpmd", b"mebx"])
def test_timecode_chapters_and_telemetry_are_kept(command, caplog, names, kind):
    source, target = names.split()
    camera_video(source, kind, movie_timescale="600")
    assert command("remove", source, "-o", target).code == 0
    assert len({number for number, *_ in data_of(source)}) >= 2
    assert data_of(target) == data_of(source)
    assert Path(target).read_bytes().count(kind) == Path(source).read_bytes().count(kind)
    assert tags_of(target)["timecode"] == "01:02:03:04"
    with av.open(target) as container:
        assert [chapter["metadata"]["title"] for chapter in container.chapters()] == ["Start"]
    assert times_of(target) == times_of(source)
    assert caplog.messages == []


def test_sound_that_ffmpeg_does_not_know_is_kept(command, caplog):
    content = Path(save_video("a.mov", audio="alac")).read_bytes()
    packets = sound_of("a.mov")
    Path("a.mov").write_bytes(content.replace(b"alac", b"newc"))
    assert command("remove", "a.mov", "-o", "b.mov").code == 0
    Path("b.mov").write_bytes(Path("b.mov").read_bytes().replace(b"newc", b"alac"))
    assert sound_of("b.mov") == packets
    assert caplog.messages == []


@pytest.mark.parametrize(
    ("target", "kind", "muxing", "why"),
    [
        ("b.mkv", b"camm", {}, "it cannot be written to this kind of file"),
        ("b.mp4", b"camm", {"movflags": "frag_keyframe+empty_moov"}, "the file is fragmented"),
        ("b.mp4", b"fdsc", {}, "no longer true"),
    ],
)
def test_a_track_that_is_not_kept_is_named(command, caplog, target, kind, muxing, why):
    assert command("remove", camera_video("a.mp4", kind, **muxing), "-o", target).code == 0
    assert caplog.messages == [f"a.mp4: dropped track 2, of {kind.decode()!r} samples ({why})"]
    assert kind not in Path(target).read_bytes()
    assert tags_of(target)["timecode"] == "01:02:03:04"


@pytest.mark.parametrize(("table", "offset"), [(b"stco", 8), (b"stco", 12), (b"stsc", 16), (b"stsz", 8)])
def test_a_data_track_with_a_wrong_table_goes_and_nothing_points_at_it(command, caplog, table, offset):
    content = bytearray(Path(save_video("a.mov", prepare=tagged({"timecode": "01:02:03:04"}))).read_bytes())
    struct.pack_into(">I", content, content.rindex(table) + offset, 10**6)
    Path("a.mov").write_bytes(content)
    assert command("remove", "a.mov", "-o", "b.mov").code == 0
    assert dropped(caplog)[0] == "track 2, of 'tmcd' samples (its samples cannot be found)"
    assert b"tmcd" not in Path("b.mov").read_bytes()


def test_a_tracks_volume_is_kept(command):
    content = bytearray(Path(save_video("a.mp4", audio="aac")).read_bytes())
    struct.pack_into(">H", content, content.rindex(b"tkhd") + 40, 100)
    Path("a.mp4").write_bytes(content)
    assert command("remove", "a.mp4", "-o", "b.mp4").code == 0
    written = Path("b.mp4").read_bytes()
    assert struct.unpack_from(">H", written, written.rindex(b"tkhd") + 40) == (100,)


def test_previews_go_and_are_named(command, caplog):
    Image.fromarray(ball()).save(jpeg := io.BytesIO(), "JPEG")
    xmp = b"<a>rights<xmp:Thumbnails>preview</xmp:Thumbnails></a>"
    save_video("a.mp4")
    insert(
        "a.mp4",
        box(b"covr", box(b"data", b"\0\0\0\r", bytes(4), jpeg.getvalue())),
        [b"moov", b"udta", b"meta", b"ilst"],
    )
    insert("a.mp4", box(b"thmb", bytes(8), jpeg.getvalue()), [b"moov", b"udta"])
    insert("a.mp4", box(b"uuid", XMP_UUID, xmp) + b"a trailer")
    assert command("remove", "a.mp4", "-o", "b.mp4").code == 0
    content = Path("b.mp4").read_bytes()
    assert b"<a>rights</a>" in content
    assert b"JFIF" not in content
    assert tags_of("b.mp4")["title"] == "Größe"
    assert len(caplog.messages) == 4
    assert all(word in caplog.text for word in ("'covr'", "'thmb'", "XMP thumbnail", "9 bytes"))


def test_attachments_are_kept_and_stale_statistics_are_not(command, caplog):
    def prepare(container):
        container.add_attachment("a.ttf", "font/ttf", b"a font")
        container.streams.video[0].metadata["BPS"] = "123"

    save_video("a.mkv", prepare=prepare)
    assert command("remove", "a.mkv", "-o", "b.mkv").code == 0
    with av.open("b.mkv") as container:
        assert [(each.name, each.data) for each in container.streams.attachments] == [("a.ttf", b"a font")]
    assert "bps" not in tags_of("b.mkv")
    assert dropped(caplog) == ["the picture track's statistics (no longer true)"]
    assert command("remove", "a.mkv", "-o", "b.mp4").code == 0
    assert "the attachment 'a.ttf'" in caplog.text


@pytest.mark.parametrize("fields", ["tff", "bff"])
@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt", "flags"),
    [
        ("a.mp4", "libx264", "yuv420p", "+ildct+ilme"),
        ("a.mov", "prores_ks", "yuv422p10le", "+ildct"),
        ("a.mov", "v210", "yuv422p10le", "0"),
        ("a.mkv", "ffv1", "yuv420p", "0"),
        ("a.avi", "mpeg2video", "yuv420p", "+ildct+ilme"),
        ("a.avi", "mpeg4", "yuv420p", "+ildct+ilme"),
    ],
)
def test_interlacing_flags_are_kept(command, caplog, name, codec, pix_fmt, flags, fields):
    def first_fields(path):
        # The filter moves the lines of each frame that is not flagged as top field first.
        moved = [filtered(frame, "fieldorder", "tff") for frame in frames_of(path)]
        return [
            (
                frame.interlaced_frame,
                bool((frame.to_ndarray(format="gray") != other.to_ndarray(format="gray")).any()),
            )
            for frame, other in zip(frames_of(path), moved, strict=True)
        ]

    options = {"flags": flags} | ({"x264-params": f"{fields}=1"} if codec == "libx264" else {})
    save_video(name, codec, pix_fmt, options=options, fields=fields)
    assert command("remove", name, "-o", "out").code == 0
    assert first_fields(Path("out", name)) == first_fields(name) == [(True, fields == "bff")] * 8
    with av.open(name) as source, av.open(f"out/{name}") as result:
        assert result.streams.video[0].cctx.field_order == source.streams.video[0].cctx.field_order
    assert caplog.messages == []


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_hdr_levels_are_kept(command, caplog, name):
    display = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
    options = {"x265-params": f"log-level=none:master-display={display}:max-cll=1000,400"}
    save_video(name, "libx265", "yuv420p10le", options=options)
    assert command("remove", name, "-o", "out").code == 0
    before, after = frames_of(name)[0], frames_of(Path("out", name))[0]
    for kind in ("MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL"):
        assert bytes(after.side_data[kind]) == bytes(before.side_data[kind])
    assert caplog.messages == []
