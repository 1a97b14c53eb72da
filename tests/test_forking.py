"""Worker pools. Each parent is a fresh process, since this one has long used every library."""

import multiprocessing
import subprocess
import sys

import pytest
from pictures import save

pytestmark = pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")

POOL = """
import multiprocessing, sys
from pathlib import Path
import deglare
from deglare.media.images import read_picture

def has_glare(path):
    return bool(deglare.Remover(device="cpu")(path).mask.any())

if __name__ == "__main__":
    method, parent_reads, path = sys.argv[1:]
    if parent_reads:
        read_picture(Path(parent_reads))
    with multiprocessing.get_context(method).Pool(1) as pool:
        try:
            print(pool.apply_async(has_glare, [path]).get(60))
        except deglare.DeglareError as error:
            print(error)
"""


def answer_of_worker(folder, method, *, parent_reads):
    (folder / "pool.py").write_text(POOL)
    path = save(folder / "a.png")
    arguments = [sys.executable, folder / "pool.py", method, path if parent_reads else "", path]
    return subprocess.run(arguments, capture_output=True, text=True, check=True).stdout.strip()


def test_a_fork_after_a_read_names_spawn_and_does_not_hang(tmp_path):
    answer = answer_of_worker(tmp_path, "fork", parent_reads=True)
    assert 'get_context("spawn")' in answer
    assert "damaged" not in answer


@pytest.mark.parametrize(("method", "parent_reads"), [("fork", False), ("spawn", True)])
def test_other_workers_read_paths(tmp_path, method, parent_reads):
    assert answer_of_worker(tmp_path, method, parent_reads=parent_reads) == "True"
