import json
from pathlib import Path

import av
import numpy as np
import pytest
from pictures import ball, files_in, psnr, save
from skimage import data
from videos import TAGS, frames_of, moving, save_video, sound_of, times_of

from deglare import extras
from deglare.inference.steadying import Steadier


def quality(path):
    frames = frames_of(path)
    truths = moving(8, glare=False, size=(frames[0].height, frames[0].width))
    return np.mean(
        [psnr(frame.to_ndarray(format="rgb24"), truth) for frame, truth in zip(frames, truths, strict=True)]
    )


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt", "audio"),
    [
        ("a.mp4", "libx264", "yuv420p", "aac"),
        ("a.MOV", "libx265", "yuv420p10le", "aac"),
        ("a.mov", "prores_ks", "yuv422p10le", "pcm_s16le"),
        ("a.mkv", "libx264", "yuv420p", "aac"),
        ("a.mkv", "libvpx-vp9", "yuv420p", "libopus"),
        ("a.mkv", "ffv1", "gbrp16le", "flac"),
        ("a.avi", "mjpeg", "yuvj422p", "pcm_s16le"),
        ("a.avi", "mpeg4", "yuv420p", "libmp3lame"),
        ("a.avi", "rawvideo", "bgr24", "pcm_s16le"),
    ],
)
def test_frames_timestamps_and_sound_are_kept(command, name, codec, pix_fmt, audio):
    save_video(name, codec, pix_fmt, audio=audio)
    assert command("remove", name, "-o", "out").code == 0
    result = Path("out", name)
    assert len(set(np.diff(times_of(name)))) > 2
    assert times_of(result) == times_of(name)
    assert sound_of(result) == sound_of(name)
    assert frames_of(result)[0].format.components[0].bits == frames_of(name)[0].format.components[0].bits
    assert quality(result) > quality(name) + 5


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize(("pix_fmt", "values"), [("yuv420p10le", (1, 9, 9, 18)), ("yuv420p", (2, 1, 1, 13))])
def test_rotation_range_colour_tags_and_depth_are_kept(command, name, pix_fmt, values):
    save_video(name, "libx264", pix_fmt, rotation=90, tags=dict(zip(TAGS, values, strict=True)))
    assert command("remove", name, "-o", "out").code == 0
    before, after = frames_of(name)[3], frames_of(Path("out", name))[3]
    assert (after.rotation, after.format.name) == (90, before.format.name)
    assert tuple(getattr(after, tag) for tag in TAGS) == values
    assert quality(Path("out", name)) > quality(name) + 5
    with av.open(f"out/{name}") as container:
        assert container.metadata["title"] == "Größe"


@pytest.mark.parametrize("name", ["a.avi", "a.mp4", "a.mkv"])
def test_a_title_that_is_not_utf_8_is_kept(command, name):
    save_video(name, "mpeg4")
    title = "Größe 2".encode("cp1252")
    Path(name).write_bytes(Path(name).read_bytes().replace("Größe".encode(), title))
    assert command("remove", name, "-o", "out").code == 0
    assert title in Path("out", name).read_bytes()


def test_a_palette_keeps_its_transparency(command):
    palette = np.repeat(np.arange(256, dtype=np.uint8)[:, None], 4, 1)
    indices = np.tile(np.arange(0, 256, 4, dtype=np.uint8), (48, 1))
    with av.open("a.mov", "w") as container:
        video = container.add_stream("png", 25, width=64, height=48, pix_fmt="pal8")
        container.mux(
            [*video.encode(av.VideoFrame.from_ndarray((indices, palette), "pal8")), *video.encode()]
        )
    assert command("remove", "a.mov", "-o", "b.mov").code == 0
    assert (frames_of("b.mov")[0].to_ndarray(format="rgba")[..., 3] == indices).all()


@pytest.mark.parametrize(
    ("codec", "options", "pix_fmt", "size"),
    [
        ("ffv1", {}, "yuv420p", (120, 240)),
        ("ffv1", {}, "gray", (97, 241)),
        ("ffv1", {}, "gray16le", (96, 240)),
        ("libx264", {"qp": "0"}, "yuv420p", (120, 240)),
        ("libx265", {"x265-params": "lossless=1:log-level=none"}, "yuv420p", (120, 240)),
    ],
)
def test_a_lossless_video_keeps_its_clean_samples(command, codec, options, pix_fmt, size):
    save_video("a.mkv", codec, pix_fmt, size=size, options=options)
    assert command("remove", "a.mkv", "-o", "b.mkv").code == 0
    for before, after in zip(frames_of("a.mkv"), frames_of("b.mkv"), strict=True):
        changed = (before.to_ndarray() != after.to_ndarray())[: size[0]]
        assert changed.any()
        assert not changed[:, :50].any()


@pytest.mark.parametrize("threads", [1, 64])
def test_a_video_takes_any_number_of_threads(command, threads):
    save_video("a.mp4", "libx265")
    assert command("remove", "a.mp4", "-o", "b.mp4", "--threads", threads).code == 0
    assert quality("b.mp4") > quality("a.mp4") + 5


