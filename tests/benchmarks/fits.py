"""Default fits on public tables, beside a grid search over an RBF SVM."""

import time
from statistics import geometric_mean

from sklearn.datasets import make_blobs

from tests.benchmarks.harness import Row
from tests.benchmarks.public_tables import REGRESSIONS, default_model, split, tables, tuned_rbf

_PEER = "`GridSearchCV`, 36 settings, 5 folds"
_QUICK = "glass", "ionosphere", "seeds"


def rows(quick=False):
    chosen = [table for table in tables() if not quick or table[0] in _QUICK]
    timings = []
    for name, X, y in chosen:
        timings.append(side_by_side(name, X, y))
        yield timings[-1]
    ours = geometric_mean(row.ours for row in timings)
    theirs = geometric_mean(row.theirs for row in timings)
    yield Row(f"Default fit, geometric mean of {len(timings)} tables", _PEER, ours, theirs, 1)
    if not quick:
        X, y = make_blobs(2000, 8, centers=100, cluster_std=3.0, random_state=0)
        yield side_by_side("100 classes", X, y)


def side_by_side(name, X, y):
    regression = name in REGRESSIONS
    X_train, X_test, y_train, y_test = split(X, y, regression, seed=0)
    # Compiled code is loaded when it is first used, and that depends on the shape of the problem.
    default_model(regression, 0).fit(X_train[:40], y_train[:40])
    seconds, scores = [], []
    for model in default_model(regression, 0), tuned_rbf(X.shape[1], regression, 0):
        start = time.perf_counter()
        model.fit(X_train, y_train)
        seconds.append(time.perf_counter() - start)
        scores.append(model.score(X_test, y_test))
    work = f"Default fit, {name}, {len(X_train)} rows by {X.shape[1]}"
    return Row(work, _PEER, *seconds, 1 / 3, "score {:.3f} to {:.3f}".format(*scores))
