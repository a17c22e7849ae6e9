"""The problems that classical solvers take, and their one result."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hybridsdk.arrays import Floats, Indices, positive_number, real_array, whole_number
from hybridsdk.jit import jit
from hybridsdk.jobs.base import Job, Result
from hybridsdk.jobs.gram import Gram


@dataclass(frozen=True, eq=False)
class Solution(Result):
    """The point that a classical solver reached.

    Attributes
    ----------
    x : ndarray
        The point, in the problem's `shape`.
    converged : bool
        False if a limit on time or steps ended the search.
    bound : float or None
        For a QUBO or an integer program: a proven lower bound on the objective. A result is
        called optimal only if its bound equals the objective at `x`.
    """

    x: Floats
    converged: bool = True
    bound: float | None = None


class Problem(Job[Solution]):
    """A job for a classical solver. Its `shape` is that of its solution.

    Parameters
    ----------
    seed : int, optional
        For a solver that uses randomness.
    **attributes
        The attributes of the problem, `shape` among them.
    """

    kind = "classical"
    shape: tuple[int, ...]


class Minimization(Problem):
    """Minimise a function of a vector, with or without its gradient.

    Parameters
    ----------
    function : callable
        Takes a point and returns a number. Where that is NaN, the solver looks elsewhere.
    start : array-like of shape (unknowns,)
        The first point.
    gradient : callable, optional
        Takes a point and returns the function's gradient there. The `scipy` solver then uses
        L-BFGS-B, and calls it only at the point that `function` was last called at.
    step : float, default=1.0
        About how far the first step goes.
    max_evaluations : int, default=1000
        The most calls of `function`.
    target : float, optional
        The solver may stop once a value is at most this.
    seed : int, optional
        Fixes the solver's random choices, if it makes any.

    Examples
    --------
    >>> from hybridsdk import Scheduler
    >>> from hybridsdk.plugin import Minimization
    >>> problem = Minimization(lambda x: ((x - 3) ** 2).sum(), [0], gradient=lambda x: 2 * (x - 3))
    >>> Scheduler().run(problem).x.round(3)
    array([3.])
    """

    task = "minimization"

    function: Callable[[Floats], float]
    gradient: Callable[[Floats], ArrayLike] | None
    start: Floats
    step: float
    max_evaluations: int
    target: float

    def __init__(
        self,
        function: Callable[[Floats], float],
        start: ArrayLike,
        *,
        gradient: Callable[[Floats], ArrayLike] | None = None,
        step: float = 1.0,
        max_evaluations: int = 1000,
        target: float = -np.inf,
        seed: int | None = None,
    ) -> None:
        start = real_array("start", start, 1)
        if gradient is not None and not callable(gradient):
            raise TypeError(f"gradient must be a function of a point, got {gradient!r}")
        super().__init__(
            seed,
            function=function,
            gradient=gradient,
            start=start,
            step=positive_number("step", step),
            max_evaluations=whole_number("max_evaluations", max_evaluations),
            target=target,
            shape=start.shape,
        )


class LinearSystem(Problem):
    """Solve the real system `A @ x = b`.

    Parameters
    ----------
    A : array-like of shape (n, n)
        The matrix.
    b : array-like of shape (n,) or (n, k)
        One right-hand side, or one in each column.
    seed : int, optional
        For a solver that uses randomness.
    """

    task = "linear system"

    A: Floats
    b: Floats

    def __init__(self, A: ArrayLike, b: ArrayLike, *, seed: int | None = None) -> None:
        A, b = real_array("A", A, 2), real_array("b", b, 2 if np.ndim(b) == 2 else 1)
        if A.shape != (len(b), len(b)):
            raise ValueError(f"A must be square and as tall as b, got {A.shape} and {b.shape}")
        super().__init__(seed, A=A, b=b, shape=b.shape)


class SvmDual(Problem):
    """Minimise `x'Kx / 2 - targets.x + epsilon * sum(|x|)` with `sum(x) = 0`, within bounds.

    In a classifier (`epsilon=None`) targets are +1 or -1, and x is alpha times the target, with
    alpha between 0 and the row's `penalties`. In a regressor, |x| is at most the penalty.

    Parameters
    ----------
    gram : DenseGram or FactoredGram
        The kernel matrix K.
    targets : array-like of shape (rows,)
        The sign or the number of each row.
    penalties : float or array-like of shape (rows,)
        C times each row's weight. They set the bounds `lower` and `upper`.
    epsilon : float, optional
        A regressor's errors within this cost nothing.
    seed : int, optional
        For a solver that uses randomness.
    """

    task = "SVM dual"

    gram: Gram
    targets: Floats
    penalties: Floats
    epsilon: float | None
    lower: Floats
    upper: Floats

    def __init__(
        self,
        gram: Gram,
        targets: ArrayLike,
        penalties: ArrayLike,
        *,
        epsilon: float | None = None,
        seed: int | None = None,
    ) -> None:
        targets = real_array("targets", targets, 1)
        penalties = real_array("penalties", np.broadcast_to(penalties, targets.shape), 1)
        if len(gram) != len(targets):
            raise ValueError(f"the kernel has {len(gram)} rows, the targets {len(targets)}")
        if not (penalties > 0).all():
            raise ValueError("penalties must be positive")
        two_sided = epsilon is not None
        super().__init__(
            seed,
            gram=gram,
            targets=targets,
            penalties=penalties,
            epsilon=epsilon,
            lower=np.where(two_sided | (targets < 0), -penalties, 0.0),
            upper=np.where(two_sided | (targets > 0), penalties, 0.0),
            shape=targets.shape,
        )

    @property
    def spread(self) -> float:
        """The width of the middle 90% of the targets or, if that is none, of them all."""
        ranked, tail = np.sort(self.targets), round(0.05 * (len(self.targets) - 1))
        return float(ranked[-1 - tail] - ranked[tail] or ranked[-1] - ranked[0] or 1.0)

    @property
    def start(self) -> Floats:
        """Coefficients that keep the constraints, for a solver to begin at."""
        return np.zeros(self.shape)

    def subset(self, rows: Indices) -> "SvmDual":
        """Keep some of the rows.

        Parameters
        ----------
        rows : ndarray of int
            The positions of the rows to keep.

        Returns
        -------
        SvmDual
            The problem of those rows.
        """
        targets, penalties = self.targets[rows], self.penalties[rows]
        return SvmDual(self.gram.subset(rows), targets, penalties, epsilon=self.epsilon)

    def objective(self, x: Floats, outputs: Floats) -> float:
        """Evaluate what is minimised.

        Parameters
        ----------
        x : ndarray of shape (rows,)
            The coefficients.
        outputs : ndarray of shape (rows,)
            `K @ x`.

        Returns
        -------
        float
            The value at `x`.
        """
        return float(x @ (outputs / 2 - self.targets) + (self.epsilon or 0.0) * np.abs(x).sum())

    def bias(self, outputs: Floats) -> float:
        """Find the bias of least primal loss.

        Parameters
        ----------
        outputs : ndarray of shape (rows,)
            `K @ x`.

        Returns
        -------
        float
            The bias or, where a range of them ties, its middle.
        """
        errors, epsilon = self.targets - outputs, float(self.epsilon or 0.0)
        return _best_bias(errors, errors.argsort(), self.lower, self.upper, epsilon)

    def gap(self, x: Floats, outputs: Floats) -> float:
        """Bound how far a point that keeps the constraints is from optimal.

        Parameters
        ----------
        x : ndarray of shape (rows,)
            The coefficients.
        outputs : ndarray of shape (rows,)
            `K @ x`.

        Returns
        -------
        float
            The duality gap over the objective's size.
        """
        errors, epsilon = self.targets - outputs - self.bias(outputs), float(self.epsilon or 0.0)
        size = dual = -self.objective(x, outputs)
        primal = float(x @ outputs / 2) + _hinge_loss(errors, self.lower, self.upper, epsilon)
        if self.epsilon is not None:  # or the loss on one wild target would hide all the rest
            size -= _hinge_loss(errors, self.lower, self.upper, epsilon + self.spread)
        if size <= 0:
            return 0.0 if primal <= 0 else np.inf
        return max(primal - dual, 0.0) / size


@jit
def _best_bias(
    errors: Floats, order: Indices, lower: Floats, upper: Floats, epsilon: float
) -> float:
    """The loss is piecewise linear in the bias, with kinks `epsilon` either side of each error."""
    size, descent = len(order), upper.sum()
    before = after = 0
    climbed = first = last = 0.0
    while after < size and climbed <= descent * (1 + 1e-12):
        if before < size and errors[order[before]] - epsilon <= errors[order[after]] + epsilon:
            kink, rise = errors[order[before]] - epsilon, upper[order[before]]
            before += 1
        else:
            kink, rise = errors[order[after]] + epsilon, -lower[order[after]]
            after += 1
        if rise > 0:
            if climbed <= descent * (1 - 1e-12):
                first = kink
            climbed, last = climbed + rise, kink
    return (first + last) / 2


@jit
def _hinge_loss(errors: Floats, lower: Floats, upper: Floats, epsilon: float) -> float:
    loss = 0.0
    for k in range(len(errors)):
        loss += upper[k] * max(errors[k] - epsilon, 0.0) - lower[k] * max(-errors[k] - epsilon, 0.0)
    return loss
