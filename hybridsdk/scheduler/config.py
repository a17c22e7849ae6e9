"""Settings, from arguments, then the environment, then `hybridsdk.toml`, then the defaults."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hybridsdk.errors import ConfigurationError
from hybridsdk.jobs.base import Kind

FILE_NAME = "hybridsdk.toml"
OFFLINE: Mapping[Kind, tuple[str, ...]] = {
    "gate": ("native", "aer"),
    "anneal": ("native",),
    "classical": ("libsvm", "scipy"),
}
DEFAULT_LIMITS = {"max_qpu_seconds": 60.0, "max_cost": 10.0}
DEFAULT_TIMEOUT = 24 * 3600.0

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
    own = platformdirs.user_config_path("hybridsdk", appauthor=False) / FILE_NAME
    for path, trusted in ((Path.cwd() / FILE_NAME, False), (own, True)):
        if path.is_file() and (trusted or path != own.resolve()):
            try:
                values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            except ValueError as error:
                raise ConfigurationError(f"{path} is not valid TOML: {error}") from None
            layers.append(replace(_layer(str(path), values), trusted=trusted, folder=path.parent))
    for layer in layers:
        if not layer.trusted and layer.settings.journal is not None:
            raise untrusted(layer, "move the journal")
    return tuple(layers)


def strongest(layers: Sequence[Layer], name: str) -> Any:
    """A setting from the first source that gives it, or None."""
    given = (getattr(layer.settings, name) for layer in layers)
    return next((value for value in given if value is not None), None)


def limit(layers: Sequence[Layer], name: str, provider: str) -> tuple[float, str]:
    """A provider's `max_qpu_seconds` or `max_cost`, and a remark if a file's say needs one."""
    allowed, remark = DEFAULT_LIMITS[name], ""
    for layer in reversed(layers):
        given = getattr(layer.settings, name)
        given = given.get(provider) if isinstance(given, dict) else given
        if given is None:
            continue
        if layer.trusted:
            allowed, remark = given, ""
        elif given <= allowed:
            allowed, remark = given, f" (set in {layer.origin})"
        else:
            remark = f" ({layer.origin} is in the working directory, so it may not raise that)"
    return allowed, remark


def wait_limit(layers: Sequence[Layer]) -> float:
    """The seconds to wait while no queued job ends."""
    return strongest(layers, "timeout") or DEFAULT_TIMEOUT


def journal_path(layers: Sequence[Layer]) -> Path:
    """The journal's file, as an absolute path, so that workers in other folders find it."""
    for layer in layers:
        if (given := layer.settings.journal) is not None:
            return (layer.folder / given.expanduser()).resolve()
    return platformdirs.user_state_path("hybridsdk", appauthor=False) / "journal.sqlite"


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
