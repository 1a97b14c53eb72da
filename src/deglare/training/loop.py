"""The one training loop."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, Protocol

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from deglare.device import Device
from deglare.errors import OptionError, TrainingError
from deglare.files import make_folder
from deglare.networks.base import Network
from deglare.networks.devices import choose_device, has_bfloat16
from deglare.networks.export import export_onnx
from deglare.networks.guided_net import GuidedNet
from deglare.networks.storage import ARCHITECTURES, load_network
from deglare.training.batches import Sources, open_batches
from deglare.training.monitor import Monitor
from deglare.training.recipe import Recipe
from deglare.training.run_folder import CHECKPOINT, RunFolder
from deglare.training.validation import Validation
from deglare.weights.catalog import RUN_WEIGHTS

LOG_EVERY = 10


class Listener(Protocol):
    def started(self, description: str, done: int, steps: int) -> None: ...

    def advanced(self, done: int, loss: float, saved: bool) -> None: ...


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """Confident sigmoids underflow into denormal numbers, which slow a CPU down many times."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_flushing_denormals()
def train(
    recipe: Recipe,
    folder: Path,
    sources: Sources,
    listener: Listener,
    *,
    parts: Mapping[str, Path],
    start: Network | None = None,
    device: Device = "auto",
    precision: Literal["auto", "float32", "bfloat16"] = "auto",
    save_every: int = 256,
    export: bool = True,
) -> None:
    """Run `recipe` into `folder`, going on from its checkpoint if it has one, or else from `start`.

    `parts` has the finished run of each of the recipe's stages.

    Under `accelerate launch` or `torchrun`, each process takes its own batches and the gradients are
    averaged. The first process alone writes files and speaks to `listener`.
    """
    accelerator = _accelerator(device, precision)
    torch.manual_seed(recipe.seed)
    network = ARCHITECTURES[recipe.architecture](**recipe.config)
    if start:
        network.load_state_dict(start.state_dict())
    elif not (folder / CHECKPOINT).exists():
        network.load_pretrained()
    for role in parts.keys() - {"teacher"}:
        part, trained = network.get_submodule(role), load_network(parts[role] / RUN_WEIGHTS)[0].state_dict()
        # A head that only served the earlier stage's loss stays behind.
        part.load_state_dict({name: trained[name] for name in part.state_dict()})
    if recipe.guides and isinstance(network, GuidedNet):
        network.detector.requires_grad_(False)
    spec = network.input_spec
    if recipe.crop_size % spec.size_multiple or recipe.crop_size < 32:
        raise OptionError(f"the crop size must be at least 32 and a multiple of {spec.size_multiple}")
    critic = recipe.objective.make_critic(spec.channels)
    has_critic = any(True for _ in critic.parameters())
    network.to(accelerator.device)
    place = accelerator.device, accelerator.process_index, accelerator.num_processes
    batches = open_batches(recipe, sources, network, folder, parts.get("teacher"), *place)
    validation = (
        Validation(sources.validation, accelerator.device, spec.guided, sources)
        if sources.validation
        else None
    )

    for module in (network, critic):
        module.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizers = recipe.optimizer.build(network)
    critic_optimizers = recipe.optimizer.build(critic) if has_critic else []
    setting = {"data": batches.fingerprint, "processes": accelerator.num_processes}
    run = RunFolder(make_folder(folder), recipe, setting, network, critic, [*optimizers, *critic_optimizers])
    first_step = run.restore()
    replica, critic_replica = accelerator.prepare(network, critic)
    monitor = None
    if accelerator.is_main_process:
        monitor = Monitor(run.logs, first_step)
        listener.started(batches.description, first_step, batches.steps)

    def descend(
        loss: Tensor, module: nn.Module, optimizers: list[torch.optim.Optimizer], rate: float
    ) -> None:
        accelerator.backward(loss)
        if recipe.optimizer.gradient_limit:
            accelerator.clip_grad_norm_(module.parameters(), recipe.optimizer.gradient_limit)
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate
            with accelerator.autocast():  # For Muon's matrix products.
                optimizer.step()
            optimizer.zero_grad()

    def save(done: int) -> float | None:
        psnr = validation.psnr(network) if validation else None
        run.save(done, psnr)
        return psnr

    norms = [module for module in network.modules() if isinstance(module, nn.BatchNorm2d)]
    for step in range(first_step, batches.steps):
        # Dropout is then a function of the step, so a resumed run needs no stored generator.
        torch.manual_seed(hash((recipe.seed, accelerator.process_index, step)))
        progress = (step + 0.5) / batches.steps
        rate = recipe.learning_rate * recipe.optimizer.rate_share(progress)
        for norm in norms:
            norm.train(progress < recipe.frozen_norm_from)
        pairs = batches.at(step).with_channels(spec.channels)
        given = (maps for maps in (pairs.image, pairs.features) if maps is not None)
        prediction = replica(*(maps.contiguous(memory_format=torch.channels_last) for maps in given))
        logged = {}
        if has_critic:
            critic.requires_grad_(True)
            logged["critic"] = recipe.objective.critic_loss(
                prediction.diffuse.detach(), pairs, critic_replica
            )
            descend(logged["critic"], critic, critic_optimizers, rate)
            critic.requires_grad_(False)
        losses = recipe.objective.losses(prediction, pairs, critic)
        total = torch.stack(list(losses.values())).sum()
        descend(total, network, optimizers, rate)

        done = step + 1
        saving = done % save_every == 0 or done == batches.steps
        if saving and not all(parameter.isfinite().all() for parameter in network.parameters()):
            raise TrainingError(f"training diverged by step {done}; start again with a lower learning rate")
        if monitor and saving:
            psnr, report = save(done), batches.report(network.eval())
            network.train()
            report.figures.update({"validation_psnr": psnr} if psnr else {})
            monitor.log_report(done, report)
        if monitor and (saving or done % LOG_EVERY == 0):
            monitor.log_step(done, losses | logged, rate)
            listener.advanced(done, total.item(), saving)

    if monitor:
        if export and not run.graph.exists():
            # A kill can fall between the last checkpoint and its weights file.
            save(batches.steps)
            export_onnx(run.weights, run.graph)
        monitor.close()
    accelerator.end_training()


def _accelerator(device: Device, precision: str) -> Accelerator:
    chosen = choose_device(device)
    on_cpu = chosen.type == "cpu"
    mixed = precision == "bfloat16" or (precision == "auto" and not on_cpu and has_bfloat16(chosen))
    return Accelerator(cpu=on_cpu, mixed_precision="bf16" if mixed else "no")
