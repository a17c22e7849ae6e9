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
from hybridsdk.estimators.base import KernelEstimator
from hybridsdk.estimators.classifier import HybridSVC
from hybridsdk.estimators.features import QuantumFeatures
from hybridsdk.estimators.gaussian_process import HybridGPR
from hybridsdk.estimators.one_class import HybridOneClassSVM
from hybridsdk.estimators.regressor import HybridSVR
from hybridsdk.kernels.base import Kernel
from hybridsdk.scheduler.config import OFFLINE
from hybridsdk.scheduler.scheduler import Scheduler
from hybridsdk.storage.archive import read_archive, write_archive
from hybridsdk.storage.migration import upgrade_format_1
from hybridsdk.storage.plain_data import from_plain, to_plain

FORMAT = 2
_KIND = "hybridsdk model"
_ESTIMATORS: dict[str, type[KernelEstimator]] = {
    cls.__name__: cls
    for cls in (HybridSVC, HybridSVR, HybridOneClassSVM, HybridGPR, QuantumFeatures)
}
_FITTED = re.compile(r"[A-Za-z]\w*_")
_UNSAVED = ("rounds_", "provenance_")  # the first may hold every QUBO; the second is kept apart


def save(
    model: KernelEstimator,
    path: str | os.PathLike[str],
    *,
    columns: Any = None,
    source: Mapping[str, Any] | None = None,
) -> None:
    """Write a fitted model. A file already at `path` stays whole until the new one is.

    The file holds only data, and no backend or credential. It does hold the support vectors, which
    are rows of the training data.

    Parameters
    ----------
    model : HybridSVC, HybridSVR, HybridOneClassSVM, HybridGPR or QuantumFeatures
        A fitted model, whose kernel is not a function or a class of your own.
    path : str or path-like
        The file to write.
    columns : dict, optional
        `to_data()` of the `ColumnEncoder` that made the features, for `hybridsdk predict` to use.
    source : mapping, optional
        Plain data on where the rows came from. It comes back as `provenance_["source"]`.

    Examples
    --------
    >>> from hybridsdk import HybridSVC, datasets, save
    >>> save(HybridSVC("rbf", "classical", tune=False).fit(*datasets.iris()), "iris.hsdk")
    """
    if _ESTIMATORS.get(type(model).__name__) is not type(model):
        raise TypeError(f"save takes a {' or a '.join(_ESTIMATORS)}, got a {type(model).__name__}")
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
    """Read a model that this release, or an earlier one, saved. Nothing in the file is run.

    Parameters
    ----------
    path : str or path-like
        The file. One that is damaged, or in a newer format, raises a `ValueError`.
    scheduler : Scheduler, optional
        Where the model predicts. By default that is offline, whatever is configured, and a model
        whose kernel was measured on hardware refuses to predict.

    Returns
    -------
    estimator
        The fitted model. Its `provenance_` says when it was saved, and with which versions.

    Examples
    --------
    >>> from hybridsdk import HybridSVC, datasets, load, save
    >>> X, y = datasets.iris()
    >>> save(HybridSVC("rbf", "classical", tune=False).fit(X, y), "iris.hsdk")
    >>> load("iris.hsdk").score(X, y) > 0.9
    True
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
    support = len(model.support_)
    sound = (
        all(
            np.shape(getattr(model, name)) == shape and np.isfinite(getattr(model, name)).all()
            for name, shape in _shapes(model, support).items()
        )
        and len(model.anchors_) == len(model.support_vectors_) == support
        and isinstance(model.kernel_, type(None) if model.kernel == "precomputed" else Kernel)
        and isinstance(model.provenance_["measured_on"], str | None)
    )
    if not sound:
        raise ValueError("its coefficients, support and kernel do not fit together")
    if model.kernel_ is not None:
        model.scaling_(model.support_vectors_.reshape(support, model.n_features_in_))


def _shapes(model: Any, support: int) -> dict[str, tuple[int, ...]]:
    """The shape of each attribute that a prediction is computed from."""
    if isinstance(model, QuantumFeatures):
        return {"dual_coef_": (len(model.dual_coef_), support)}
    if isinstance(model, HybridOneClassSVM):
        return {"dual_coef_": (1, support), "offset_": (), "decay_": ()}
    if isinstance(model, HybridGPR):
        numbers = "amplitude_", "noise_", "shot_noise_", "unexplained_", "decay_"
        return {
            "dual_coef_": (1, support),
            "explained_": (model.rank_ or support, support),
            "uncertain_": (model.rank_ or 0, support),
            **dict.fromkeys([*numbers, "target_mean_", "target_scale_"], ()),
        }
    classes = len(model.classes_) if isinstance(model, HybridSVC) else 2
    pairs = classes * (classes - 1) // 2
    return {"dual_coef_": (pairs, support), "intercept_": (pairs,)}
