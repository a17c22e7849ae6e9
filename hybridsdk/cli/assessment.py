"""How `train` judges each kind of model: on which rows, by which scores, and beside what."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

from hybridsdk.arrays import Floats, Indices
from hybridsdk.cli import scores
from hybridsdk.cli.data import Prepared
from hybridsdk.comparison.baseline import BASELINE_ROWS
from hybridsdk.comparison.diagnostics import sample
from hybridsdk.datasets import Dataset
from hybridsdk.errors import OutOfRangeWarning
from hybridsdk.estimators.features import QuantumFeatures
from hybridsdk.estimators.gaussian_process import INTERVAL_95, HybridGPR
from hybridsdk.estimators.one_class import HybridOneClassSVM
from hybridsdk.estimators.validation import Classified, Regressed

Scores = dict[str, Any]

_FORMS = {
    "C": "C = {:.3g}",
    "nu": "nu = {:.3g}",
    "support_vectors": "{:,} support vectors",
    "noise_std": "The noise has a standard deviation of {} in the target",
    "shot_noise_std": "and {} from shots",
    "features_out": "{:,} new features",
    "landmarks": "from {:,} landmarks",
}


class Assessment:
    """The assessment of a support vector classifier or regressor."""

    def __init__(self, model: Any, dataset: Dataset, metric: str | None) -> None:
        self.model, self.dataset, self.metric = model, dataset, metric

    @staticmethod
    def of(model: Any, dataset: Dataset, metric: str | None) -> "Assessment":
        """The assessment that suits the model."""
        return _KINDS.get(type(model), Assessment)(model, dataset, metric)

    @property
    def task(self) -> str:
        return "regression" if self.dataset.regression else "classification"

    def narrowed(self, rows: Prepared) -> Prepared:
        """The split, without any training rows that the model must not learn from."""
        return rows

    def labels(self, rows: Prepared) -> Any:
        """What the model is fitted to."""
        return rows.y_train if self.dataset.target else None

    def predicted(self, rows: Prepared) -> Floats:
        """All the rows that `held_out` asks the model about."""
        return rows.X_test

    def held_out(self, rows: Prepared) -> Scores:
        """The scores by name. The model is asked once, since each answer may be paid for."""
        # The score takes in any wild rows, and the warning would number the columns after encoding.
        with warnings.catch_warnings(action="ignore", category=OutOfRangeWarning):
            return self._scores(rows)

    def baselines(self, rows: Prepared, seed: int) -> tuple[Scores, list[str]]:
        """A classical model's scores, and notes on them."""
        classifier = not self.dataset.regression
        return scores.baseline_scores(rows, classifier, self.model.scaling_, self.metric, seed)

    def _scores(self, rows: Prepared) -> Scores:
        return self._supervised(self.model, rows.X_test, rows.y_test)

    def _supervised(self, model: Any, X: Floats, y: Any) -> Scores:
        if self.dataset.regression:
            return scores.scores_of(Regressed(model.predict(X)), y, self.metric)
        answers = Classified(model.decision_function(X), model.classes_)
        return scores.scores_of(answers, y, self.metric)


class _Process(Assessment):
    def _scores(self, rows: Prepared) -> Scores:
        mean, std = self.model.predict(rows.X_test, return_std=True)
        covered = np.abs(rows.y_test - mean) <= INTERVAL_95 * std
        usual = scores.scores_of(Regressed(mean), rows.y_test, self.metric)
        return usual | {"coverage": float(covered.mean())}


class _Detector(Assessment):
    """The data set's labels are 1 for normal rows, and -1 for any known outliers."""

    task = "outlier detection"

    def narrowed(self, rows: Prepared) -> Prepared:
        normal = rows.y_train == 1
        sides = {name: one for name, one in vars(rows).items() if name.endswith("_train")}
        return replace(rows, **{k: v[normal] for k, v in sides.items() if v is not None})

    def labels(self, rows: Prepared) -> None:
        return None

    def baselines(self, rows: Prepared, seed: int) -> tuple[Scores, list[str]]:
        some = np.random.default_rng(seed).permutation(rows.X_train)[:BASELINE_ROWS]
        scaler = StandardScaler().fit(some)
        machine = OneClassSVM(nu=self.model.nu).fit(scaler.transform(some))
        found = _detection(machine.decision_function(scaler.transform(rows.X_test)), rows.y_test)
        notes = scores.sampling_notes(len(rows.X_train))
        return {f"baseline_{name}": value for name, value in found.items()}, notes

    def _scores(self, rows: Prepared) -> Scores:
        return _detection(self.model.decision_function(rows.X_test), rows.y_test)


class _Transformer(Assessment):
    """With a target, the features are judged by a ridge regression on them."""

    task = "features"

    def predicted(self, rows: Prepared) -> Floats:
        if self.dataset.target and len(rows.X_test):
            return np.vstack([rows.X_train[self._ridge_rows(rows)], rows.X_test])
        return rows.X_test

    def baselines(self, rows: Prepared, seed: int) -> tuple[Scores, list[str]]:
        return super().baselines(rows, seed) if self.dataset.target else ({}, [])

    def _scores(self, rows: Prepared) -> Scores:
        model = self.model
        training, test = np.split(model.transform(self.predicted(rows)), [-len(rows.X_test)])
        whole = model.kernel_.diag(model.scaling_(rows.X_test)).sum()
        captured = {"captured": float(np.vdot(test, test) / (whole or 1.0))}
        if not self.dataset.target:
            return captured
        linear = Ridge() if self.dataset.regression else RidgeClassifier()
        linear.fit(training, rows.y_train[self._ridge_rows(rows)])
        return self._supervised(linear, test, rows.y_test) | captured

    def _ridge_rows(self, rows: Prepared) -> Indices:
        """As many training rows as the baseline takes."""
        return sample(self.model, rows.y_train, BASELINE_ROWS)


def figures(model: Any) -> Scores:
    """The fitted values to report, by name."""
    if isinstance(model, QuantumFeatures):
        return {"features_out": len(model.dual_coef_), "landmarks": len(model.support_)}
    if isinstance(model, HybridGPR):
        noises = model.target_scale_ * np.sqrt([model.noise_, model.shot_noise_])
        return dict(zip(["noise_std", "shot_noise_std"], noises.tolist(), strict=True))
    penalty = {"nu": model.nu} if isinstance(model, HybridOneClassSVM) else {"C": model.C_}
    return penalty | {"support_vectors": len(model.support_), "converged": model.converged_}


def in_words(model: Any) -> str:
    """The model's `figures` in a line."""
    known = figures(model)
    known |= {name: scores.in_figures(one) for name, one in known.items() if name.endswith("_std")}
    return ", ".join(form.format(known[name]) for name, form in _FORMS.items() if name in known)


def _detection(decisions: Floats, y: Any) -> Scores:
    found = {"false_alarms": float(np.mean(decisions[y == 1] < 0))} if (y == 1).any() else {}
    if len(np.unique(y)) == 2:
        found["detected"] = float(np.mean(decisions[y == -1] < 0))
        found["auc"] = float(roc_auc_score(y, decisions))
    return found


_KINDS: dict[type, type[Assessment]] = {
    HybridGPR: _Process,
    HybridOneClassSVM: _Detector,
    QuantumFeatures: _Transformer,
}
