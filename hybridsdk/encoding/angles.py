"""Trains a quantum kernel's angles on a classical solver: by gradient, or by the paper's COBYLA."""

import functools
from collections.abc import Callable

import numpy as np

from hybridsdk.arrays import Floats
from hybridsdk.encoding.likelihood import START, alignment, likelihood, standard_targets
from hybridsdk.encoding.settings import Tuning
from hybridsdk.jobs.classical import Minimization
from hybridsdk.jobs.feature_maps import CircuitMap, CovariantMap, ReuploadingMap, encoding
from hybridsdk.kernels.base import Kernel
from hybridsdk.kernels.quantum import QuantumKernel
from hybridsdk.scheduler.scheduler import Scheduler

_GRADIENT_EVALUATIONS = 50
_COBYLA_EVALUATIONS_AN_ANGLE, _FEWEST_COBYLA_EVALUATIONS = 5, 10
_PRIOR = 1.0
_MARGIN = 1e-6  # At the very end of a domain, the slope can be infinite.
_NUDGE = 0.1  # Zero angles are often a point of symmetry, where the gradient vanishes.

Evaluation = tuple[float, Floats]
"""A value, and its gradient."""


def objective_of(tuning: Tuning, offline: bool) -> str:
    """What `objective="auto"` comes to. A gradient by likelihood needs the simulator."""
    if tuning.objective == "auto":
        return "likelihood" if offline and tuning.start == "zeros" else "score"
    if tuning.objective == "likelihood" and not offline:
        raise ValueError("objective='likelihood' needs tuning to run on the simulator")
    return tuning.objective


def angle_count(kernel: object, features: int, tuning: Tuning) -> int:
    """How many angles tuning is to train."""
    if not isinstance(kernel, QuantumKernel) or tuning.max_iter == 0:
        return 0
    asked = tuning.max_iter or tuning.start != "zeros" or tuning.objective != "auto"
    return kernel.resolved_map().angle_count(features) if asked or has_own_angles(kernel) else 0


def has_own_angles(kernel: QuantumKernel) -> bool:
    """Whether its map was made to be trained. Any other map gets a layer of angles in front."""
    feature_map = kernel.resolved_map()
    if isinstance(feature_map, CircuitMap):
        return bool(feature_map.trainable)
    return isinstance(feature_map, ReuploadingMap | CovariantMap)


def within_domain(kernel: Kernel, angles: Floats) -> Floats:
    """The nearest angles at which a circuit such as `arcsin(theta * x)` has a value and a slope."""
    feature_map = kernel.resolved_map() if isinstance(kernel, QuantumKernel) else None
    if not (isinstance(feature_map, CircuitMap) and feature_map.trainable):
        return angles
    features = feature_map.features
    least, most = encoding(feature_map, features, angles=True).domain.bounds[:, features:]
    return np.clip(angles, least + _MARGIN, most - _MARGIN)


def evaluation_limit(tuning: Tuning, angles: int, by_gradient: bool) -> int:
    """The most evaluations that one optimisation takes."""
    if tuning.max_iter is not None:
        return tuning.max_iter
    if by_gradient:
        return _GRADIENT_EVALUATIONS
    return max(_COBYLA_EVALUATIONS_AN_ANGLE * angles, _FEWEST_COBYLA_EVALUATIONS)


def nudged(angles: Floats, seed: int) -> Floats:
    """A start for a gradient method, near `angles`."""
    return angles + np.random.default_rng(seed).normal(0, _NUDGE, len(angles))


def most_likely_angles(
    kernel: QuantumKernel, X: Floats, targets: Floats, start: Floats, limit: int, solver: Scheduler
) -> Floats:
    """The angles under which a Gaussian process finds the targets most likely."""
    targets = standard_targets(targets)

    def evaluate(point: Floats) -> Evaluation:
        # The amplitude and the noise follow the angles. Far from 1 they mean nothing new.
        angles, logs = within_domain(kernel, point[:-2]), point[-2:].clip(-7, 7)
        turned = kernel.having(angles=angles)
        value, by_entries, by_logs = likelihood(turned(X), targets, logs)
        gradient = np.append(turned.gradient(X, by_entries), by_logs)
        gradient = np.where(np.append(angles, logs) == point, gradient, 0)
        moved = point[:-2] - start
        value -= _PRIOR * float(moved @ moved) / 2
        gradient[:-2] -= _PRIOR * moved
        return value / len(X), gradient / len(X)

    return within_domain(kernel, _maximise(evaluate, np.append(start, START), limit, solver)[:-2])


def alignment_steps(
    kernel: QuantumKernel, X: Floats, targets: Floats, start: Floats, limit: int, solver: Scheduler
) -> list[tuple[Floats, float]]:
    """Each set of angles that a climb of the alignment visits, with its alignment."""
    steps = []

    def evaluate(point: Floats) -> Evaluation:
        angles = within_domain(kernel, point)
        turned = kernel.having(angles=angles)
        value, by_entries = alignment(turned(X), targets)
        steps.append((angles, value))
        return value, np.where(angles == point, turned.gradient(X, by_entries), 0)

    _maximise(evaluate, start, limit, solver)
    return steps


def climb_without_gradient(
    merit: Callable[[Floats], float], start: Floats, tuning: Tuning, solver: Scheduler
) -> None:
    """The paper's loop. An infinite `merit` ends it."""
    step = 1.0 if tuning.start == "random" else 0.5
    limit = evaluation_limit(tuning, len(start), by_gradient=False)
    solver.run(Minimization(lambda x: -merit(x), start, step=step, max_evaluations=limit))


def _maximise(
    evaluate: Callable[[Floats], Evaluation], start: Floats, limit: int, solver: Scheduler
) -> Floats:
    @functools.lru_cache(maxsize=1)  # The solver asks for the value and the gradient in turn.
    def at(point: tuple[float, ...]) -> Evaluation:
        return evaluate(np.array(point))

    problem = Minimization(
        lambda x: -at(tuple(x))[0],
        start,
        gradient=lambda x: -at(tuple(x))[1],
        max_evaluations=limit,
    )
    return solver.run(problem).x
