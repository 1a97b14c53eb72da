"""Recipes: everything that decides what a training run produces."""

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from deglare.data.synthesis.synthesizer import Mix
from deglare.errors import OptionError
from deglare.networks.storage import ARCHITECTURES
from deglare.training.objectives.base import Objective
from deglare.training.objectives.fill import FillObjective
from deglare.training.objectives.gan import GanObjective
from deglare.training.objectives.mspat import MsPATObjective
from deglare.training.optimizers import Adam, MuonAndAdam
from deglare.weights.header import Header

FINE_TUNE = "fine-tune"


@dataclass(frozen=True)
class Recipe:
    name: str
    architecture: str
    objective: Objective
    optimizer: Adam | MuonAndAdam
    learning_rate: float
    length: int
    batch_size: int
    """Crops in one step of each process."""
    crop_size: int
    unit: Literal["steps", "epochs"] = "steps"
    """What `length` counts."""
    mirror: bool = True
    """Whether a data set's pairs are flipped left to right at random."""
    vary: bool = False
    """Whether they are also turned, and shown with other exposures and strengths of glare."""
    synthesizes: bool = False
    """Whether it can do without a data set of pairs."""
    reuse: int = 4
    """How often each synthesized pair is shown, turned or mirrored. This saves time on a CPU."""
    pool: int = 32
    """How many batches are synthesized at once. A network leans towards a small pool's pictures."""
    settle_from: float = 1
    """The share of the run after which batch normalisation is frozen, to train as it will be used."""
    mix: Mix = "basic"
    """Which scenes the synthesizer draws."""
    seed: int = 0
    config: dict[str, Any] = field(default_factory=dict)
    """Arguments for the network."""

    def __post_init__(self) -> None:
        amounts = {self.unit: self.length, "batch size": self.batch_size, "learning rate": self.learning_rate}
        for name, amount in amounts.items():
            if not amount > 0:
                raise OptionError(f"{name} must be above 0, not {amount}")
        if not 0 <= self.seed < 2**63:
            raise OptionError(f"seed must be from 0 to 2^63, not {self.seed}")

    def to_json(self) -> dict[str, Any]:
        """The recipe as it reads back from a file."""
        fields: dict[str, Any] = json.loads(json.dumps(asdict(self)))
        return fields


FAST = Recipe(
    name="fast",
    architecture="fill-net",
    objective=FillObjective(),
    optimizer=MuonAndAdam(),
    learning_rate=4e-3,
    length=7168,
    batch_size=16,
    crop_size=128,
    synthesizes=True,
)
# This and BEST go on from a finished run of FAST.
FAST_WIDE = replace(
    FAST,
    name="fast-wide",
    objective=FillObjective(detail_weight=0.5),
    learning_rate=2e-3,
    length=6656,
    batch_size=12,
    crop_size=160,
    pool=128,
    settle_from=0.5,
    mix="wide",
    config={"widths": [16, 32, 64, 96], "blocks": [0, 1, 1, 2]},
)
# FAST_WIDE finds more glare but harms more. This goes on from it, and keeps the first and not the second.
FAST_CAREFUL = replace(
    FAST_WIDE,
    name="fast-careful",
    objective=FillObjective(detail_weight=0.5, harm_weight=4),
    learning_rate=7e-4,
    length=768,
    reuse=2,
    settle_from=0,
    mix="careful",
)
BEST = replace(FAST_WIDE, name="best", architecture="dino-fill-net", length=3584)
# Each of these three goes on from the run before it, starting at FAST_CAREFUL. FAST_FINAL is shipped.
FAST_FINE = replace(
    FAST_WIDE,
    name="fast-fine",
    objective=FillObjective(
        detection_weight=0.1, detail_weight=0.5, harm_weight=2, colour_weight=1.5, relative=True
    ),
    length=9216,
    settle_from=0.4,
    mix="fine",
)
FAST_FINAL = replace(
    FAST_FINE, name="fast-final", learning_rate=4e-4, length=768, reuse=2, settle_from=0, mix="final", seed=1
)
BEST_FINAL = replace(
    FAST_FINE,
    name="best-final",
    architecture="dino-fill-net",
    learning_rate=1.2e-3,
    length=3584,
    mix="final",
    seed=2,
)
# The shipped `best`: a run of BEST and one of BEST_FINAL, joined and hardly changed.
BEST_PAIR = replace(
    BEST_FINAL,
    name="best-pair",
    learning_rate=1e-5,
    length=8,
    pool=8,
    settle_from=0,
    config=FAST_WIDE.config | {"paired": True},
)

MSPAT = Recipe(
    name="mspat",
    architecture="mspat",
    objective=MsPATObjective(),
    optimizer=Adam(betas=(0.5, 0.999)),
    learning_rate=2e-5,
    length=60,
    unit="epochs",
    batch_size=8,
    crop_size=200,
)
KARACAN_TABLE_4 = (
    MSPAT,
    # Named by the patch's side at the paper's 200 x 200.
    *(replace(MSPAT, name=f"mspat-{7 * scale}", config={"scales": [scale] * 4}) for scale in (8, 4, 2, 1)),
)

