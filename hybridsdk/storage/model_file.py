"""Saving and loading a fitted model, as one versioned file of data."""

import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from sklearn.utils.validation import check_is_fitted

from hybridsdk.backends.interfaces import GateBackend
from hybridsdk.errors import Unavailable
from hybridsdk.estimators.classifier import HybridSVC
from hybridsdk.estimators.estimator import HybridSVM
from hybridsdk.estimators.regressor import HybridSVR
from hybridsdk.kernels.base import Kernel
from hybridsdk.scheduler.config import OFFLINE
from hybridsdk.scheduler.scheduler import Scheduler
from hybridsdk.storage.archive import read_archive, write_archive
from hybridsdk.storage.migration import upgrade_format_1
from hybridsdk.storage.plain_data import from_plain, to_plain

FORMAT = 2
_KIND = "hybridsdk model"
_ESTIMATORS: dict[str, type[HybridSVM]] = {"HybridSVC": HybridSVC, "HybridSVR": HybridSVR}
_FITTED = re.compile(r"[A-Za-z]\w*_")
_UNSAVED = ("rounds_", "provenance_")  # the first may hold every QUBO; the second is kept apart


def save(
    model: HybridSVM,
    path: str | os.PathLike[str],
    *,
    columns: Any = None,
    source: Mapping[str, Any] | None = None,
) -> None:
    """Write a fitted model. A file already at `path` stays whole until the new one is.

    `columns` is `to_data()` of the `ColumnEncoder` that made the features, and `source` is plain
    data on where the rows came from. The file holds the support vectors, which are training rows.
    """
    if _ESTIMATORS.get(type(model).__name__) is not type(model):
        raise TypeError(f"save takes a HybridSVC or a HybridSVR, got a {type(model).__name__}")
    check_is_fitted(model)
    blobs: dict[str, bytes] = {}
    fitted = {k: v for k, v in vars(model).items() if _FITTED.fullmatch(k) and k not in _UNSAVED}
    fitted |= {} if columns is None else {"columns_": columns}
    try:
        kernel = to_plain(fitted.pop("kernel_"), blobs)
    except TypeError as error:
        raise TypeError(
            "this model's kernel is Python code, and a model file holds only data; use a named "
            "kernel, a QuantumKernel, a circuit or kernel='precomputed'"
        ) from error

    # A splitter or a scorer of the user's own served the fit, and prediction needs neither.
    parameters, unsaved = {}, []
    for name, value in model.get_params(deep=False).items():
        try:
            parameters[name] = to_plain(value, blobs)
        except TypeError:
            unsaved.append(name)
    provenance = getattr(model, "provenance_", None) or _provenance(model, unsaved)
    document = {
        "kind": _KIND,
        "format": FORMAT,
        "provenance": to_plain(provenance | ({"source": source} if source else {}), blobs),
        "estimator": type(model).__name__,
        "parameters": parameters,
        "fitted": {"kernel_": kernel, **to_plain(fitted, blobs)},
    }
    write_archive(path, document, blobs)


def load(path: str | os.PathLike[str], scheduler: Scheduler | None = None) -> Any:
    """The model in a file. It predicts on `scheduler` or else offline, whatever is configured.

    One whose kernel was measured on hardware predicts only if a scheduler is given.
    """
    if not isinstance(scheduler, Scheduler | None):
        raise TypeError(f"scheduler must be a Scheduler, got {scheduler!r}")
    with Path(path).open("rb") as file:
        try:
            model = _rebuilt(*read_archive(file))
        except _Newer as error:
            raise ValueError(f"{path} {error}") from None
        except Exception as error:  # damage can show as nearly any error
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"{path} is damaged, or is not a hybridsdk model: {cause}") from error
    model.scheduler = scheduler
    if hasattr(model.kernel_, "scheduler"):
        device = model.provenance_["measured_on"]
        gate = _Unchosen(device) if device else OFFLINE["gate"]
        chosen = scheduler or Scheduler(
            gate, OFFLINE["anneal"], OFFLINE["classical"], hardware=False
        )
        model.kernel_ = model.kernel_.having(scheduler=chosen)
    return model


class _Newer(Exception):
    """The file is in a format that came after this release."""


class _Unchosen(GateBackend):
    """Stands where the user has yet to choose between paying for hardware and simulating it."""

    plugin = "none chosen"

    def __init__(self, device: str) -> None:
        super().__init__()
        self._device = device

    def check(self) -> NoReturn:
        raise Unavailable(
            f"this model's kernel was measured on {self._device}, so choose where it predicts: "
            f"load(path, Scheduler(gate={self._device!r})) or --gate {self._device} to measure "
            "again, which may be charged, or the gate 'native' to simulate"
        )

    @property
    def capabilities(self) -> NoReturn:
        self.check()

    def sample(self, request: Any) -> NoReturn:
        self.check()


def _provenance(model: Any, unsaved: list[str]) -> dict[str, Any]:
    scheduler = getattr(model.kernel_, "scheduler", None)
    listed = () if scheduler is None else scheduler.backends("gate")
    stages = [stage for stage in model.usage_.stages if stage.task == "kernel"]
    # A kernel that came wholly from the cache has no stage, so any listed device may have made it.
    names = [stage.backend for stage in stages] or [backend.name for backend in listed]
    devices = [stage.backend for stage in stages if stage.metered] or [
        backend.name
        for backend in listed
        if backend.name in names and (backend.billing.metered or not backend.capabilities.simulated)
    ]
    return {
        "saved": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {name: version(name) for name in ("hybridsdk", "numpy", "qiskit")},
        "kernel_backends": names,
        "measured_on": devices[0] if devices else None,
        "unsaved_parameters": unsaved,
    }


def _rebuilt(document: Any, blobs: dict[str, bytes]) -> Any:
    if document["kind"] != _KIND:
        raise ValueError("it is another kind of file")
    if document["format"] > FORMAT:
        raise _Newer(
            f"is in format {document['format']}, and this release reads up to format {FORMAT}; "
            "upgrade hybridsdk"
        )
    if document["format"] == 1:
        upgrade_format_1(document)
    model: Any = _ESTIMATORS[document["estimator"]](**from_plain(document["parameters"], blobs))
    fitted = from_plain(document["fitted"], blobs)
    if unknown := [name for name in fitted if not _FITTED.fullmatch(name)]:
        raise ValueError(f"it sets {unknown[0]!r}")
    vars(model).update(fitted, provenance_=from_plain(document["provenance"], blobs))
    _require_consistent(model)
    return model


def _require_consistent(model: Any) -> None:
    """So that a fault shows now, and not as a wrong prediction."""
    count = len(model.classes_) if isinstance(model, HybridSVC) else 2
    shape = count * (count - 1) // 2, len(model.support_)
    sound = (
        (model.dual_coef_.shape, model.intercept_.shape) == (shape, shape[:1])
        and len(model.anchors_) == len(model.support_vectors_) == shape[1]
        and np.isfinite(model.dual_coef_).all()
        and np.isfinite(model.intercept_).all()
        and isinstance(model.kernel_, type(None) if model.kernel == "precomputed" else Kernel)
        and isinstance(model.provenance_["measured_on"], str | None)
    )
    if not sound:
        raise ValueError("its coefficients, support and kernel do not fit together")
    if model.kernel_ is not None:
        model.scaling_(model.support_vectors_.reshape(shape[1], model.n_features_in_))
