"""Probabilities from a classifier's outputs: Platt's scaling, extended to several classes."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from hybridsdk.arrays import Floats, Indices
from hybridsdk.encoding.splits import Split, restrict
from hybridsdk.estimators.fitting import Outcome
from hybridsdk.estimators.learner import SvmLearner, shares_restored
from hybridsdk.estimators.tasks import Classification


def usable_splits(codes: Indices, splits: list[Split]) -> list[Split]:
    """Those that train on several classes. Any other gives one answer, whatever it is asked."""
    splits = [split for split in splits if np.ptp(codes[split[0]])]
    if len({code for _, test in splits for code in np.unique(codes[test]).tolist()}) < 2:
        raise ValueError("there are too few rows or groups to calibrate probabilities on")
    return splits


def calibrate(
    outcome: Outcome, weights: Floats, splits: list[Split], learner: SvmLearner
) -> Floats:
    """Logits as a linear map of the outputs: a row an output, then the offsets; a column a class.

    It is fitted to held-out outputs on the kernel matrix already paid for, so it costs no QPU
    time. `weights` leave out those of the classes, which would skew the probabilities.
    """
    task = learner.task
    assert isinstance(task, Classification)
    if outcome.sample is not None and outcome.held_out is None:
        sample = outcome.sample
        weights, splits = weights[sample.rows] * sample.factors, restrict(splits, sample.rows)
        return calibrate(replace(outcome, sample=None), weights, splits, sample.learner(learner))
    if outcome.held_out is None:
        splits = usable_splits(task.codes, splits)
        weighted, trainer = task.balanced(outcome.chosen.balance), learner.trainer.surrogate()
        outputs = np.vstack(
            trainer.held_out(weighted, outcome.basis.gram, outcome.chosen.C, splits)
        )
        rows = np.concatenate([test for _, test in splits])
    else:
        rows, outputs = outcome.held_out()
    weights = weights[rows] * shares_restored(task.codes, rows)
    spread = outputs.std() or 1.0
    model = LogisticRegression(max_iter=1000)
    # Heavy weights make its penalty light, which scikit-learn 1.9 and 1.10 set by different names.
    model.fit(outputs / spread, task.codes[rows], 10 * weights / weights.mean())

    fitted = np.vstack([model.coef_.T / spread, model.intercept_])
    logits = np.zeros((len(fitted), len(task.classes)))
    logits[-1] = -700.0  # for a class that had no weight: a probability of zero, but finite
    logits[:, model.classes_] = fitted if len(model.classes_) > 2 else fitted * [0, 1]
    return logits
