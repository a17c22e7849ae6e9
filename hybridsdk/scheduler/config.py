"""Settings, from arguments, then the environment, then `hybridsdk.toml`, then the defaults."""

import itertools
import os
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hybridsdk.errors import ConfigurationError
from hybridsdk.jobs.base import Kind
from hybridsdk.journal.budget import Limit, provider_of
from hybridsdk.journal.waiting import DEFAULT_TIMEOUT

FILE_NAME = "hybridsdk.toml"
_LOCAL_FILE = Path(FILE_NAME)
OFFLINE: Mapping[Kind, tuple[str, ...]] = {
    "gate": ("native", "aer"),
    "anneal": ("native",),
    "classical": ("libsvm", "scipy"),
}
DEFAULT_LIMITS = {"max_qpu_seconds": 60.0, "max_cost": 10.0}
CACHE_BYTES = 2**27

Amount = Annotated[float, Field(ge=0)]


class Settings(BaseModel):
    """What one source says. None means that it is silent."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    gate: Any = None
    anneal: Any = None
    classical: Any = None
    hardware: bool | None = None
    options: dict[str, dict[str, Any]] | None = None
    max_qpu_seconds: Amount | dict[str, Amount] | None = None
    max_cost: Amount | dict[str, Amount] | None = None
    timeout: Annotated[float, Field(gt=0)] | None = None
    journal: Path | None = None
    fresh: bool | None = None
    record: Path | None = None


_GUARDED = {"journal": "move the journal", "fresh": "decline a replay", "record": "write a record"}
"""What a file in the working directory may not set, and what that would do."""
_VARIABLES = {
    name: f"HYBRIDSDK_{name.upper()}" for name in Settings.model_fields if name != "options"
}


@dataclass(frozen=True)
class Layer:
    """Settings and where they came from. Whoever wrote the working directory is not trusted."""

    origin: str
    settings: Settings
    trusted: bool = True
    folder: Path = Path()
    """What a relative path in the settings starts from."""


def read_layers(arguments: Mapping[str, Any]) -> tuple[Layer, ...]:
    """Every source of settings, strongest first."""
    variables = {name: os.environ.get(variable) or None for name, variable in _VARIABLES.items()}
    layers = [_layer("the arguments", arguments), _layer("the HYBRIDSDK_* variables", variables)]
    own = Path(platformdirs.user_config_dir("hybridsdk", appauthor=False), FILE_NAME)
    for given, trusted in ((_LOCAL_FILE, False), (own, True)):
        if given.is_file() and (trusted or given.absolute() != own.resolve()):
            path = given.absolute()
            try:
                values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            except ValueError as error:
                raise ConfigurationError(f"{path} is not valid TOML: {error}") from None
            layers.append(replace(_layer(str(path), values), trusted=trusted, folder=path.parent))
    for layer, (name, action) in itertools.product(layers[2:], _GUARDED.items()):
        if not layer.trusted and getattr(layer.settings, name) is not None:
            raise untrusted(layer, action)
    return tuple(layers)


def offline_layers(classical: Any = None) -> tuple[Layer, ...]:
    """Settings that no variable or file has a say in."""
    return (Layer("the arguments", Settings(classical=classical, hardware=False)),)


def only_options_of(layers: Sequence[Layer], listed: Collection[str]) -> tuple[Layer, ...]:
    """The settings without the options of unlisted plugins, which may hold a token."""
    plugins = {*map(provider_of, listed), *itertools.chain(*OFFLINE.values())}

    def stripped(settings: Settings) -> Settings:
        options = (settings.options or {}).items()
        kept = {key: one for key, one in options if provider_of(key).split(".")[-1] in plugins}
        return settings.model_copy(update={"options": kept or None})

    return tuple(replace(layer, settings=stripped(layer.settings)) for layer in layers)


def strongest(layers: Sequence[Layer], name: str) -> Any:
    """A setting from the first source that gives it, or None."""
    for layer in layers:
        if (value := getattr(layer.settings, name)) is not None:
            return value
    return None


def limit(layers: Sequence[Layer], unit: str, provider: str) -> Limit:
    """A provider's `max_qpu_seconds` or `max_cost`, by its unit."""
    found = Limit(DEFAULT_LIMITS[f"max_{unit}"], own=False)
    for layer in reversed(layers):
        given = getattr(layer.settings, f"max_{unit}")
        given = given.get(provider) if isinstance(given, dict) else given
        if given is None:
            continue
        if layer.trusted:
            found = Limit(given, own=layer is layers[0])
        elif given <= found.allowed:
            found = Limit(given, own=False, remark=f" (set in {layer.origin})")
        else:
            remark = f" ({layer.origin} is in the working directory, so it may not raise that)"
            found = found._replace(remark=remark)
    return found


def wait_limit(layers: Sequence[Layer]) -> float:
    """The seconds to wait while no queued job ends."""
    return strongest(layers, "timeout") or DEFAULT_TIMEOUT


def journal_path(layers: Sequence[Layer]) -> Path:
    """The journal's file, as an absolute path, so that workers in other folders find it."""
    usual = platformdirs.user_state_path("hybridsdk", appauthor=False) / "journal.sqlite"
    return given_path(layers, "journal") or usual


def given_path(layers: Sequence[Layer], name: str) -> Path | None:
    """A setting that names a file or folder, as an absolute path, or None if it is not set."""
    for layer in layers:
        given: Path | None = getattr(layer.settings, name)
        if given is not None:
            return (layer.folder / given.expanduser()).resolve()
    return None


def untrusted(layer: Layer, action: str) -> ConfigurationError:
    return ConfigurationError(
        f"{layer.origin} is in the working directory, so it may not {action}; use an argument, "
        "a HYBRIDSDK_* variable or the hybridsdk.toml in your own configuration folder"
    )


def _layer(origin: str, values: Mapping[str, Any]) -> Layer:
    try:
        return Layer(origin, Settings(**values))
    except ValidationError as error:
        fault = error.errors()[0]
        raise ConfigurationError(f"in {origin}, {fault['loc'][0]}: {fault['msg']}") from None