GAN = Recipe(
    name="attention-gan",
    architecture="attention-gan",
    objective=GanObjective(),
    optimizer=Adam(betas=(0.6, 0.9)),
    learning_rate=2e-4,
    length=200,
    unit="epochs",
    batch_size=1,
    crop_size=192,
    mirror=False,
)
_UNET = {"recursions": 0}
_PLAIN_GAN = GanObjective(ssim_weight=0, attention_weight=0, discriminator="picture")
_PIX2PIX = replace(_PLAIN_GAN, mse_weight=0, l1_weight=100, discriminator="patch", conditional=True)
XU_TABLE_1 = (
    GAN,
    replace(GAN, name="attention-gan-patch", objective=GanObjective(discriminator="patch")),
    replace(GAN, name="attention-gan-no-ssim", objective=GanObjective(ssim_weight=0)),
    replace(GAN, name="attention-gan-no-attention", objective=GanObjective(attention_weight=0), config=_UNET),
    replace(GAN, name="resnet-gan", architecture="resnet-generator", objective=_PLAIN_GAN),
    replace(GAN, name="unet-gan", objective=_PLAIN_GAN, config=_UNET),
    replace(GAN, name="pix2pix", objective=_PIX2PIX, config=_UNET),
)

SMALL_NETWORKS: dict[str, dict[str, Any]] = {
    "mspat": {"width": 64, "blocks": 2},
    "attention-gan": {"widths": [16, 24, 32, 48, 64], "attention_width": 8},
    "resnet-generator": {"width": 12, "blocks": 6},
}


def _small(recipe: Recipe) -> Recipe:
    """A paper's recipe, cut down to minutes on two CPU cores."""
    small = replace(
        recipe,
        name=f"{recipe.name}-small",
        optimizer=MuonAndAdam(),
        unit="steps",
        config=SMALL_NETWORKS[recipe.architecture] | recipe.config,
    )
    if isinstance(recipe.objective, GanObjective):
        objective = replace(recipe.objective, discriminator_width=8)
        return replace(
            small,
            objective=objective,
            learning_rate=3e-3,
            length=3072,
            batch_size=4,
            crop_size=96,
            mirror=True,
        )
    return replace(
        small,
        objective=MsPATObjective(removal_weight=30),
        learning_rate=4e-3,
        length=3072,
        crop_size=128,
        synthesizes=True,
    )


# The attention GAN that learns most in an hour or two on two CPU cores.
GAN_LONG = replace(
    _small(GAN),
    name="attention-gan-long",
    objective=GanObjective(mse_weight=500, discriminator_width=8, judged_every=4),
    learning_rate=2e-3,
    length=16384,
    batch_size=8,
    crop_size=160,
    vary=True,
    config={
        "widths": [32, 64, 80, 96, 96],
        "attention_width": 16,
        "recursions": 4,
        "cell": 2,
        "attention_cell": 4,
        "residual": True,
    },
)
# The shipped `attention-gan`. It goes on from GAN_LONG, and attends to the structure that glare hid.
GAN_FINAL = replace(
    GAN_LONG,
    name="attention-gan-final",
    objective=GanObjective(
        mse_weight=300, ssim_weight=150, attention_weight=10, discriminator_width=8, judged_every=4
    ),
    learning_rate=1e-3,
    length=7168,
    seed=1,
)

_PAPERS = (*KARACAN_TABLE_4, *XU_TABLE_1)
RECIPES = {
    recipe.name: recipe
    for recipe in (
        FAST,
        FAST_WIDE,
        FAST_CAREFUL,
        FAST_FINE,
        FAST_FINAL,
        BEST,
        BEST_FINAL,
        BEST_PAIR,
        *_PAPERS,
        *map(_small, _PAPERS),
        GAN_LONG,
        GAN_FINAL,
    )
}


def stored_recipe(header: Header) -> Recipe:
    """The recipe as a run recorded it, whatever that recipe's numbers have become since."""
    fields = header.training["recipe"]
    current = find_recipe(fields["name"].rpartition(":")[2])
    parts = {name: type(getattr(current, name))(**fields[name]) for name in ("objective", "optimizer")}
    return Recipe(**fields | parts)


def find_recipe(name: str, start: Header | None = None) -> Recipe:
    """The recipe of that name. With a model to `start` from, it builds that model's network."""
    if name == FINE_TUNE:
        if start is None:
            raise OptionError(f"{FINE_TUNE} needs a model to start from, such as --from fast")
        original = stored_recipe(start)
        if original.name.startswith(FINE_TUNE):
            return original
        # A recipe that freezes normalisation from its start is a finishing run, whose own rate is too low.
        rate = original.learning_rate / 4 if original.settle_from else FAST_CAREFUL.learning_rate
        gentler = replace(original, learning_rate=rate, length=1000, unit="steps")
        return replace(gentler, name=f"{FINE_TUNE}:{original.name}", synthesizes=False)
    if name not in RECIPES:
        raise OptionError(f"unknown recipe {name!r}; choose from: {', '.join([*RECIPES, FINE_TUNE])}")
    recipe = RECIPES[name]
    if start and not issubclass(ARCHITECTURES[recipe.architecture], ARCHITECTURES[start.architecture]):
        raise OptionError(
            f"recipe {name!r} trains a {recipe.architecture}, but the model is a {start.architecture}"
        )
    if start and recipe.config.get("paired") and not start.config.get("paired"):
        raise OptionError(f"recipe {name!r} joins two runs: give --from twice")
    return replace(recipe, config=start.config) if start else recipe
