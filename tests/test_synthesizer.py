from pathlib import Path

import numpy as np
import pytest
import torch
from pictures import ball, files_in, load, save

import deglare
from deglare.data.corpus import Corpus
from deglare.data.labels import open_photos
from deglare.data.layouts import open_dataset
from deglare.data.synthesis.camera import photograph
from deglare.data.synthesis.photos import SIDE, PhotoBank
from deglare.data.synthesis.sampler import Sampler
from deglare.data.synthesis.scenes.table import SCENES
from deglare.data.synthesis.synthesizer import Synthesizer

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def synthesizer():
    return Synthesizer(Corpus(), 64, CPU)


@pytest.fixture(scope="module")
def with_pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    save(folder / "input/a.png", ball(spot=8)), save(folder / "diffuse/a.png", ball(spot=8, glare=False))
    return Synthesizer(Corpus(sets=[open_dataset(folder, "train")]), 64, CPU)


@pytest.mark.parametrize(
    "kind", [scene for scene in SCENES if scene.recorded], ids=lambda kind: kind.draw.__name__
)
def test_given_pairs_bring_their_glare(with_pairs, kind):
    lit = with_pairs.light(kind, Sampler(24, 64, torch.Generator().manual_seed(0)))
    assert (lit.specular.amax((1, 2, 3)) > 0.2).float().mean() > 0.3


def test_pairs_follow_the_seed_alone(synthesizer):
    first = synthesizer.draw(12, 1).packed
    torch.manual_seed(5)
    assert torch.equal(synthesizer.draw(12, 1).packed, first)
    assert not torch.equal(synthesizer.draw(12, 2).packed, first)


def test_pairs_cover_glare_clean_gray_and_clipped(synthesizer):
    pairs = synthesizer.draw(200, 0)
    image, glaring = pairs.image, pairs.mask.flatten(1).any(1)
    gray = (image.amax(1) == image.amin(1)).flatten(1).all(1)
    assert (pairs.diffuse <= image).all()
    assert 0.3 < glaring.float().mean() < 0.8
    assert (image == pairs.diffuse).flatten(1).all(1).float().mean() > 0.2
    assert (gray & glaring).sum() > 5
    assert ((image.amin(1, keepdim=True) > 0.98) * pairs.mask).flatten(1).any(1).sum() > 20


@pytest.mark.parametrize(
    "kind",
    SCENES,
    ids=lambda kind: kind.draw.__name__,
)
def test_every_kind_of_scene_gives_finite_light(with_pairs, kind):
    rng = Sampler(24, 64, torch.Generator().manual_seed(0))
    for layer in with_pairs.light(kind, rng)[:2]:
        assert layer.shape == (24, 3, 64, 64)
        assert layer.isfinite().all()
        assert layer.min() >= 0


def test_the_camera_alone_makes_no_difference_within_a_pair():
    rng = Sampler(16, 64, torch.Generator().manual_seed(0))
    scene = rng.uniform(0, 1, 3) * rng.noise(9).sigmoid()
    assert torch.equal(
        *photograph(rng, scene, torch.zeros_like(scene), gray_share=0.5, linear_share=0.5, developed=False)
    )


def test_a_photos_own_glare_is_untrusted_unless_it_is_filed_as_matte(tmp_path):
    save(tmp_path / "any/a.png", ball(SIDE, SIDE)), save(tmp_path / "matte/a.png", ball(SIDE, SIDE))
    unscreened, matte = PhotoBank.load(open_photos(tmp_path), CPU).pixels[:, 3]
    assert unscreened[SIDE // 2, SIDE // 2] < 30
    assert unscreened[10, 10] == matte.min() == 255


def test_photos_may_be_16_bit_but_not_broken(tmp_path):
    save(tmp_path / "deep.png", np.full((40, 40), 100 * 257, np.uint16))
    assert (PhotoBank.load(open_photos(tmp_path), CPU).pixels[0, :3] == 100).all()
    (tmp_path / "broken.jpg").touch()
    with pytest.raises(deglare.ImageError, match=r"broken\.jpg"):
        PhotoBank.load(open_photos(tmp_path), CPU)


def test_render_scenes_writes_a_plain_data_set(command):
    save("photos/a.jpg")
    assert command("render", "scenes", "-o", "set", "--count", 3, "--size", 64, "--data", "photos").code == 0
    assert files_in("set") == [
        f"{layer}/00000{n}.png" for layer in ("diffuse", "input", "mask") for n in range(3)
    ]
    assert (load("set/input/000000.png").shape, load("set/mask/000000.png").shape) == ((64, 64, 3), (64, 64))
    before = Path("set/input/000000.png").read_bytes()
    assert command("render", "scenes", "-o", "set", "--seed", 1).fails_with("not empty")
    assert Path("set/input/000000.png").read_bytes() == before
