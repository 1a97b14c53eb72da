"""Lossless videos keep their samples, frames outlive their decoder, and a short write leaves no file."""

import av
import numpy as np
import pytest
from pictures import files_in
from test_data_loss import churn_memory, disk_with_room_for
from videos import frames_of, save_video, times_of

from deglare.errors import OutputError
from deglare.media.video import reading
from deglare.media.video.containers import MUXERS
from deglare.media.video.frames import Converter
from deglare.media.video.reading import open_video
from deglare.media.video.writing import write_video


def samples(frame, name):
    """Each plane of the frame in a planar format, row by row."""
    split = frame.reformat(format=name)
    kind = np.uint16 if split.format.components[0].bits > 8 else np.uint8
    return [np.frombuffer(each, kind).reshape(each.height, -1)[:, : each.width] for each in split.planes]


@pytest.mark.parametrize(
    ("names", "codec", "pix_fmt", "planar", "written"),
    [
        ("a.mov b.mov", "png", "rgb24", "gbrp", "png"),
        ("a.mov b.mov", "png", "rgba64be", "gbrap16le", "png"),
        ("a.mov b.mov", "png", "gray16be", "gray16le", "png"),
        ("a.mov b.mov", "png", "ya8", "gbrap", "png"),
        ("a.mov b.mov", "qtrle", "argb", "gbrap", "qtrle"),
        ("a.mov b.mov", "v210", "yuv422p10le", "yuv422p10le", "v210"),
        ("a.mov b.mov", "rawvideo", "uyvy422", "yuv422p", "rawvideo"),
        ("a.mov b.mov", "rawvideo", "rgb24", "gbrp", "rawvideo"),
        ("a.mov b.mov", "r210", "gbrp10le", "gbrp10le", "r210"),
        ("a.mov b.mov", "tiff", "rgb48le", "gbrp16le", "png"),
        ("a.mov b.mkv", "rawvideo", "uyvy422", "yuv422p", "ffv1"),
        ("a.mov b.mkv", "qtrle", "argb", "gbrap", "ffv1"),
        ("a.mkv b.mov", "ffv1", "yuv420p", "yuv420p", "h264"),
        ("a.mkv b.mov", "ffv1", "yuv422p10le", "yuv422p10le", "h264"),
        ("a.mkv b.mov", "ffv1", "gray", "gray", "png"),
        ("a.mov b.mov", "qtrle", "gray", "gbrp", "png"),
        ("a.mkv b.mov", "ffv1", "yuv444p12le", "yuv444p12le", "jpeg2000"),
        ("a.mkv b.mov", "ffv1", "yuva422p10le", "yuva422p10le", "jpeg2000"),
    ],
)
def test_a_lossless_mov_keeps_its_clean_samples(command, caplog, names, codec, pix_fmt, planar, written):
    source, target = names.split()
    save_video(source, codec, pix_fmt, size=(96, 240))
    assert command("remove", source, "-o", target, "--specular", "layer").code == 0
    with av.open(target) as container:
        assert container.streams.video[0].codec_context.name == written
    assert times_of(target) == times_of(f"layer/{source}") == times_of(source)
    for before, after in zip(frames_of(source), frames_of(target), strict=True):
        changed = [a != b for a, b in zip(samples(before, planar), samples(after, planar), strict=True)]
        assert changed[0].any()
        assert not any(plane[:, : plane.shape[1] // 5].any() for plane in changed)
        assert not any(alpha.any() for alpha in changed[3:])
    assert caplog.messages == []


@pytest.mark.parametrize(
    ("pix_fmt", "profile"), [("yuv444p10le", "4444"), ("yuva444p10le", "4444"), ("yuv444p10le", "4444xq")]
)
def test_prores_4444_stays_so_with_its_alpha(command, caplog, pix_fmt, profile):
    save_video("a.mov", "prores_ks", pix_fmt, options={"profile": profile})
    assert command("remove", "a.mov", "-o", "b.mov").code == 0
    with av.open("a.mov") as source, av.open("b.mov") as result:
        assert result.streams.video[0].cctx.codec_tag == source.streams.video[0].cctx.codec_tag
    before, after = (frames_of(name)[3] for name in ("a.mov", "b.mov"))
    assert after.format.name == before.format.name
    change = before.to_ndarray(format="rgba").astype(int) - after.to_ndarray(format="rgba")
    assert change[..., :3].max() > 50
    assert np.abs(change[:, :20]).max() <= 2
    assert not change[..., 3].any()
    assert caplog.messages == ["a.mov: dropped the depth beyond 10 bits (the encoder takes no more)"]


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [
        ("a.mp4", "libx264", "yuv420p"),
        ("a.m4v", "libx264rgb", "rgb24"),
        ("a.mov", "qtrle", "rgb24"),
        ("a.mov", "rawvideo", "rgb24"),
        ("a.mkv", "ffv1", "gray"),
        ("a.avi", "rawvideo", "gray"),
    ],
)
def test_frames_own_their_pixels(tmp_path, name, codec, pix_fmt):
    path = save_video(tmp_path / name, codec, pix_fmt)
    pictures, copies = [], []
    with open_video(path) as video:
        for frame in video.contents():
            converter = Converter(frame)
            pictures.append(pixels := converter.picture(frame).pixels)
            copies.append(pixels.copy())
            converter.changed(frame, 255 - pixels, np.ones_like(pixels), frame.format.name)
    # Neither the frames before it, nor the decoder's next, saw a frame being changed.
    assert np.array_equal(copies, [Converter(each).picture(each).pixels for each in frames_of(path)])
    del video, frame, converter
    path.write_bytes(bytes(path.stat().st_size))
    churn_memory(pixels.size)
    assert all(each.flags.owndata for each in pictures)
    assert np.array_equal(pictures, copies)


def rewrite(source, target, layer):
    with open_video(source) as video, write_video(video, target, layer=layer) as writer:
        for part in video.contents():
            if isinstance(part, av.VideoFrame):
                converter = Converter(part)
                pixels = converter.picture(part).pixels
                writer.write(part, converter, pixels, np.zeros_like(pixels))
            else:
                writer.copy(part)


@pytest.mark.parametrize("layer", [False, True])
@pytest.mark.parametrize("suffix", MUXERS)
def test_a_write_cut_at_any_length_fails_and_leaves_nothing(tmp_path, capfd, suffix, layer):
    source = save_video(
        tmp_path / f"a{suffix}",
        "mpeg4",
        audio="aac",
        prepare=lambda container: container.metadata.update(timecode="01:02:03:04"),
    )
    rewrite(source, tmp_path / f"whole{suffix}", layer)
    size = (tmp_path / f"whole{suffix}").stat().st_size
    for room in (0, 20, size // 4, size // 2, size - 1000, size - 100, size - 10, size - 1):
        with (
            pytest.raises(OutputError, match=r"cannot be written \(File too large\)$"),
            disk_with_room_for(room),
        ):
            rewrite(source, tmp_path / "out" / f"cut{suffix}", layer)
        assert files_in(tmp_path / "out") == []
    assert capfd.readouterr().err == ""


def test_running_out_of_memory_is_not_called_damage(command, monkeypatch):
    def fail(*_):
        raise av.error.MemoryError(12, "Cannot allocate memory")

    save_video("a.mp4")
    monkeypatch.setattr(reading, "check_header", fail)
    assert command("remove", "a.mp4", "-o", "b.mp4").fails_with("not enough memory")
