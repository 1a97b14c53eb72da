import re
from pathlib import Path

from accelerate.state import AcceleratorState
from pictures import ball, save

from deglare.networks.storage import ARCHITECTURES
from deglare.training import loop, recipes

GUIDE = Path(__file__).parents[1] / "docs/own-network.md"


def test_the_guides_network_trains_and_is_scored(command, monkeypatch, request):
    request.addfinalizer(lambda: AcceleratorState._reset_state(reset_partial_state=True))
    names = dict(vars(recipes))
    for block in re.findall(r"```python\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL):
        exec(block, names)
    monkeypatch.setitem(ARCHITECTURES, "three-layers", names["ThreeLayers"])
    monkeypatch.setitem(recipes.RECIPES, "three-layers", names["THREE_LAYERS"])
    monkeypatch.setattr(loop, "export_onnx", lambda weights, target: None)
    save("set/input/a.png", ball(32, 32)), save("set/diffuse/a.png", ball(32, 32, glare=False))
    arguments = ["--steps", 2, "--crop-size", 32, "--device", "cpu"]
    assert command("train", "three-layers", "--data", "set", "-o", "run", *arguments).code == 0
    assert command("evaluate", "set", "--raw", "--model", "run").out.splitlines()[2].startswith("run ")
