"""The SVM dual by Mehrotra's interior-point method.

It takes some twenty steps whatever the size. With a kernel factored to rank r, a step costs N r^2
(Fine and Scheinberg, 2001), so the whole solve is linear in the rows.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from hybridsdk.plugin import FactoredGram, Floats, Solution, SvmDual, spans

_MAX_STEPS = 100
_GAP = 1e-8
_ROWS_A_PRODUCT = 4096


def solve_dual(problem: SvmDual) -> Solution:
    # x = sum(signs * alpha) over the first axis: one alpha a row, or two in a regressor.
    signs = np.sign(problem.targets)[None] if problem.epsilon is None else np.array([[1.0], [-1.0]])
    linear = (problem.epsilon or 0.0) - signs * problem.targets
    # Each array pairs the lower bound with the upper: distances to them, and their multipliers.
    slack = np.broadcast_to(problem.penalties / 2, (2, *linear.shape)).copy()
    outputs = problem.gram.times((signs * slack[0]).sum(0))
    prices = np.full_like(slack, 1 + np.abs(signs * outputs + linear).mean())
    bias, converged = 0.0, False

    for _ in range(_MAX_STEPS):
        x = (signs * slack[0]).sum(0)
        outputs = problem.gram.times(x)
        gradient, gap = signs * (outputs + bias) + linear, float((slack * prices).sum())
        size = max(abs(problem.objective(x, outputs)), 1e-9 * problem.penalties.sum())
        if converged := gap <= _GAP * size:
            break
        try:
            newton = _Newton(problem, signs, slack, prices, gradient)
        except linalg.LinAlgError:  # rounding has caught up with the barrier
            converged = gap <= 1e-4 * size
            break
        slack_step, price_step, _, length = newton.step(0.0)
        reached = ((slack + length * slack_step) * (prices + length * price_step)).sum()
        centre = (reached / gap) ** 3 * gap / slack.size - slack_step * price_step
        slack_step, price_step, bias_step, length = newton.step(centre)
        length *= 0.995
        slack, prices = slack + length * slack_step, prices + length * price_step
        bias += length * bias_step

    # The method only approaches a bound; a multiplier far nearer than its price is on it.
    near = slack < 1e-4 * np.minimum(prices * slack[0].max(), slack[0].max())
    alpha = np.where(near[0], 0.0, np.where(near[1], problem.penalties, slack[0]))
    return Solution((signs * alpha).sum(0), converged)


class _Newton:
    """The Newton system at one point, factorised once for the predictor and the corrector."""

    def __init__(
        self, problem: SvmDual, signs: Floats, slack: Floats, prices: Floats, gradient: Floats
    ) -> None:
        self._signs, self._slack, self._prices, self._gradient = signs, slack, prices, gradient
        self._ease = 1 / (prices / slack).sum(0)
        self._row_ease = self._ease.sum(0)
        self._solve = _shifted_solver(problem, self._row_ease)
        self._along_bias = self._solve(np.ones_like(self._row_ease))

    def step(self, centre: Floats | float) -> tuple[Floats, Floats, float, float]:
        """Steps in slack, prices and bias towards `slack * prices = centre`, and a safe length."""
        signs, slack, prices = self._signs, self._slack, self._prices
        pulls = centre / slack
        free = (pulls[0] - pulls[1] - self._gradient) * self._ease  # the step if K were zero
        free_x = (signs * free).sum(0)
        x_step = self._solve(free_x / self._row_ease)
        bias_step = (x_step.sum() + (signs * slack[0]).sum()) / self._along_bias.sum()
        x_step -= bias_step * self._along_bias
        alpha_step = free + signs * self._ease * (x_step - free_x) / self._row_ease
        slack_step = np.array([alpha_step, -alpha_step])
        price_step = pulls - prices - prices / slack * slack_step
        steepest = max((-slack_step / slack).max(), (-price_step / prices).max(), 1.0)
        return slack_step, price_step, float(bias_step), float(1 / steepest)


def _shifted_solver(problem: SvmDual, ease: Floats) -> Callable[[Floats], Floats]:
    """Solves `(K + diag(1 / ease)) @ x = b`."""
    if not isinstance(problem.gram, FactoredGram):
        whole = linalg.cho_factor(problem.gram.dense() + np.diag(1 / ease), check_finite=False)
        return lambda b: linalg.cho_solve(whole, b, check_finite=False)

    factor = problem.gram.factor
    inner = np.eye(factor.shape[1])
    for rows in spans(len(factor), _ROWS_A_PRODUCT):
        scaled = factor[rows] * np.sqrt(ease[rows, None])
        inner += scaled.T @ scaled
    small = linalg.cho_factor(inner, check_finite=False)
    return lambda b: ease * (b - factor @ linalg.cho_solve(small, (ease * b) @ factor))
