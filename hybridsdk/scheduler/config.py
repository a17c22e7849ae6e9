"""Settings, from arguments, then the environment, then `hybridsdk.toml`, then the defaults."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hybridsdk.errors import ConfigurationError
from hybridsdk.jobs.base import Kind

FILE_NAME = "hybridsdk.toml"
OFFLINE: Mapping[Kind, tuple[str, ...]] = {
    "gate": ("native",),
    "anneal": ("native",),
    "classical": ("libsvm", "scipy"),
}
_VARIABLES = ("gate", "anneal", "classical", "hardware")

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


@dataclass(frozen=True)
class Layer:
    """Settings and where they came from. Whoever wrote the working directory is not trusted."""

    origin: str
    settings: Settings
    trusted: bool = True


def read_layers(arguments: Mapping[str, Any]) -> tuple[Layer, ...]:
    """Every source of settings, strongest first."""
    variables = {name: os.environ.get(f"HYBRIDSDK_{name.upper()}") or None for name in _VARIABLES}
    layers = [_layer("the arguments", arguments), _layer("the HYBRIDSDK_* variables", variables)]
    own = platformdirs.user_config_path("hybridsdk", appauthor=False) / FILE_NAME
    for path, trusted in ((Path.cwd() / FILE_NAME, False), (own, True)):
        if path.is_file():
            try:
                values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            except ValueError as error:
                raise ConfigurationError(f"{path} is not valid TOML: {error}") from None
            layers.append(_layer(str(path), values, trusted))
    return tuple(layers)


def _layer(origin: str, values: Mapping[str, Any], trusted: bool = True) -> Layer:
    try:
        return Layer(origin, Settings(**values), trusted)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ConfigurationError(f"in {origin}, {fault['loc'][0]}: {fault['msg']}") from None
