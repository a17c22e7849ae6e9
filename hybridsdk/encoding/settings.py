"""The options of tuning."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from hybridsdk.arrays import positive_number, whole_number
from hybridsdk.encoding.trial import TRAINED_REDUCTIONS

_CHOICES = {
    "start": ("zeros", "random"),
    "objective": ("auto", "likelihood", "alignment", "score"),
    "on": ("simulator", "backends"),
}


class Tuning(BaseEstimator):  # type: ignore[misc]
    """Options for an estimator's `tune=`.

    Parameters
    ----------
    scales : sequence of float or None, optional
        What to multiply standardised features by; None among them takes the features as given.
        Scales that you give are applied as they are and scored on every fold, so `history_` is a
        sweep of bandwidths. They need one kernel to apply to, so `kernel="auto"` then means "zz".
    Cs : sequence of float, default=(1, 10, 100, 0.1)
        The penalties to try. They are divided by the mean weight, and by the mean diagonal of a
        precomputed or callable kernel. For a regressor, unless it is trained by least squares,
        they are multiplied by the targets' standard deviation.
    reductions : sequence of {None, "bandwidths", "projection"}, optional
        What to train on the labels before the kernel. None among them trains nothing, and reduces
        wide data to its principal components. By default a quantum kernel tries all three, and a
        classical kernel only None. A sweep of `scales` on narrow data also tries only None.
    max_qubits : int, optional
        Wider data is reduced to fit. The default is 8, or 128 for the shallow maps of
        `kernel="auto"` on a simulator that takes them. Your own circuit is never reduced.
        Where shots are paid for, the planner chooses the width unless you give this.
    max_iter : int, optional
        The most evaluations for the trainable angles; 0 leaves them alone. The default is 50 by
        gradient, and 5 for each angle but at least 10 by COBYLA. If a map has no angles of its own,
        setting this, `start` or `objective` adds a layer of them. A named map's exact fidelity
        kernel on one or two qubits gets that layer by default, unless you give `scales`.
    target : float, optional
        COBYLA stops on reaching this value of the objective. The default is a perfect score.
    start : {"zeros", "random"}, default="zeros"
        The angles to start from, unless the kernel has its own. The paper's are random.
    objective : {"auto", "likelihood", "alignment", "score"}, default="auto"
        What the angles maximise. "likelihood" is the marginal likelihood of a Gaussian process,
        climbed by gradient within each fold, and the angles are kept only if they score better.
        "alignment" is centred kernel-target alignment on all rows, by gradient if tuning is
        simulated. "score" is the paper's loop: COBYLA on the score of the folds. "auto" is "score"
        with a random start or on the backends, and otherwise "likelihood".
    max_rows : int, default=1000
        The most training rows that take part. With more rows than this, the chosen C is
        multiplied by sqrt(max_rows / rows), because C weighs a sum over all the rows.
    on : {"simulator", "backends"}, default="simulator"
        "backends" runs all of tuning where the final fit runs, as in the paper, at many times the
        cost. That also happens if the circuit is too large to simulate.
    design : str, optional
        The name of a design in the model's `frontier`, which fixes the circuit, its shots and its
        landmarks. By default, a fit whose shots are paid for takes the cheapest design that is
        forecast to score within a point of the best.

    Examples
    --------
    >>> from hybridsdk import HybridSVC, Tuning, datasets
    >>> sweep = Tuning(scales=[0.1, 0.4], Cs=[10])
    >>> model = HybridSVC("zz", "classical", tune=sweep).fit(*datasets.iris())
    >>> [trial.scale for trial in model.history_]
    [0.1, 0.4]
    """

    def __init__(
        self,
        *,
        scales: Sequence[float | None] | None = None,
        Cs: Sequence[float] = (1.0, 10.0, 100.0, 0.1),
        reductions: Sequence[str | None] | None = None,
        max_qubits: int | None = None,
        max_iter: int | None = None,
        target: float | None = None,
        start: str = "zeros",
        objective: str = "auto",
        max_rows: int = 1000,
        on: str = "simulator",
        design: str | None = None,
    ) -> None:
        self.scales = scales
        self.Cs = Cs
        self.reductions = reductions
        self.max_qubits = max_qubits
        self.max_iter = max_iter
        self.target = target
        self.start = start
        self.objective = objective
        self.max_rows = max_rows
        self.on = on
        self.design = design


def as_tuning(value: Any) -> Tuning | None:
    """The checked options that an estimator's `tune=` stands for; None for no tuning."""
    if isinstance(value, bool | np.bool_):
        return Tuning() if value else None
    if not isinstance(value, Tuning):
        raise TypeError(f"tune must be True, False or a Tuning, got {value!r}")
    whole_number("max_rows", value.max_rows, 10)
    for name, least in (("max_qubits", 1), ("max_iter", 0)):
        if getattr(value, name) is not None:
            whole_number(name, getattr(value, name), least)
    for name, choices in _CHOICES.items():
        if getattr(value, name) not in choices:
            raise ValueError(f"{name} must be one of {choices}, got {getattr(value, name)!r}")
    scales = [None] if value.scales is None else value.scales
    reductions = [None] if value.reductions is None else value.reductions
    if not (len(scales) and len(value.Cs) and len(reductions)):
        raise ValueError("scales, Cs and reductions must each have a value to try")
    for number in (*value.Cs, *(scale for scale in scales if scale is not None)):
        positive_number("each of scales and Cs", number)
    if not set(reductions) <= {None, *TRAINED_REDUCTIONS}:
        raise ValueError(
            f"reductions must be a list of None or {TRAINED_REDUCTIONS}, got {value.reductions!r}"
        )
    return value
