"""The support vector classifier."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from hybridsdk.arrays import Floats
from hybridsdk.estimators.calibration import calibrate
from hybridsdk.estimators.estimator import HybridSVM, TrainingData
from hybridsdk.estimators.fitting import Outcome
from hybridsdk.estimators.tasks import Classification, class_scores, decision_values
from hybridsdk.estimators.training import Trainer
from hybridsdk.scheduler.scheduler import Scheduler

MAX_CLASSES = 100


class HybridSVC(ClassifierMixin, HybridSVM):  # type: ignore[misc]
    """A support vector classifier whose kernel, training and tuning each run on a backend.

    Parameters
    ----------
    kernel
        `"zz"`, `"z"`, `"projected"`, `"linear"`, `"rbf"`, `"precomputed"`, a kernel object such as
        `QuantumKernel`, a Qiskit circuit, or a function of two sets of rows.
    method
        `"anneal"`, `"classical"` or `"hhl"`; or `Anneal(...)`, `Classical()` or `HHL(...)`.
    C
        The penalty on errors. One that is given is never tuned.
    tune
        True, or a `Tuning`, chooses scaling, C and trainable angles on folds of the training
        rows. False takes features, kernel and C (1 if unset) as given.
    scoring, cv
        Tuning's score and folds, as in scikit-learn. By default accuracy, balanced if the classes
        are skewed, on five shuffled folds.
    scheduler
        Where the work runs. By default, as configured, which is offline.
    random_state
        Fixes every offline result.
    class_weight
        A dict or `"balanced"`. If it is unset and the classes are skewed, tuning tries balancing.
    probability
        Calibrate `predict_proba` on folds of the training rows.
    landmarks
        The number of rows that a low-rank fit compares all rows with; None for the whole matrix.
    """

    def __init__(
        self,
        kernel: Any = "zz",
        method: Any = "anneal",
        C: float | None = None,
        tune: Any = True,
        scoring: Any = None,
        cv: Any = None,
        scheduler: Scheduler | None = None,
        random_state: Any = None,
        *,
        class_weight: Any = None,
        probability: bool = False,
        landmarks: int | str | None = "auto",
    ) -> None:
        self.kernel = kernel
        self.method = method
        self.C = C
        self.tune = tune
        self.scoring = scoring
        self.cv = cv
        self.scheduler = scheduler
        self.random_state = random_state
        self.class_weight = class_weight
        self.probability = probability
        self.landmarks = landmarks

    def decision_function(self, X: ArrayLike) -> Floats:
        """With two classes, one score a row, positive for `classes_[1]`; else one a class."""
        return decision_values(self._outputs(X), len(self.classes_))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        return self._labels(self._outputs(X))

    @available_if(lambda self: self.probability)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each of `classes_`. It needs `probability=True` at the fit."""
        return self.predict_with_proba(X)[1]

    def predict_with_proba(self, X: ArrayLike) -> tuple[NDArray[Any], Floats]:
        """What `predict` and `predict_proba` give, for the price of one."""
        check_is_fitted(self)
        if self.calibration_ is None:
            raise ValueError("the model was fitted without probability=True")
        outputs = self._outputs(X)
        logits = outputs @ self.calibration_[:-1] + self.calibration_[-1]
        return self._labels(outputs), softmax(logits, axis=1)

    def _labels(self, outputs: Floats) -> NDArray[Any]:
        labels: NDArray[Any] = self.classes_[class_scores(outputs, len(self.classes_)).argmax(1)]
        return labels

    def _task(self, y: Any, weights: Floats) -> Classification:
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) > MAX_CLASSES:
            raise ValueError(f"y has {len(classes)} classes, and the limit is {MAX_CLASSES}")
        present = np.bincount(codes, weights) > 0
        if present.sum() < 2:
            raise ValueError(
                f"y has one class only, {classes[present].tolist()[0]!r}; 2 are needed"
            )
        with np.errstate(divide="ignore"):
            factors = compute_class_weight(
                self.class_weight, classes=classes, y=y, sample_weight=weights
            )
        weights = weights * np.where(present, factors, 0.0)[codes]
        if (weights < 0).any() or len(np.unique(codes[weights > 0])) < 2:
            raise ValueError("class weights must not be negative, and must leave 2 classes")
        return Classification(classes, codes, weights)

    def _may_balance(self) -> bool:
        return self.class_weight is None

    def _adopt(self, outcome: Outcome, data: TrainingData, trainer: Trainer) -> None:
        assert isinstance(outcome.task, Classification)
        self.classes_ = outcome.task.classes
        self.calibration_ = None
        if self.probability:
            splits = data.splits(trainer.seed)
            self.calibration_ = calibrate(outcome, data.weights[data.kept], splits, trainer)
        super()._adopt(outcome, data, trainer)
