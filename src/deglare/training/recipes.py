"""The recipes that `deglare train` knows by name."""

from dataclasses import replace
from typing import Any

from deglare.errors import OptionError
from deglare.training.objectives.detection import DetectionObjective
from deglare.training.objectives.fill import FillObjective
from deglare.training.objectives.gan import GanObjective
from deglare.training.objectives.mspat import MsPATObjective
from deglare.training.optimizers import Adam, MuonAndAdam
from deglare.training.recipe import Recipe
from deglare.weights.header import Header

FINE_TUNE = "fine-tune"
FINE_TUNING_RATE = 5e-4

TEACHER = Recipe(
    name="teacher",
    architecture="dino-detector",
    objective=DetectionObjective(),
    optimizer=MuonAndAdam(weight_decay=0.3),
    learning_rate=2e-3,
    length=2048,
    batch_size=32,
    crop_size=256,
    synthesizes=True,
    frozen_norm_from=0.1,
)
DETECTOR = Recipe(
    name="detector",
    architecture="mobilenet-detector",
    objective=DetectionObjective(embedding_weight=2),
    optimizer=MuonAndAdam(),
    learning_rate=1e-3,
    length=8192,
    batch_size=16,
    crop_size=256,
    synthesizes=True,
    frozen_norm_from=0.8,
    stages={"teacher": "teacher"},
    config={"embeds": True},
)
CAUTIOUS_DETECTOR = replace(
    DETECTOR,
    name="cautious-detector",
    objective=DetectionObjective(focus=1, embedding_weight=1),
    learning_rate=7e-4,
    length=8192,
    frozen_norm_from=0.7,
    mines=True,
    stages={"teacher": "teacher", "": "detector"},
    seed=1,
)
RESTORER_OBJECTIVE = FillObjective(
    detection_weight=0.1,
    detail_weight=1,
    harm_weight=3,
    colour_weight=1.5,
    ceiling_weight=0.1,
    erasure_weight=0.25,
    coarse_weight=0.3,
    relative=True,
)
RESTORER = Recipe(
    name="restorer",
    architecture="restorer",
    objective=RESTORER_OBJECTIVE,
    optimizer=MuonAndAdam(),
    learning_rate=1.5e-3,
    length=10240,
    batch_size=8,
    crop_size=192,
    synthesizes=True,
    guides=True,
    reuse=6,
    pool=128,
)
# These two join a detector to the restorer, which then learns that detector's own mistakes.
FAST = replace(
    RESTORER,
    name="fast",
    architecture="guided-net",
    objective=replace(RESTORER_OBJECTIVE, harm_weight=1),
    learning_rate=4e-4,
    length=512,
    reuse=4,
    frozen_norm_from=0,
    stages={"detector": "cautious-detector", "restorer": "restorer"},
    seed=1,
    config={"detector": "mobilenet-detector", "threshold": 0.85},
)
BEST = replace(
    FAST,
    name="best",
    reuse=8,
    pool=64,
    stages={"detector": "teacher", "restorer": "restorer"},
    config={"detector": "dino-detector", "threshold": 0.6},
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
        TEACHER,
        DETECTOR,
        CAUTIOUS_DETECTOR,
        RESTORER,
        FAST,
        BEST,
        *_PAPERS,
        *map(_small, _PAPERS),
        GAN_LONG,
        GAN_FINAL,
    )
}


def find_recipe(name: str, start: Header | None = None) -> Recipe:
    """The recipe of that name. With a model to `start` from, it builds that model's network."""
    if name == FINE_TUNE:
        if start is None:
            raise OptionError(f"{FINE_TUNE} needs a model to start from, such as --from fast")
        original = Recipe.from_json(start.training["recipe"])
        if original.name.startswith(FINE_TUNE):
            return original
        # A recipe that freezes batch norm from its start is a finishing run, whose own rate is too low.
        rate = original.learning_rate / 4 if original.frozen_norm_from else FINE_TUNING_RATE
        gentler = replace(
            original, learning_rate=rate, length=1000, unit="steps", stages={}, config=start.config
        )
        return replace(gentler, name=f"{FINE_TUNE}:{original.name}", synthesizes=False, guides=False)
    if name not in RECIPES:
        raise OptionError(f"unknown recipe {name!r}; choose from: {', '.join([*RECIPES, FINE_TUNE])}")
    recipe = RECIPES[name]
    if start and recipe.architecture != start.architecture:
        raise OptionError(
            f"recipe {name!r} trains a {recipe.architecture}, but the model is a {start.architecture}; "
            f"use {FINE_TUNE}"
        )
    teacher = {role: stage for role, stage in recipe.stages.items() if role == "teacher"}
    return replace(recipe, config=start.config, stages=teacher) if start else recipe
