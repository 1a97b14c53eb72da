"""Running a recipe after the stages that it needs."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from deglare.training.recipe import Recipe
from deglare.training.recipes import RECIPES
from deglare.training.run_folder import is_finished, recipe_to_resume, refuse_to_train_over

Train = Callable[[Recipe, Path, Mapping[str, Path]], None]
"""Runs one recipe into a folder, given the finished runs of its stages."""


def train_in_stages(
    recipe: Recipe, folder: Path, stages: Path, changes: dict[str, Any], train: Train
) -> None:
    """Each stage is a run of its own in `stages`, which resumes, and is passed over once it is finished.

    `changes` to the recipe, such as its length, apply to every stage.
    """
    refuse_to_train_over(folder)
    parts = {role: stages / name for role, name in recipe.stages.items()}
    for role, name in recipe.stages.items():
        if not is_finished(parts[role]):
            stage = replace(recipe_to_resume(parts[role], name) or RECIPES[name], **changes)
            train_in_stages(stage, parts[role], stages, changes, train)
    train(recipe, folder, parts)
