"""A sound file that cannot be taken is refused for the true reason."""

import errno
import subprocess
import sys
from pathlib import Path

import pytest
import pyvips
from pictures import files_in, save

from deglare.media import vips

STARTS = {
    "a.cr2": (b"II*\0\x10\0\0\0CR\x02\0", "camera RAW"),
    "a.cr3": (b"\0\0\0\x18ftypcrx ", "camera RAW"),
    "a.raf": (b"FUJIFILMCCD-RAW ", "camera RAW"),
    "a.orf": (b"IIRO\x08\0\0\0", "camera RAW"),
    "a.exr": (b"v/1\x01\x02\0\0\0", "OpenEXR"),
    "a.dcm": (bytes(128) + b"DICM", "DICOM"),
}


@pytest.mark.parametrize("name", STARTS)
@pytest.mark.parametrize("renamed", [False, True])
def test_a_format_is_refused_by_its_name(command, name, renamed):
    start, words = STARTS[name]
    path = Path("a.tif" if renamed else name)
    path.write_bytes(start + bytes(200))
    call = command("remove", path, "-o", "out.png")
    assert call.fails_with(f"{path}: {words} files are not supported")
    assert "damaged" not in call.err


def test_a_raw_file_that_looks_like_a_tiff_is_not_taken_for_its_preview(command):
    save("a.NEF", format="TIFF")
    assert command("remove", "a.NEF", "-o", "out.png").fails_with("camera RAW files are not supported")


@pytest.mark.parametrize("verb", ["remove", "detect"])
def test_a_folders_summary_counts_them(command, verb):
    save("in/a.jpg")
    Path("in/below").mkdir()
    for name in ("a.CR2", "below/b.dng", "c.exr", "d.dcm", "._a.CR2", "notes.txt"):
        Path("in", name).touch()
    call = command(verb, "in", "-o", "out")
    assert call.err.splitlines() == [
        "note: files in unsupported formats are passed over: 1 DICOM, 1 OpenEXR, 2 camera RAW",
        "1 done (1 with glare), 0 kept, 0 failed, 4 unsupported",
    ]
    assert (call.code, len(files_in("out"))) == (0, 1)


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (
            pyvips.Error("unable to write to memory", "vips_tracked: out of memory -- size == 286MB"),
            "not enough",
        ),
        (pyvips.Error("unable to write to memory", "VipsJpeg: Insufficient memory (case 4)"), "not enough"),
        (OSError(errno.ENOMEM, "Cannot allocate memory"), "not enough"),
        (PermissionError(errno.EACCES, "Permission denied"), "cannot be read (Permission denied)"),
    ],
)
def test_the_machines_faults_are_not_called_damage(command, monkeypatch, error, words):
    def fail(*_):
        raise error

    monkeypatch.setattr(vips, "to_picture", fail)
    call = command("remove", save("in.jpg"), "-o", "out.jpg")
    assert call.fails_with(f"in.jpg: {words}")
    assert "damaged" not in call.err


def test_a_jpeg_needs_no_tiff_library(tmp_path):
    code = (
        "import sys, pathlib; from deglare.media import images; path = pathlib.Path(sys.argv[1]);"
        "images.write_picture(images.read_picture(path), path.with_name('out.jpg')); print(*sys.modules)"
    )
    modules = subprocess.check_output(
        [sys.executable, "-c", code, save(tmp_path / "in.jpg")], text=True
    ).split()
    assert "deglare.media.codecs.jpeg" in modules
    assert not {"tifffile", "imagecodecs", "cv2"} & set(modules)
