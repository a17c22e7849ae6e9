"""The conformance suite of classical solvers."""

import itertools
from typing import Any

import dimod
import numpy as np
import pytest
from scipy import sparse

from hybridsdk.arrays import Floats
from hybridsdk.backends.capabilities import SolverCapabilities
from hybridsdk.backends.interfaces import ClassicalSolver
from hybridsdk.jobs.classical import LinearSystem, Minimization, Problem, Solution, SvmDual
from hybridsdk.jobs.gram import DenseGram, FactoredGram
from hybridsdk.jobs.integer_program import IntegerProgram
from hybridsdk.jobs.qubo import QuboJob, qubo_energies
from hybridsdk.testing.bench import Bench, require
from hybridsdk.testing.common import Suite

_KINDS = LinearSystem, SvmDual, Minimization, QuboJob, IntegerProgram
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
            f"`problems` must be a tuple of some of {', '.join(one.__name__ for one in _KINDS)}: "
            f"{declared!r}",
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

    @pytest.mark.parametrize("form", ["dense", "sparse"])
    def test_qubo(self, bench: Bench, form: str) -> None:
        for size in (10, 9, 8, 1):
            job = _qubo(size, form == "sparse")
            solution = _solve(bench, job)
            require(np.isin(solution.x, (0, 1)).all(), "x must hold bits, 0 or 1, and not spins")
            found = qubo_energies(job.matrix, solution.x[None].astype(np.uint8))[0]
            hint = "`matrix` is symmetric, so a pair's weight is twice its entry"
            _require_optimum(found, _minimum(job), hint)
            _require_bound(solution, _minimum(job))

    def test_integer_program(self, bench: Bench) -> None:
        program = _program(total=2)
        solution = _solve(bench, program)
        x, sides = solution.x, program.matrix @ solution.x
        require(
            _within(x, program.lower, program.upper)
            and _within(sides, program.least, program.most),
            "x breaks a bound or a constraint",
        )
        integers = x[program.integrality]
        require(_within(integers, integers.round(), integers.round()), "x ignores `integrality`")
        hint = "the cost is minimised, and an unknown may be negative"
        _require_optimum(float(program.cost @ x) + program.offset, -7.0, hint)
        _require_bound(solution, -7.0 - program.offset)

    def test_infeasible_integer_program(self, bench: Bench) -> None:
        bound = _solve(bench, _program(total=50)).bound
        require(bound in (None, np.inf), "where nothing is feasible, the bound must be infinite")

    @pytest.mark.parametrize("kind", [QuboJob, IntegerProgram], ids=lambda kind: kind.__name__)
    def test_bound_when_time_runs_out(self, bench: Bench, kind: type) -> None:
        job = _qubo(14, False).replace(time_limit=0.001)
        problem = job if kind is QuboJob else IntegerProgram(job.as_model(), job.time_limit, seed=0)
        _require_bound(_solve(bench, problem), _minimum(job))


class _Watched:
    """A bowl that records its values."""

    def __init__(self) -> None:
        self.values: list[float] = []

    def __call__(self, point: Floats) -> float:
        self.values.append(_bowl(point))
        return self.values[-1]


def _require_optimum(found: float, minimum: float, hint: str) -> None:
    require(found < minimum + 1e-6, f"x reaches {found:g}, and the minimum is {minimum:g}; {hint}")


def _require_bound(solution: Solution, minimum: float) -> None:
    require(
        solution.bound is None or solution.bound < minimum + 1e-6,
        f"it gave {solution.bound} and the minimum is {minimum:g}, so that is no lower bound",
    )


def _minimum(job: QuboJob) -> float:
    states = np.array(list(itertools.product((0, 1), repeat=job.shape[0])), dtype=np.uint8)
    return float(qubo_energies(job.matrix, states).min())


def _within(values: Floats, lower: Floats, upper: Floats) -> bool:
    return bool(((values >= lower - 1e-5) & (values <= upper + 1e-5)).all())


def _require_declared(bench: Bench, problem: Problem | QuboJob) -> None:
    if not isinstance(problem, bench.backend.capabilities.problems):
        pytest.skip(f"it declares no {type(problem).__name__}")


def _solve(bench: Bench, problem: Problem | QuboJob) -> Solution:
    _require_declared(bench, problem)
    solution: Solution = bench.send(problem)
    return solution


def _one_of_each(bench: Bench) -> list[Problem | QuboJob]:
    problems = (
        _system((3,)),
        _dual(10, False, None),
        Minimization(_bowl, np.zeros(2), seed=0),
        _qubo(5, False),
        _program(total=2),
    )
    return [one for one in problems if isinstance(one, bench.backend.capabilities.problems)]


def _bowl(point: Floats) -> float:
    return float(np.arange(1, len(point) + 1) @ (point - _CENTRE[: len(point)]) ** 2)


def _system(shape: tuple[int, ...]) -> LinearSystem:
    random, size = np.random.default_rng(0), shape[0]
    A = random.normal(size=(size, size)) + size * np.eye(size)
    return LinearSystem(A, random.normal(size=shape), seed=0)


def _qubo(size: int, as_sparse: bool) -> QuboJob:
    Q = np.random.default_rng(4).normal(size=(size, size))
    return QuboJob(sparse.csr_array(Q * (Q**2 > 0.3)) if as_sparse else Q, "exact", seed=0)


def _program(total: int) -> IntegerProgram:
    """With a total of 2, the minimum is -7, where a is -1, b is 3 and c is 1."""
    a, b = dimod.Integer("a", lower_bound=-3, upper_bound=3), dimod.Integer("b", upper_bound=5)
    c, cqm = dimod.Binary("c"), dimod.CQM()  # type: ignore[no-untyped-call]
    cqm.set_objective(3 * a - b + a * c)
    cqm.add_constraint(a + b == total)
    cqm.add_constraint(2 * b + c <= 7.5)
    return IntegerProgram(QuboJob(cqm).as_model(), seed=0)


def _dual(rows: int, factored: bool, epsilon: float | None) -> SvmDual:
    """Overlapping classes, so that some rows end at their own bound."""
    random = np.random.default_rng(0)
    targets: Any = np.resize([1.0, -1.0], rows)
    factor = random.normal(size=(rows, 3)) + targets[:, None] / 2
    if epsilon is not None:
        targets = targets + random.normal(3, 0.3, rows)
    gram = FactoredGram(factor) if factored else DenseGram(factor @ factor.T)
    return SvmDual(gram, targets, random.uniform(0.2, 2, rows), epsilon=epsilon, seed=0)
