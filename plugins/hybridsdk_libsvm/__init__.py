"""scikit-learn's libsvm as a solver of the SVM dual."""

import numpy as np
from pydantic import Field, PositiveFloat

from hybridsdk.plugin import (
    SOLVED_GAP,
    BackendOptions,
    ClassicalSolver,
    Floats,
    Problem,
    Solution,
    SolverCapabilities,
    SvmDual,
    solve_dual,
)

# libsvm cannot be interrupted, so it gets about half a second: this many steps times rows.
_WORK = 10**8
_MOST_STEPS = 200_000
_LEAST_STEPS_A_ROW = 10


class LibsvmSolver(ClassicalSolver):
    """Sequential minimal optimisation on the whole kernel matrix.

    It is the quickest at a moderate C. Where it stalls, or its single precision leaves too wide a
    duality gap, the problem is solved by the Newton method that the `scipy` solver uses.
    """

    class Options(BackendOptions):
        tolerance: PositiveFloat = Field(1e-3, description="largest violation of optimality")

    options: Options
    capabilities = SolverCapabilities(problems=(SvmDual,), max_dense_rows=2000)

    def solve(self, problem: Problem) -> Solution:
        assert isinstance(problem, SvmDual)
        # At a large C, each small violation weighs heavily in the gap.
        for tolerance in (self.options.tolerance, self.options.tolerance / 1000):
            x, ended = _libsvm(problem, tolerance)
            if problem.gap(x, problem.gram.times(x)) <= SOLVED_GAP:
                return Solution(x)
            if not ended:
                break
        return solve_dual(problem, start=x)


def _libsvm(problem: SvmDual, tolerance: float) -> tuple[Floats, bool]:
    """libsvm's coefficients, and whether it reached the tolerance within its steps."""
    import sklearn
    from sklearn.svm import SVC, SVR

    rows = len(problem.targets)
    steps = max(min(_WORK // rows, _MOST_STEPS), _LEAST_STEPS_A_ROW * rows)
    common = {"kernel": "precomputed", "tol": tolerance, "max_iter": steps}
    targets, unit = problem.targets, 1.0
    if problem.epsilon is None:
        model = SVC(random_state=0, **common)
    else:
        # The tolerance is absolute, so the targets are brought to the size of class labels.
        targets, unit = targets - np.median(targets), problem.spread / 2
        model = SVR(epsilon=problem.epsilon / unit, **common)
    # Running out of steps is no cause for a warning here, and filtering one is not thread-safe.
    model._warn_from_fit_status = lambda: None
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        model.fit(problem.gram.dense(), targets / unit, sample_weight=problem.penalties / unit)
    x = np.zeros(problem.shape)
    x[model.support_] = model.dual_coef_[0] * unit
    return x, model.fit_status_ == 0
