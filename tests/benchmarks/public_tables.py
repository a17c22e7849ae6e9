"""The public tables that default fits are judged on, and the classical model to match."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from hybridsdk import HybridSVC, HybridSVR

REGRESSIONS = "abalone", "concrete", "wine-red", "wine-white"
_MOST_TRAINING_ROWS, _MOST_TEST_ROWS = 800, 2000


def data_folder():
    if "HYBRIDSDK_TEST_DATA" not in os.environ:
        raise SystemExit("Set HYBRIDSDK_TEST_DATA to the folder of public data.")
    return Path(os.environ["HYBRIDSDK_TEST_DATA"])


def tables():
    """The name, rows and labels of each table, with repeated rows removed."""
    frames = {
        "breast cancer": load_breast_cancer(as_frame=True).frame,
        "digits": load_digits(as_frame=True).frame,
    }
    for path in (data_folder() / "tables").iterdir():
        frame = pd.read_csv(path, header=None, sep=r"\s+" if path.suffix == ".data" else ",")
        frames[path.stem] = frame.iloc[:, 1:] if path.stem == "ecoli" else frame  # a name column
    for name, frame in sorted(frames.items()):
        frame = frame.drop_duplicates(frame.columns[:-1])
        yield name, pd.get_dummies(frame.iloc[:, :-1]).to_numpy(float), frame.iloc[:, -1].to_numpy()


def split(X, y, regression, seed):
    """X_train, X_test, y_train, y_test, with 70% of the rows or at most 800 to train."""
    train = min(int(0.7 * len(X)), _MOST_TRAINING_ROWS)
    sizes = {"train_size": train, "test_size": min(len(X) - train, _MOST_TEST_ROWS)}
    return train_test_split(X, y, **sizes, stratify=None if regression else y, random_state=seed)


def default_model(regression, seed):
    return (HybridSVR if regression else HybridSVC)(random_state=seed)


def tuned_rbf(features, regression, seed):
    """An RBF SVM on standardised data, chosen among 36 settings on five folds."""
    grid = {"C": 4.0 ** np.arange(-1, 5), "gamma": 3.0 ** np.arange(-3, 3) / features}
    folds = (KFold if regression else StratifiedKFold)(5, shuffle=True, random_state=seed)
    search = GridSearchCV(SVR() if regression else SVC(), grid, cv=folds)
    model = make_pipeline(StandardScaler(), search)
    return TransformedTargetRegressor(model, transformer=StandardScaler()) if regression else model
