"""The least-squares SVM, whose training is one positive definite linear system."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from hybridsdk.arrays import Floats, Indices
from hybridsdk.encoding.basis import MAX_DENSE_ROWS
from hybridsdk.estimators.methods.base import Fit, Method, coefficients_of
from hybridsdk.estimators.tasks import PackedDuals
from hybridsdk.jobs.base import Job
from hybridsdk.jobs.classical import LinearSystem, SvmDual
from hybridsdk.jobs.gram import DenseGram, FactoredGram
from hybridsdk.jobs.hhl import MAX_CONDITION, HHLJob
from hybridsdk.jobs.usage import Usage
from hybridsdk.scheduler.scheduler import Scheduler
from hybridsdk.seeds import derive_seed
from hybridsdk.threads import spans

_ROWS_A_PRODUCT = 4096
_REFITS = 4
_MOST_BY_ROW = 1000  # rows of a factored matrix: past this, the system by column is far smaller


class _Path:
    """Solves the systems of one fold at each C directly, as `DualPath` does the duals."""

    def __init__(
        self, matrix: Floats, duals: PackedDuals, weights: Floats, epsilon: Any, unit: float
    ) -> None:
        rows, targets, starts = duals
        self._matrix, self._rows = matrix, np.split(rows, starts[1:-1])
        self._problems = [
            SvmDual(DenseGram(matrix).subset(own), goals, weights[own]) if len(own) else None
            for own, goals in zip(self._rows, np.split(targets, starts[1:-1]), strict=True)
        ]

    def outputs(self, C: float, test: Indices) -> Floats:
        across, outputs = self._matrix[:, test], np.zeros((len(test), len(self._problems)))
        for column, (rows, problem) in enumerate(zip(self._rows, self._problems, strict=True)):
            if problem is not None:
                form = _ByRow(problem.replace(penalties=C * problem.penalties))
                fit = form.fit(np.linalg.solve(*form.system()).astype(float))
                outputs[:, column] = fit.coefficients @ across[rows] + fit.bias
        return outputs


class LeastSquares(Method):
    """The least-squares SVM on a classical solver: what `HHL` is tuned with and compared to.

    Examples
    --------
    >>> from hybridsdk import HybridSVC, LeastSquares, datasets
    >>> model = HybridSVC("rbf", LeastSquares(), tune=False).fit(*datasets.iris())
    >>> len(model.support_)
    150
    """

    squared_loss = True
    path = _Path

    def jobs(self, problems: Sequence[SvmDual], seed: int) -> Sequence[Job[Any]]:
        return [LinearSystem(*_form(problem).system()) for problem in problems]

    def fits(self, problems: Sequence[SvmDual], results: Sequence[Any]) -> list[Fit]:
        return [_form(one).fit(result.x) for one, result in zip(problems, results, strict=True)]

    def surrogate(self) -> Method:
        return LeastSquares()

    def train(self, problems: Sequence[SvmDual], scheduler: Scheduler, seed: int) -> list[Fit]:
        fits = super().train(problems, scheduler, seed)
        large = [i for i, problem in enumerate(problems) if _is_refitted(problem)]
        for number in range(_REFITS if large else 0):
            near = [_within_margin(problems[i], fits[i]) for i in large]
            refits = super().train(near, scheduler, derive_seed(seed, "refit", number))
            for i, refit in zip(large, refits, strict=True):
                fits[i] = min(fits[i], refit, key=functools.partial(_squared_hinge, problems[i]))
        return fits

    def plan(self, problems: Sequence[SvmDual], scheduler: Scheduler) -> Usage:
        again = [problem for problem in problems if _is_refitted(problem)] * _REFITS
        return super().plan([*problems, *again], scheduler)


class HHL(LeastSquares):
    """The least-squares SVM, solved by the HHL circuit.

    Parameters
    ----------
    tolerance, shots, evolution, textbook, clock_qubits
        As for `HHLJob`.

    Examples
    --------
    >>> from hybridsdk import HHL, HybridSVC, datasets
    >>> X, y = datasets.iris()
    >>> HybridSVC("rbf", HHL(tolerance=1e-4), tune=False).fit(X, y).score(X, y) > 0.95
    True
    """

    max_condition = MAX_CONDITION

    def __init__(
        self,
        tolerance: float | None = None,
        shots: int | None = None,
        *,
        evolution: Any = "exact",
        textbook: bool = False,
        clock_qubits: int | None = None,
    ) -> None:
        self.tolerance = tolerance
        self.shots = shots
        self.evolution = evolution
        self.textbook = textbook
        self.clock_qubits = clock_qubits

    def jobs(self, problems: Sequence[SvmDual], seed: int) -> Sequence[Job[Any]]:
        return [self._job(one, derive_seed(seed, i)) for i, one in enumerate(problems)]

    def _job(self, problem: SvmDual, seed: int) -> HHLJob:
        form = _form(problem)
        A, b = form.system()
        largest = float(np.abs(A).sum(axis=1).max())
        known = isinstance(form, _ByRow) and largest <= MAX_CONDITION
        job = HHLJob(A, b, seed=seed, bounds=(1.0, largest) if known else None, **vars(self))
        if not job.well_conditioned:
            raise ValueError(
                "C is too large for HHL on this kernel: the system's condition number is "
                f"{job.spectrum.condition:.3g}, and the most that runs is {MAX_CONDITION:,}"
            )
        return job


def _is_refitted(problem: SvmDual) -> bool:
    """Least squares also pulls on rows far on the right side, which costs accuracy."""
    large = isinstance(problem.gram, FactoredGram) and len(problem.gram) > MAX_DENSE_ROWS
    return large and problem.epsilon is None


def _shortfalls(problem: SvmDual, fit: Fit) -> Floats:
    assert isinstance(problem.gram, FactoredGram)
    shortfalls: Floats = 1 - problem.targets * (problem.gram.factor @ fit.coefficients + fit.bias)
    return shortfalls.clip(0)


def _within_margin(problem: SvmDual, fit: Fit) -> SvmDual:
    """Solving on these rows alone is a Newton step on the squared hinge loss."""
    rows = np.flatnonzero(_shortfalls(problem, fit))
    return problem.subset(rows) if len(np.unique(problem.targets[rows])) == 2 else problem


def _squared_hinge(problem: SvmDual, fit: Fit) -> float:
    loss = problem.penalties @ _shortfalls(problem, fit) ** 2
    return float(fit.coefficients @ fit.coefficients + loss)


class _ByRow:
    """`(K + I / C) x = targets - bias`, with `sum(x) = 0`, scaled so that no eigenvalue is under 1.

    The bias takes a second right-hand side. Bordering the matrix would make it indefinite.
    """

    def __init__(self, problem: SvmDual) -> None:
        self._problem, self._root = problem, np.sqrt(problem.penalties)
        self._mean = np.average(problem.targets, weights=problem.penalties)

    def system(self) -> tuple[Floats, Floats]:
        A = self._problem.gram.dense() * np.outer(self._root, self._root)
        A[np.diag_indices_from(A)] += 1
        return A, np.column_stack([self._root * (self._problem.targets - self._mean), self._root])

    def fit(self, solution: Floats) -> Fit:
        for_targets, for_ones = (solution * self._root[:, None]).T
        bias = for_targets.sum() / for_ones.sum()
        x = for_targets - bias * for_ones
        return Fit(coefficients_of(self._problem, x), float(self._mean + bias))


class _ByColumn:
    """The same model as ridge regression on a factor's columns, scaled to a unit diagonal."""

    def __init__(self, problem: SvmDual, factor: Floats) -> None:
        self._problem, self._factor = problem, factor
        weights = problem.penalties
        self._centre = weights @ factor / weights.sum()
        self._mean = np.average(problem.targets, weights=weights)
        squares = np.einsum("n,nr,nr->r", weights, factor, factor) - weights.sum() * self._centre**2
        self._scale = 1 / np.sqrt(1 + squares.clip(0))

    def system(self) -> tuple[Floats, Floats]:
        weights, A = self._problem.penalties, np.eye(len(self._centre))
        for rows in spans(len(weights), _ROWS_A_PRODUCT):
            part = (self._factor[rows] - self._centre) * np.sqrt(weights[rows, None])
            A += part.T @ part
        b = (weights * (self._problem.targets - self._mean)) @ self._factor
        return A * np.outer(self._scale, self._scale), b * self._scale

    def fit(self, solution: Floats) -> Fit:
        coefficients = solution * self._scale
        return Fit(coefficients, float(self._mean - self._centre @ coefficients))


def _form(problem: SvmDual) -> _ByRow | _ByColumn:
    gram = problem.gram
    if isinstance(gram, FactoredGram) and (
        len(gram) > _MOST_BY_ROW or _trace(problem, gram.factor) >= MAX_CONDITION
    ):
        return _ByColumn(problem, gram.factor)
    return _ByRow(problem)


def _trace(problem: SvmDual, factor: Floats) -> float:
    """Of the penalties times the kernel: a bound on the condition number of the system by row."""
    return float(problem.penalties @ np.einsum("nr,nr->n", factor, factor))
