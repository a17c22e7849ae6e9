"""scikit-learn's libsvm as a solver of the SVM dual."""

import numpy as np
from pydantic import Field, PositiveFloat

from hybridsdk.plugin import (
    BackendOptions,
    ClassicalSolver,
    Problem,
    Solution,
    SolverCapabilities,
    SvmDual,
)


class LibsvmSolver(ClassicalSolver):
    """Sequential minimal optimisation on the whole kernel matrix."""

    class Options(BackendOptions):
        tolerance: PositiveFloat = Field(1e-3, description="largest violation of optimality")

    options: Options
    capabilities = SolverCapabilities(problems=(SvmDual,), max_dense_rows=2000)

    def solve(self, problem: Problem) -> Solution:
        import sklearn
        from sklearn.svm import SVC, SVR

        assert isinstance(problem, SvmDual)
        # libsvm's own cap, which scikit-learn lifts; an ill-scaled problem would never end.
        steps = max(10_000_000, 100 * len(problem.targets))
        common = {"kernel": "precomputed", "tol": self.options.tolerance, "max_iter": steps}
        targets, unit = problem.targets, 1.0
        if problem.epsilon is None:
            model = SVC(random_state=0, **common)
        else:
            # The tolerance is absolute, so the targets are brought to the size of class labels.
            targets, unit = targets - np.median(targets), problem.spread / 2
            model = SVR(epsilon=problem.epsilon / unit, **common)
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            model.fit(problem.gram.dense(), targets / unit, sample_weight=problem.penalties / unit)
        x = np.zeros(problem.shape)
        x[model.support_] = model.dual_coef_[0] * unit
        return Solution(x, converged=model.fit_status_ == 0)
