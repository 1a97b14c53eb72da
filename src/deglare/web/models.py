"""The models that a server offers. A client chooses among names, so it can never make it open a path."""

from functools import partial
from threading import Lock

from deglare.device import Device
from deglare.errors import MissingExtraError, OptionError
from deglare.web.preview import PreviewRemover
from deglare.weights.catalog import SHIPPED, locate

CUSTOM = "custom"


def catalog(default: str) -> list[dict[str, str | None]]:
    """Every model, the default first. `install` says how to get one that cannot be used yet."""
    entries: list[dict[str, str | None]] = [
        {"name": each.name, "summary": each.summary, "terms": each.terms, "install": _lack(each.name)}
        for each in SHIPPED.values()
    ]
    if default == CUSTOM:
        summary = "The model that was given to deglare serve --model."
        entries.append({"name": CUSTOM, "summary": summary, "terms": None, "install": None})
    return sorted(entries, key=lambda entry: entry["name"] != default)


def _lack(name: str) -> str | None:
    try:
        locate(name)
    except MissingExtraError as error:
        return str(error)
    return None


class Models:
    def __init__(self, model: str, device: Device, threads: int | None) -> None:
        self._load = partial(PreviewRemover, device=device, threads=threads)
        self._default = model if model in SHIPPED else CUSTOM
        self._removers = {self._default: self._load(model)}
        self.catalog = catalog(self._default)
        self.usable = [str(entry["name"]) for entry in self.catalog if not entry["install"]]
        # One each, so that a model's download holds up no other.
        self._loading = {name: Lock() for name in self.usable}

    def load(self, name: str | None) -> PreviewRemover:
        name = self._default if name is None else name
        if name not in self.usable:
            lack = next((entry["install"] for entry in self.catalog if entry["name"] == name), None)
            raise OptionError(lack or f"unknown model {name[:40]!r}; choose from: {', '.join(self.usable)}")
        with self._loading[name]:
            if name not in self._removers:
                self._removers[name] = self._load(name)
        return self._removers[name]
