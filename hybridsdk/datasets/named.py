"""The papers' public data sets. Each loader returns `X, y`, as pandas objects if `as_frame`."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import platformdirs
from sklearn import datasets

from hybridsdk.datasets.adhoc import adhoc
from hybridsdk.errors import Unavailable

_BANKNOTE_ID = 1462
_BANKNOTE_COLUMNS = ["variance", "skewness", "curtosis", "entropy"]


def breast_cancer(as_frame: bool = False) -> tuple[Any, Any]:
    """Load the Wisconsin diagnostic breast cancer data, with radius and texture first.

    Parameters
    ----------
    as_frame : bool, default=False
        Whether to give pandas objects, with the names of the columns.

    Returns
    -------
    X : ndarray or DataFrame
        The features.
    y : ndarray or Series
        The classes.

    Examples
    --------
    >>> from hybridsdk.datasets import breast_cancer
    >>> breast_cancer()[0].shape
    (569, 30)
    """
    return _labelled(datasets.load_breast_cancer(as_frame=True), as_frame)


def iris(as_frame: bool = False) -> tuple[Any, Any]:
    """Load Fisher's irises, which are of three species.

    Parameters
    ----------
    as_frame : bool, default=False
        Whether to give pandas objects, with the names of the columns.

    Returns
    -------
    X : ndarray or DataFrame
        The features.
    y : ndarray or Series
        The classes.

    Examples
    --------
    >>> from hybridsdk.datasets import iris
    >>> iris()[0].shape
    (150, 4)
    """
    return _labelled(datasets.load_iris(as_frame=True), as_frame)


def banknote(as_frame: bool = False) -> tuple[Any, Any]:
    """Load the banknote authentication data (V. Lohweg, CC BY 4.0).

    It is downloaded from OpenML on first use, and then cached.

    Parameters
    ----------
    as_frame : bool, default=False
        Whether to give pandas objects, with the names of the columns.

    Returns
    -------
    X : ndarray or DataFrame
        The features.
    y : ndarray or Series
        The classes.

    Examples
    --------
    >>> from hybridsdk.datasets import banknote
    >>> banknote()[0].shape  # doctest: +SKIP
    (1372, 4)
    """
    home = platformdirs.user_cache_dir("hybridsdk", appauthor=False)
    try:
        data = datasets.fetch_openml(data_id=_BANKNOTE_ID, data_home=home, n_retries=1, delay=0.1)
    except OSError as error:
        raise Unavailable(
            f"banknote is downloaded from openml.org on first use, which failed ({error}). "
            "Connect once, or train on a copy of the file"
        ) from error
    # OpenML numbers the classes from 1, and the original from 0.
    X, y = (
        data.data.set_axis(_BANKNOTE_COLUMNS, axis=1),
        data.target.astype(int).rename("class") - 1,
    )
    return (X, y) if as_frame else (X.to_numpy(), y.to_numpy())


def _adhoc(as_frame: bool) -> tuple[Any, Any]:
    X, y = adhoc(400, seed=0)
    return (
        (pd.DataFrame(X, columns=["x0", "x1"]), pd.Series(y, name="label")) if as_frame else (X, y)
    )


def _labelled(data: Any, as_frame: bool) -> tuple[Any, Any]:
    labels = data.target_names[data.target]
    if as_frame:
        return data.data, pd.Series(labels, name="class")
    return data.data.to_numpy(copy=True), labels


_LOADERS: dict[str, Callable[[bool], tuple[Any, Any]]] = {
    "adhoc": _adhoc,
    "banknote": banknote,
    "breast-cancer": breast_cancer,
    "iris": iris,
}
NAMES = tuple(_LOADERS)


def load_named(name: str, as_frame: bool = False) -> tuple[Any, Any]:
    """Load a data set by the name that the command line knows it by.

    Parameters
    ----------
    name : {"adhoc", "banknote", "breast-cancer", "iris"}
        The data set.
    as_frame : bool, default=False
        Whether to give pandas objects, with the names of the columns.

    Returns
    -------
    X : ndarray or DataFrame
        The features.
    y : ndarray or Series
        The classes.

    Examples
    --------
    >>> from hybridsdk.datasets import load_named
    >>> load_named("adhoc")[0].shape
    (400, 2)
    """
    if name not in _LOADERS:
        raise ValueError(f"unknown data set {name!r}; the named ones are {', '.join(NAMES)}")
    return _LOADERS[name](as_frame)
