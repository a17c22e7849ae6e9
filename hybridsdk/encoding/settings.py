"""What tuning may try, and what it chose."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from hybridsdk.arrays import Floats, positive_number, whole_number
from hybridsdk.encoding.scaling import Scaling, learn_scaling
from hybridsdk.jobs.feature_maps import PauliMap
from hybridsdk.kernels.base import Kernel
from hybridsdk.kernels.quantum import QuantumKernel

_CHOICES = {
    "start": ("zeros", "random"),
    "objective": ("score", "alignment"),
    "on": ("simulator", "backends"),
}


class Tuning(BaseEstimator):  # type: ignore[misc]
    """Options for an estimator's `tune=`.

    First each of `scales` is tried with each of `Cs`; a scale of None takes features as given.
    Data wider than `max_qubits` is reduced to that many principal components. Then COBYLA spends
    up to `max_iter` evaluations on the trainable angles, from `start`, until the `objective`
    reaches `target`. At most `max_rows` training rows take part.

    `on="backends"` runs all of it where the final fit runs, as in the paper, at many times the
    cost. So does a circuit too wide to simulate.
    """

    def __init__(
        self,
        *,
        scales: Sequence[float | None] | None = None,
        Cs: Sequence[float] = (1.0, 10.0, 100.0, 0.1),
        max_qubits: int = 8,
        max_iter: int = 10,
        target: float | None = None,
        start: str = "zeros",
        objective: str = "score",
        max_rows: int = 1000,
        on: str = "simulator",
    ) -> None:
        self.scales = scales
        self.Cs = Cs
        self.max_qubits = max_qubits
        self.max_iter = max_iter
        self.target = target
        self.start = start
        self.objective = objective
        self.max_rows = max_rows
        self.on = on


def as_tuning(value: Any) -> Tuning | None:
    if isinstance(value, bool | np.bool_):
        return Tuning() if value else None
    if not isinstance(value, Tuning):
        raise TypeError(f"tune must be True, False or a Tuning, got {value!r}")
    for name, least in (("max_qubits", 1), ("max_iter", 0), ("max_rows", 10)):
        whole_number(name, getattr(value, name), least)
    for name, choices in _CHOICES.items():
        if getattr(value, name) not in choices:
            raise ValueError(f"{name} must be one of {choices}, got {getattr(value, name)!r}")
    scales = [None] if value.scales is None else value.scales
    if not len(scales) or not len(value.Cs):
        raise ValueError("scales and Cs must each have a value to try")
    for number in (*value.Cs, *(scale for scale in scales if scale is not None)):
        positive_number("each of scales and Cs", number)
    return value


@dataclass(frozen=True)
class Trial:
    """One setting that tuning tried, and its mean `score` on held-out folds, or its alignment."""

    scale: float | None
    C: float
    balanced: bool = False
    """Whether the classes were weighted to equal totals."""
    angles: tuple[float, ...] | None = None
    score: float = np.nan
    loss: float = np.nan
    error: float = 0.0
    """The standard error of the score, from its spread over the folds."""

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Trial":
        """The trial that `asdict` and JSON made this of."""
        return cls(**{**data, "angles": data["angles"] and tuple(data["angles"])})

    @property
    def merit(self) -> float:
        """The score, with near ties settled by the loss."""
        return self.score - 1e-3 * self.loss


class Encoder:
    """Gives the scaling and the kernel that a trial stands for, learned from `X`."""

    def __init__(self, kernel: Kernel, X: Floats, max_qubits: int) -> None:
        self.kernel, self._X = kernel, X
        self._periodic = isinstance(kernel, QuantumKernel)
        reducible = isinstance(kernel, QuantumKernel) and isinstance(
            kernel.resolved_map(), PauliMap
        )
        reduced = reducible and X.shape[1] > max_qubits
        self.width = min(max_qubits, len(X)) if reduced else X.shape[1]  # PCA has an axis a row
        tame = kernel.takes_raw_features  # so that tuning can still choose the unclipped values
        self._standard = learn_scaling(X, 1.0, self._periodic, self.width, tame)

    def default_scales(self) -> list[float | None]:
        raw = self.kernel.takes_raw_features and self.width == self._X.shape[1]
        return [*self.kernel.scales, *[None] * raw]

    def scaling(self, trial: Trial) -> Scaling:
        if trial.scale is None:
            return learn_scaling(self._X, None, self._periodic, self.width)
        return replace(self._standard, factor=trial.scale)

    def kernel_for(self, trial: Trial) -> Kernel:
        # Fitted before the scale is applied, or an RBF's automatic width would undo it.
        kernel = self.kernel.fitted_to(self._X if trial.scale is None else self._standard(self._X))
        return kernel if trial.angles is None else kernel.having(angles=np.array(trial.angles))
