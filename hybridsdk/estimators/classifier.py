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
from hybridsdk.estimators.base import TrainingData
from hybridsdk.estimators.calibration import calibrate, usable_splits
from hybridsdk.estimators.estimator import HybridSVM
from hybridsdk.estimators.fitting import Outcome
from hybridsdk.estimators.learner import SvmLearner
from hybridsdk.estimators.tasks import Classification, class_scores, decision_values
from hybridsdk.kernels.base import Kernel
from hybridsdk.scheduler.scheduler import Scheduler

MAX_CLASSES = 100


class HybridSVC(ClassifierMixin, HybridSVM):  # type: ignore[misc]
    """A support vector classifier whose kernel, training and tuning each run on a backend.

    Several classes are trained one against one, as in scikit-learn's `SVC`.

    Parameters
    ----------
    kernel : str, kernel, feature map, QuantumCircuit or callable, default="auto"
        With "auto", tuning chooses among entangling feature maps; without tuning it is "zz".
        Otherwise give a feature map's name, "projected", "linear", "rbf", "precomputed", a kernel
        such as `QuantumKernel`, a Qiskit circuit, or a function of two sets of rows.
    method : {"anneal", "classical", "hhl", "least-squares"} or method, default="anneal"
        How the model is trained. `Anneal(...)` and `HHL(...)` take options.
    C : float, optional
        The penalty on errors. One that you give is never tuned. Without tuning it defaults to 1.
    tune : bool or Tuning, default=True
        Whether to choose the encoding, C and any trainable angles on folds of the training rows.
        False takes the features, the kernel and C as given.
    scoring : str or callable, optional
        What tuning maximises, as in scikit-learn, except for scores that need probabilities. The
        default is accuracy. If some class has under half of an equal share of the rows, it is the
        mean of accuracy and balanced accuracy, in which each class is balanced against the rest.
    cv : int, str, splitter or iterable of splits, optional
        Tuning's folds. The default is five shuffled ones that keep equal rows together. "forward"
        is for rows in time order, and is the default for a DataFrame in the order of an index of
        dates; "shuffled" overrules that. Anything else is followed as in scikit-learn.
    scheduler : Scheduler, optional
        Where the work runs. The default is as configured, which is offline unless you change it.
    random_state : int or RandomState, optional
        Fixes every offline result.
    class_weight : dict or "balanced", optional
        As in `SVC`. If it is unset and the classes are skewed, tuning chooses how far to weight
        them towards equal totals.
    probability : bool, default=False
        Whether to calibrate `predict_proba` on folds of the training rows.
    landmarks : int, "auto" or None, default="auto"
        How many rows a low-rank fit compares all rows with. None uses the whole matrix. "auto"
        takes 1,000 past 4,000 rows, and a few dozen where each pair of rows is paid for.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, in order.
    support_, support_vectors_ : ndarray
        The indices and the features of the rows that predictions compare with, in training order.
        In a low-rank fit they are the landmarks.
    dual_coef_, intercept_ : ndarray
        A row and a value for each pair of classes (0, 1), (0, 2) and so on. A positive output
        means the later class.
    scaling_, kernel_, C_
        What tuning chose. `kernel_(scaling_(X))` is the kernel matrix.
    best_trial_, history_ : Trial, list of Trial
        The chosen setting, and every one that was tried.
    scoring_ : str
        The name of the score of those trials.
    ranges_ : Ranges or None
        The training range of each feature. Predicting rows far outside it gives a warning.
    converged_, duality_gap_, rounds_
        How training ended, and the annealer's rounds for each pair of classes.
    rank_, negative_eigenvalue_
        The rank of a low-rank or repaired fit, and the lowest eigenvalue that a repair removed.
    usage_ : Usage
        The backends, executions, QPU time and cost of each stage.
    designs_ : list of dict
        The rows of `frontier` that the planner chose among. It is empty unless shots had a price.

    Examples
    --------
    >>> from hybridsdk import HybridSVC, datasets
    >>> X, y = datasets.iris()
    >>> model = HybridSVC(random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        kernel: Any = "auto",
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
        """Score each row for the classes.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            New rows, or their kernel with the training rows if the kernel is precomputed.

        Returns
        -------
        ndarray of shape (rows,) or (rows, classes)
            With two classes, one score a row, which is positive for `classes_[1]`. Otherwise each
            class's votes, plus a fraction that settles ties.
        """
        return self._outputs(X, lambda outputs: decision_values(outputs, len(self.classes_)))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Predict the class of each row.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            As for `decision_function`.

        Returns
        -------
        ndarray of shape (rows,)
            One of `classes_` for each row.
        """
        return self._outputs(X, self._labels)

    @available_if(lambda self: self.probability)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> Floats:
        """Predict the probability of each class. It needs `probability=True` at the fit.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            As for `decision_function`.

        Returns
        -------
        ndarray of shape (rows, classes)
            The probabilities, in the order of `classes_`.
        """
        return self.predict_with_proba(X)[1]

    def predict_with_proba(self, X: ArrayLike) -> tuple[NDArray[Any], Floats]:
        """Give what `predict` and `predict_proba` do, from one evaluation of the kernel.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            As for `decision_function`.

        Returns
        -------
        labels : ndarray of shape (rows,)
            The predicted classes.
        probabilities : ndarray of shape (rows, classes)
            The probability of each class.
        """
        check_is_fitted(self)
        if (calibration := self.calibration_) is None:
            raise ValueError("the model was fitted without probability=True")

        def votes_and_logits(outputs: Floats) -> Floats:
            logits = outputs @ calibration[:-1] + calibration[-1]
            return np.stack([class_scores(outputs, len(self.classes_)), logits], axis=1)

        both = self._outputs(X, votes_and_logits)
        return self.classes_[both[:, 0].argmax(axis=1)], softmax(both[:, 1], axis=1)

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

    def _learner(
        self, data: TrainingData, kernel: Kernel, trainer: Scheduler, seed: int
    ) -> SvmLearner:
        learner = super()._learner(data, kernel, trainer, seed)
        if self.probability:  # A refusal must come before anything is spent.
            usable_splits(learner.strata, data.splits(seed))
        return learner

    def _adopt(self, outcome: Outcome, data: TrainingData) -> Floats:
        learner = outcome.learner
        assert isinstance(learner, SvmLearner)
        assert isinstance(learner.task, Classification)
        self.classes_ = learner.task.classes
        self.calibration_ = None
        if self.probability:
            splits = data.splits(learner.trainer.seed)
            self.calibration_ = calibrate(outcome, data.weights[data.kept], splits, learner)
        return super()._adopt(outcome, data)
