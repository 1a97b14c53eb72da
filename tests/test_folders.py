import errno
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from pictures import ball, files_in, load, save
from test_data_loss import disk_with_room_for

from deglare import extras
from deglare.errors import InputNotFoundError
from deglare.files import find_images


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


def test_a_full_disk_leaves_the_old_file(command):
    save("in.jpg")
    old = save("out.jpg", ball(8, 8)).read_bytes()

    with disk_with_room_for(500):
        call = command("remove", "in.jpg", "-o", "out.jpg", "--overwrite")
    assert call.fails_with("cannot be written (File too large)")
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


WRITER = """
import sys
from pathlib import Path
from deglare.files import atomic_path

with atomic_path(Path("out/theirs.png")) as partial:
    partial.write_text("half")
    print(flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("killed", [False, True])
def test_resuming_deletes_only_a_dead_runs_partial_file(command, killed):
    save("in/a.png"), save("out/a.png"), save("in/b.png")
    with subprocess.Popen(
        [sys.executable, "-c", WRITER], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
        writer.stdout.readline()
        if killed:
            writer.kill(), writer.wait()
        assert command("remove", "in", "-o", "out", "--resume").code == 0
    assert files_in("out") == ["a.png", "b.png"] + ["theirs.png"] * (not killed)


def forbid(monkeypatch, method, name):
    """The tests may run as root, whom no permission stops."""
    allowed = getattr(Path, method)

    def attempt(path, **options):
        if path == Path(name):
            raise PermissionError(errno.EACCES, "Permission denied")
        return allowed(path, **options)

    monkeypatch.setattr(Path, method, attempt)


@pytest.mark.parametrize("has_video_extra", [True, False])
@pytest.mark.parametrize(("method", "name"), [("iterdir", "in/locked"), ("stat", "in/locked/b.png")])
def test_an_unreadable_subfolder_is_reported_and_the_rest_are_done(
    command, monkeypatch, method, name, has_video_extra
):
    save("in/a.png"), save("in/locked/b.png"), save("in/z/c.png")
    forbid(monkeypatch, method, name)
    monkeypatch.setitem(extras.MODULES, "video", () if has_video_extra else ("not_installed",))
    call = command("remove", "in", "-o", "out")
    assert call.code == 1
    assert re.search(rf"error: {name}: cannot be \w+ \(Permission denied\)", call.err)
    assert "2 done (2 with glare), 0 kept, 1 failed" in call.err
    assert files_in("out") == ["a.png", "z/c.png"]
    with pytest.raises(InputNotFoundError, match="Permission denied"):
        find_images(Path("in"))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs FIFOs")
@pytest.mark.parametrize("name", ["pipe.png", "pipe.mp4"])
def test_a_fifo_is_reported_and_the_rest_are_done(command, name):
    if name.endswith(".mp4"):
        pytest.importorskip("av")
    save("in/a.png"), save("in/z.png")
    os.mkfifo(f"in/{name}")
    call = command("remove", "in", "-o", "out")
    assert call.code == 1
    assert f"in/{name}: not a file" in call.err
    assert files_in("out") == ["a.png", "z.png"]
    assert command("remove", f"in/{name}", "-o", "out").fails_with("not a file")
