"""Turns columns with text and missing values into numbers, as learned from training rows."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from hybridsdk.arrays import Floats
from hybridsdk.datasets.layout import as_text, folded
from hybridsdk.datasets.table import Table, counted, quoted

MAX_CATEGORIES = 32


@dataclass(frozen=True)
class Column:
    """One column's features: its number, or a 0 or 1 for each category but the first of two."""

    name: str
    fill: list[float]
    """The features of a value that is missing or unknown: the median, or the categories' shares."""
    categories: list[str] | None = None

    @property
    def features(self) -> list[str]:
        """The names of the column's features."""
        if self.categories is None:
            return [self.name]
        return [f"{self.name}={category}" for category in self.categories[-len(self.fill) :]]

    def encode(self, values: "pd.Series[Any]") -> Floats:
        """A row of features for each value; NaN where it is missing or unknown."""
        if self.categories is None:
            return values.to_numpy(dtype=np.float64, na_value=np.nan)[:, None]
        known = {folded(text): i for i, text in enumerate(self.categories)}
        known |= {text: i for i, text in enumerate(self.categories)}
        codes, distinct = pd.factorize(values)
        texts = map(as_text, distinct)  # A missing value turns the codes 1 and 2 into 1.0 and 2.0.
        places = np.array([*(known.get(text, known.get(folded(text), -1)) for text in texts), -1])
        rows = np.eye(len(self.categories) + 1, len(self.categories))
        rows[-1] = np.nan
        return rows[places[codes], -len(self.fill) :]


class ColumnEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fills in missing numbers with the median, and gives each category a feature of 0 or 1.

    It is a scikit-learn transformer. Two categories get one feature, and more get one for each
    of the commonest 32. A missing or unknown category gets each one's share of the training rows.
    It drops dates, a column that does not vary, and text with more than four values and fewer than
    two rows for each. Columns are matched by name, in any letter case, and others are ignored.

    Attributes
    ----------
    columns_ : list
        What was learned of each column that is kept.
    notes_ : list of str
        What it drops, and how it encodes the text.

    Examples
    --------
    >>> import pandas as pd
    >>> from hybridsdk.datasets import ColumnEncoder
    >>> frame = pd.DataFrame({"age": [2, None, 6], "coat": ["long", "short", "long"]})
    >>> ColumnEncoder().fit_transform(frame).tolist()
    [[2.0, 0.0], [4.0, 1.0], [6.0, 0.0]]
    """

    columns_: list[Column]
    notes_: list[str]

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        """Learn the medians and the categories.

        Parameters
        ----------
        X : pandas.DataFrame
            The training rows.
        y : object
            Ignored.

        Returns
        -------
        ColumnEncoder
            This encoder.
        """
        self.columns_, self.notes_ = [], []
        constant = []
        for name, values in pd.DataFrame(X).items():
            if values.nunique() < 2:
                constant.append(str(name))
            elif (column := self._learn(str(name), values.dropna().infer_objects())) is not None:
                self.columns_.append(column)
        if constant:
            verb = "does" if len(constant) == 1 else "do"
            self.notes_.append(
                f"Dropped {quoted(constant)}, which {verb} not vary in the training rows"
            )
        if not self.columns_:
            raise ValueError(f"no feature is left. {'. '.join(self.notes_)}")
        return self

    def transform(self, X: pd.DataFrame | Table) -> Floats:
        """Turn rows into numbers.

        Parameters
        ----------
        X : pandas.DataFrame or Table
            Rows with the columns that were learned.

        Returns
        -------
        ndarray of shape (rows, features)
            The features, with no value missing.
        """
        parts = zip(self.columns_, self._encoded(X), strict=True)
        return np.hstack([np.where(np.isnan(part), column.fill, part) for column, part in parts])

    def gaps(self, X: pd.DataFrame | Table) -> list[str]:
        """Say where `transform` fills values in.

        Parameters
        ----------
        X : pandas.DataFrame or Table
            Rows with the columns that were learned.

        Returns
        -------
        list of str
            A sentence for each such column.
        """
        notes = []
        for column, part in zip(self.columns_, self._encoded(X), strict=True):
            if count := int(np.isnan(part[:, 0]).sum()):
                where = f"{'values' if count > 1 else 'value'} of {column.name!r}"
                notes.append(
                    f"Filled {count} missing {where} with the training median, {column.fill[0]:g}"
                    if column.categories is None
                    else f"Filled {count} missing or unknown {where} with the training shares"
                )
        return notes

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """Name the features.

        Parameters
        ----------
        input_features : object
            Ignored.

        Returns
        -------
        ndarray of str
            A number keeps its column's name, and a category is `column=category`.
        """
        return np.array([name for one in self.columns_ for name in one.features], dtype=object)

    def to_data(self) -> list[dict[str, Any]]:
        """Give what was learned as plain data.

        Returns
        -------
        list of dict
            The `columns=` that `save` takes.
        """
        return [asdict(column) for column in self.columns_]

    @classmethod
    def of(cls, model: Any) -> Self:
        """Get the encoder that a model was saved with.

        Parameters
        ----------
        model : estimator
            A fitted or a loaded model.

        Returns
        -------
        ColumnEncoder
            If the model has no encoder, one that picks its features by name.
        """
        count = model.n_features_in_
        names = getattr(model, "feature_names_in_", [f"column {i + 1}" for i in range(count)])
        data = getattr(model, "columns_", None) or [{"name": n, "fill": [np.nan]} for n in names]
        encoder = cls()
        try:
            encoder.columns_, encoder.notes_ = [Column(**column) for column in data], []
            fits = sum(len(column.fill) for column in encoder.columns_) == count
        except TypeError:
            fits = False
        if not fits:
            raise ValueError(f"the model's columns do not describe its {count} features")
        return encoder

    def _learn(self, name: str, values: "pd.Series[Any]") -> Column | None:
        if pd.api.types.is_numeric_dtype(values):
            return Column(name, [float(values.median())])
        if pd.api.types.is_datetime64_any_dtype(values):
            self.notes_.append(f"Dropped {name!r}, which holds dates")
            return None
        counts = values.astype(object).value_counts().groupby(as_text).sum()
        if len(counts) > max(len(values) / 2, 4):
            self.notes_.append(f"Dropped {name!r}, text that hardly repeats")
            return None
        kept = counts.nlargest(MAX_CATEGORIES).sort_index()
        which = f"{len(kept)} categories"
        if len(kept) < len(counts):
            which += f", the commonest of {len(counts)}"
        self.notes_.append(f"Encoded {name!r} as {which}: {quoted(kept.index, 4)}")
        shares = (kept / len(values)).tolist()
        return Column(name, shares[1:] if len(kept) == 2 else shares, kept.index.tolist())

    def _encoded(self, X: pd.DataFrame | Table) -> list[Floats]:
        check_is_fitted(self)
        X = X if isinstance(X, Table) else pd.DataFrame(X)
        given = {str(name): name for name in X.columns}
        given = {folded(text): name for text, name in given.items()} | given
        found = [given.get(one.name, given.get(folded(one.name))) for one in self.columns_]
        if missing := [
            one.name for one, at in zip(self.columns_, found, strict=True) if at is None
        ]:
            source = X.source if isinstance(X, Table) else "the data"
            raise ValueError(f"{source} lacks the {counted('column', missing)}")
        pairs: list[tuple[Column, Any]] = list(zip(self.columns_, found, strict=True))
        if isinstance(X, Table):
            numbers = X.all_numbers(name for one, name in pairs if one.categories is None)
            return [
                one.encode(numbers[name] if one.categories is None else X.text(name))
                for one, name in pairs
            ]
        return [one.encode(X[name]) for one, name in pairs]
