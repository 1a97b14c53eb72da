import errno
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from pictures import ball, files_in, load, save
from PIL import Image


def test_a_tree_is_mirrored_whatever_its_names(command):
    names = ["a b.JPG", "sub/反光.png", "sub/deep/x[1].tiff", "-dash.webp"]
    for name in [*names, ".hidden.png", ".cache/y.png"]:
        save(f"in/{name}")
    Path("in/a b.xmp").write_text("sidecar")
    Path("in/._a b.JPG").write_text("resource fork")
    Path("in/sub/up").symlink_to("..")
    call = command("remove", "in", "-o", "out", "--masks", "masks")
    assert (call.code, call.out, call.err) == (0, "", "4 done (4 with glare), 0 kept, 0 failed\n")
    assert files_in("out") == sorted(names)
    assert files_in("masks") == sorted(str(Path(name).with_suffix(".png")) for name in names)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have only Unicode names")
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "ppm"])
def test_a_name_that_is_not_utf_8_works(command, suffix):
    name = os.fsdecode(b"caf\xe9.") + suffix
    save(f"in/{name}")
    assert command("remove", "in", "-o", "out").code == 0
    assert files_in("out") == [name]


def test_a_bad_file_is_reported_and_the_rest_are_done(command):
    save("in/a.png"), save("in/z.png")
    Path("in/bad\x1b[2J.png").write_text("not a picture")
    call = command("remove", "in", "-o", "out")
    assert call.code == 1
    assert "bad\\x1b[2J.png: not an image" in call.err
    assert "2 done (2 with glare), 0 kept, 1 failed" in call.err
    assert files_in("out") == ["a.png", "z.png"]


def test_existing_outputs_are_refused_kept_or_replaced(command):
    save("in/a.png"), save("in/b.png")
    earlier = save("out/b.png", ball(8, 8)).read_bytes()
    assert command("remove", "in", "-o", "out").fails_with("already exists")
    assert files_in("out") == ["b.png"]
    assert command("remove", "in", "-o", "out", "--resume", "--masks", "masks").code == 0
    assert Path("out/b.png").read_bytes() == earlier
    assert files_in("out") == files_in("masks") == ["a.png", "b.png"]
    assert command("remove", "in", "-o", "out", "--overwrite").code == 0
    assert load("out/b.png").shape == ball().shape


@pytest.mark.parametrize(
    "arguments",
    [
        "remove in/a.png -o in/a.png",
        "remove in/a.png -o in",
        "remove in/a.png -o link.png",
        "remove in/a.png -o out.png --masks in",
        "remove in/a.png -o own.png --within own.png",
        "remove in -o in/../in",
        "remove in -o in/sub",
        "detect in -o in",
    ],
)
def test_an_input_is_never_overwritten(command, arguments):
    inputs = {path: save(path).read_bytes() for path in ("in/a.png", "in/sub/a.png", "own.png")}
    Path("link.png").symlink_to("in/a.png")
    assert command(*arguments.split(), "--overwrite").fails_with("input")
    assert {path: Path(path).read_bytes() for path in inputs} == inputs


def test_outputs_inside_the_input_are_never_taken_for_inputs(command):
    save("a.png")
    for output in ("first", "first", "second"):
        assert command("remove", ".", "-o", output, "--overwrite").code == 0
    assert [name for name in files_in(".") if name.endswith("png")] == [
        "a.png",
        "first/a.png",
        "second/a.png",
    ]


def test_inputs_that_share_an_output_are_both_named(command):
    save("in/a.png"), save("in/a.jpg"), save("in/b.png")
    call = command("remove", "in", "-o", "out", "--masks", "masks")
    assert call.code == 1
    assert "in/a.jpg: would share" in call.err
    assert "in/a.png: would share" in call.err
    assert files_in("out") == files_in("masks") == ["b.png"]
    assert command("remove", "in/b.png", "-o", "same", "--masks", "same").fails_with("its own folder")


def test_several_inputs_keep_their_folders_apart(command):
    save("left/a.png"), save("right/a.png"), save("b.png")
    assert command("remove", "left", "right", "b.png", "b.png", "-o", "out").code == 0
    assert files_in("out") == ["b.png", "left/a.png", "right/a.png"]
    assert command("remove", "left", "-o", "out.png").fails_with("a folder is needed")


def test_a_full_disk_leaves_the_old_file(command, monkeypatch):
    save("in.jpg")
    old = save("out.jpg", ball(8, 8)).read_bytes()

    def fill_disk(_, path, *args, **options):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Image.Image, "save", fill_disk)
    assert command("remove", "in.jpg", "-o", "out.jpg", "--overwrite").fails_with("No space left")
    assert files_in(".") == ["in.jpg", "out.jpg"]
    assert Path("out.jpg").read_bytes() == old


def test_a_killed_batch_leaves_whole_files_and_resumes(command):
    names = [save(f"in/{number:02}.png", ball(400, 400)).name for number in range(30)]
    with subprocess.Popen([sys.executable, "-m", "deglare", "remove", "in", "-o", "out"]) as process:
        while process.poll() is None and not Path("out/01.png").exists():
            time.sleep(0.002)
        process.kill()
    done = list(Path("out").glob("*.png"))
    assert 0 < len(done) < len(names)
    assert all(load(path).shape == (400, 400, 3) for path in done)
    assert f"{len(done)} kept" in command("remove", "in", "-o", "out", "--resume").err
    assert files_in("out") == names