def test_detect_writes_an_exact_mask_video_and_figures(command):
    save_video("a.mp4", audio="aac")
    call = command("detect", "a.mp4", "-o", "mask.mp4", "--json", "--overlays", "over")
    masks = [frame.to_ndarray(format="gray") for frame in frames_of("mask.mp4")]
    figures = json.loads(call.out)["images"][0]["frames"]
    assert set(np.unique(masks)) == {0, 255}
    assert [(mask == 255).mean() for mask in masks] == [frame["glare_share"] for frame in figures]
    assert times_of("mask.mp4") == times_of("over/a.mp4") == times_of("a.mp4")
    assert command("detect", "a.mp4", "-o", "m", "--for", "colmap").fails_with("extract the video's frames")


def test_folders_hold_videos_beside_pictures(command, monkeypatch):
    save("in/a.jpg"), save_video("in/a.mov")
    assert command("remove", "in", "-o", "out", "--masks", "masks").code == 0
    assert (files_in("out"), files_in("masks")) == (["a.jpg", "a.mov"], ["a.mov", "a.png"])
    monkeypatch.setitem(extras.MODULES, "video", ("not_installed",))
    call = command("remove", "in", "-o", "plain")
    assert (call.code, files_in("plain")) == (0, ["a.jpg"])
    assert "passed over" in call.err
    assert command("remove", "in/a.mov", "-o", "b.mov").fails_with("needs the 'video' extra")


@pytest.mark.parametrize("kept", [0, 0.01, 0.6, 0.99])
@pytest.mark.parametrize(
    ("name", "muxing"), [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})]
)
def test_a_cut_file_is_refused_and_leaves_nothing(command, name, muxing, kept):
    content = Path(save_video(name, "mpeg4", **muxing)).read_bytes()
    Path(name).write_bytes(content[: int(len(content) * kept)])
    assert command("remove", name, "-o", f"b{name}").fails_with("cut short" if kept else "empty")
    assert files_in(".") == [name]


def test_damage_in_the_middle_leaves_nothing(command):
    with av.open(save_video("a.mp4")) as container:
        packet = list(container.demux())[5]
    content = bytearray(Path("a.mp4").read_bytes())
    content[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    Path("a.mp4").write_bytes(content)
    assert command("remove", "a.mp4", "-o", "b.mp4").fails_with("damaged")
    assert files_in(".") == ["a.mp4"]


def test_what_cannot_be_kept_is_refused(command):
    save_video("a.mkv", "prores_ks", "yuv422p10le")
    Path("list.mp4").write_text("#EXTM3U\n#EXTINF:1,\na.mkv\n")
    assert command("remove", "a.mkv", "-o", "b.avi").fails_with("AVI cannot hold")
    assert command("remove", "a.mkv", "-o", "b.mp4").fails_with("cannot be written")
    assert command("remove", "a.mkv", "-o", "b.png").fails_with("must end in .mp4")
    assert command("remove", "list.mp4", "-o", "b.mp4").fails_with("not an MP4")
    assert files_in(".") == ["a.mkv", "list.mp4"]


def noisy(frames, sigma):
    rng = np.random.default_rng(0)
    return [
        np.rint(frame + rng.normal(0, sigma, frame.shape)).clip(0, 255).astype(np.uint8) for frame in frames
    ]


@pytest.mark.parametrize("sigma", [1, 3, 8])
def test_a_still_scene_does_not_flicker(remover, sigma):
    frames = noisy([data.coffee()[:256, 150:470]] * 12, sigma)
    steady, alone = (
        np.abs(np.diff([result.specular.astype(int) for result in results], axis=0)).mean()
        for results in (remover.stream(frames), map(remover, frames))
    )
    assert 0 < steady <= alone / 2


@pytest.mark.parametrize("speed", [0.1, 0.5, 3])
def test_a_moving_highlight_leaves_no_trail(remover, speed):
    frames, truths = (noisy(moving(14, glare=glare, speed=speed), 2) for glare in (True, False))
    steady, alone = (
        np.mean([psnr(result.diffuse, truth) for result, truth in zip(results, truths, strict=True)])
        for results in (remover.stream(frames), map(remover, frames))
    )
    assert steady > alone - 0.2


def test_a_cut_or_a_new_size_starts_afresh(remover):
    scenes = [ball(), data.coffee()[40:136, 200:328], ball(50, 70)]
    results = list(remover.stream(scene for scene in scenes for _ in range(3)))
    for scene, result in zip(scenes, results[::3], strict=True):
        np.testing.assert_array_equal(result.diffuse, remover(scene).diffuse)


def test_a_stream_never_reads_ahead(remover):
    frames = iter([ball(), None])
    assert next(remover.stream(frames)).mask.any()
    assert next(frames) is None


def test_the_guide_follows_a_moving_camera_and_ends_at_a_cut():
    scene = np.moveaxis(data.coffee(), 2, 0) / np.float32(255)
    steadier, guide = Steadier(), np.zeros((1, 256, 320), np.float32)
    guide[0, 100:112, 150:162] = 1
    steadier.steadied(np.concatenate([scene[:, :256, 100:420], np.zeros((7, 256, 320), np.float32)]), guide)
    expected = steadier.expected_guide(scene[:, 10:266, 116:436])
    assert expected[96, 140] > 0.85
    assert expected[106, 156] < 0.1
    assert steadier.expected_guide(scene[:, -256:, :320]) == 0
