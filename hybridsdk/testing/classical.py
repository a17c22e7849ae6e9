"""The conformance suite of classical solvers."""

from typing import Any

import numpy as np
import pytest

from hybridsdk.arrays import Floats
from hybridsdk.backends.capabilities import SolverCapabilities
from hybridsdk.backends.interfaces import ClassicalSolver
from hybridsdk.jobs.classical import LinearSystem, Minimization, Problem, Solution, SvmDual
from hybridsdk.jobs.gram import DenseGram, FactoredGram
from hybridsdk.testing.bench import Bench, require
from hybridsdk.testing.common import Suite

_KINDS = LinearSystem, SvmDual, Minimization
_CENTRE = np.array([0.7, -1.2, 2.0])
_GAP = 0.01  # of an SVM dual: the most that its objective may be from the optimum


class SolverSuite(Suite):
    """Checks a `ClassicalSolver` on each kind of problem that it declares.

    Examples
    --------
    >>> import pytest
    >>> from hybridsdk.testing import SolverSuite
    >>> from hybridsdk_scipy import ScipySolver
    >>> class TestMine(SolverSuite):
    ...     @pytest.fixture
    ...     def backend(self):
    ...         return ScipySolver()
    """

    interface = ClassicalSolver
    declares = SolverCapabilities

    def _exercise(self, bench: Bench) -> None:
        for problem in _one_of_each(bench):
            _solve(bench, problem)

    def test_declares_known_problems(self, bench: Bench) -> None:
        declared = bench.backend.capabilities.problems
        require(
            isinstance(declared, tuple) and declared and set(declared) <= set(_KINDS),
            f"`problems` must be a tuple of LinearSystem, SvmDual or Minimization: {declared!r}",
        )

    def test_seeds(self, bench: Bench) -> None:
        if not bench.backend.capabilities.seeded:
            pytest.skip("it declares seeded=False")
        for problem in _one_of_each(bench):
            require(
                np.allclose(_solve(bench, problem).x, _solve(bench, problem).x, rtol=0, atol=1e-12),
                f"it solved one {problem.task} in two ways: use problem.seed, or seeded=False",
            )

    @pytest.mark.parametrize("shape", [(1,), (6,), (6, 1), (6, 3)], ids=str)
    def test_linear_system(self, bench: Bench, shape: tuple[int, ...]) -> None:
        problem = _system(shape)
        error = np.abs(_solve(bench, problem).x - np.linalg.solve(problem.A, problem.b)).max()
        require(error < 1e-5, f"x is off by {error:.2g}; note that A need not be symmetric")

    @pytest.mark.parametrize("unknowns", [1, 3])
    def test_minimization(self, bench: Bench, unknowns: int) -> None:
        x = _solve(bench, Minimization(_bowl, np.zeros(unknowns), seed=0)).x
        require(_bowl(x) < 0.01, f"it stopped at {x}, and the minimum is {_CENTRE[:unknowns]}")

    @pytest.mark.parametrize("limit", [1, 7])
    def test_evaluation_limit(self, bench: Bench, limit: int) -> None:
        watched = _Watched()
        problem = Minimization(watched, np.zeros(3), max_evaluations=limit, seed=0)
        _require_declared(bench, problem)
        x, values = bench.run(problem).x, watched.values
        require(
            len(values) <= limit,
            f"it called the function {len(values)} times, with max_evaluations={limit}",
        )
        require(_bowl(x) <= min(values, default=np.inf), "x is not the best point that it tried")

    @pytest.mark.parametrize("epsilon", [None, 0.1], ids=["classifier", "regressor"])
    @pytest.mark.parametrize("form", ["dense", "factored", "two rows"])
    def test_svm_dual(self, bench: Bench, form: str, epsilon: float | None) -> None:
        limit = bench.backend.capabilities.max_dense_rows or 40
        problem = _dual(2 if form == "two rows" else min(limit, 40), form == "factored", epsilon)
        x = _solve(bench, problem).x
        require(
            (x >= problem.lower - 1e-6).all() and (x <= problem.upper + 1e-6).all(),
            "x is not between problem.lower and problem.upper: each row has its own penalty, and "
            "in a classifier x is alpha times the target",
        )
        require(abs(x.sum()) < 1e-5, f"x must add up to 0, and adds up to {x.sum():.2g}")
        gap = problem.gap(x, problem.gram.dense() @ x)
        require(gap < _GAP, f"x is not optimal: its duality gap is {gap:.2g}, over {_GAP}")


class _Watched:
    """A bowl that records its values."""

    def __init__(self) -> None:
        self.values: list[float] = []

    def __call__(self, point: Floats) -> float:
        self.values.append(_bowl(point))
        return self.values[-1]


def _require_declared(bench: Bench, problem: Problem) -> None:
    if not isinstance(problem, bench.backend.capabilities.problems):
        pytest.skip(f"it declares no {type(problem).__name__}")


def _solve(bench: Bench, problem: Problem) -> Solution:
    _require_declared(bench, problem)
    solution: Solution = bench.send(problem)
    return solution


def _one_of_each(bench: Bench) -> list[Problem]:
    problems = _system((3,)), _dual(10, False, None), Minimization(_bowl, np.zeros(2), seed=0)
    return [one for one in problems if isinstance(one, bench.backend.capabilities.problems)]


def _bowl(point: Floats) -> float:
    return float(np.arange(1, len(point) + 1) @ (point - _CENTRE[: len(point)]) ** 2)


def _system(shape: tuple[int, ...]) -> LinearSystem:
    random, size = np.random.default_rng(0), shape[0]
    A = random.normal(size=(size, size)) + size * np.eye(size)
    return LinearSystem(A, random.normal(size=shape), seed=0)


def _dual(rows: int, factored: bool, epsilon: float | None) -> SvmDual:
    """Overlapping classes, so that some rows end at their own bound."""
    random = np.random.default_rng(0)
    targets: Any = np.resize([1.0, -1.0], rows)
    factor = random.normal(size=(rows, 3)) + targets[:, None] / 2
    if epsilon is not None:
        targets = targets + random.normal(3, 0.3, rows)
    gram = FactoredGram(factor) if factored else DenseGram(factor @ factor.T)
    return SvmDual(gram, targets, random.uniform(0.2, 2, rows), epsilon=epsilon, seed=0)
