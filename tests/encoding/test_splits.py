import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from hybridsdk.encoding.repeats import row_clusters
from hybridsdk.encoding.splits import Forward, hold_out, make_splits, settle_cv


def shared(X, split):
    return {*map(tuple, X[split[0]])} & {*map(tuple, X[split[1]])}


@pytest.mark.parametrize("seed", range(8))
def test_copies_and_groups_stay_whole_and_every_row_is_scored_once(seed):
    rng = np.random.default_rng(seed)
    originals = rng.normal(size=(120, 1 + seed))
    picks = rng.permutation(np.repeat(np.arange(120), rng.integers(1, 2 + seed, 120)))
    X, y = originals[picks], picks % 3
    groups = picks // 2 if seed % 2 else None
    splits = make_splits(X, y, stratify=seed < 6, groups=groups, seed=seed)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(X)))
    held = hold_out(y, row_clusters(X, groups), None, 0.25, seed)
    for train, test in [*splits, held]:
        assert not shared(X, (train, test))
        assert set(y[test]) == {0, 1, 2}
        assert groups is None or not set(groups[train]) & set(groups[test])


def test_a_copy_under_another_group_joins_the_two():
    X = np.tile(np.random.default_rng(0).normal(size=(60, 2)), (2, 1))
    splits = make_splits(X, None, stratify=False, groups=np.arange(120))
    assert not any(shared(X, split) for split in splits)


def test_a_row_that_all_groups_share_leaves_them_apart():
    X = np.random.default_rng(0).normal(size=(100, 2))
    X[::10] = 0
    assert len(make_splits(X, None, stratify=False, groups=np.arange(100) // 10)) == 5


@pytest.mark.parametrize(("rows", "features", "values"), [(800, 3, 2), (400, 4, 3), (300, 5, 4)])
def test_repeats_that_few_values_explain_are_the_population(rows, features, values):
    X = np.random.default_rng(0).integers(values, size=(rows, features))
    assert row_clusters(1.0 * X) is None
    assert row_clusters(np.eye(values)[X].reshape(rows, -1)) is None


@pytest.mark.parametrize(("features", "values"), [(10, 5), (12, 2), (4, 7), (4, 4)])
def test_copies_of_answers_to_a_survey_are_still_copies(features, values):
    X = 1.0 * np.random.default_rng(0).integers(values, size=(150, features))
    assert row_clusters(np.tile(X, (3, 1))) is not None
    assert row_clusters(np.tile(X, (8, 1))) is not None


@pytest.mark.parametrize("seed", range(3))
def test_forward_folds_score_only_later_rows(seed):
    rng = np.random.default_rng(seed)
    X, times = rng.normal(size=(200, 2)), rng.integers(40, size=200)
    X[:20] = X[20:40]
    splits = make_splits(X, None, stratify=False, cv=Forward(times=times))
    assert len(splits) == 5
    for train, test in splits:
        assert times[train].max() < times[test].min()
        assert not shared(X, (train, test))


def test_a_frame_in_the_order_of_its_dates_is_tuned_forwards():
    frame = pd.DataFrame({"x": range(30)}, pd.date_range("2024-01-01", periods=30))
    assert settle_cv(3, frame[::-1]).times.tolist() == list(range(29, -1, -1))
    assert settle_cv(None, frame.sample(frac=1, random_state=0)) is None
    assert settle_cv("shuffled", frame) == "shuffled"


def test_the_users_own_folds_are_followed():
    X = np.ones((9, 1))
    splits = make_splits(X, None, stratify=False, cv=KFold(3))
    assert [test.tolist() for _, test in splits] == [[0, 1, 2], [3, 4, 5], [6, 7, 8]]
    with pytest.raises(ValueError, match="'forward' or 'shuffled'"):
        make_splits(X, None, stratify=False, cv="backward")
