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
        texts = map(as_text, distinct)  # a missing value turns the codes 1 and 2 into 1.0 and 2.0
        places = np.array([*(known.get(text, known.get(folded(text), -1)) for text in texts), -1])
        rows = np.eye(len(self.categories) + 1, len(self.categories))
        rows[-1] = np.nan
        return rows[places[codes], -len(self.fill) :]


class ColumnEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fills in missing numbers with the median, and gives each category a feature of 0 or 1.

    It drops a column that is empty, constant, or text that hardly repeats. After `fit`, `notes_`
    says what it does. Columns are matched by name, and others are ignored.
    """

    columns_: list[Column]
    notes_: list[str]

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.columns_, self.notes_ = [], []
        for name, values in pd.DataFrame(X).items():
            if (column := self._learn(str(name), values.dropna().infer_objects())) is not None:
                self.columns_.append(column)
        if not self.columns_:
            raise ValueError(f"no feature is left. {'. '.join(self.notes_)}")
        return self

    def transform(self, X: pd.DataFrame | Table) -> Floats:
        parts = zip(self.columns_, self._encoded(X), strict=True)
        return np.hstack([np.where(np.isnan(part), column.fill, part) for column, part in parts])

    def gaps(self, X: pd.DataFrame | Table) -> list[str]:
        """A sentence for each column of `X` in which `transform` fills values in."""
        notes = []
        for column, part in zip(self.columns_, self._encoded(X), strict=True):
            if count := int(np.isnan(part[:, 0]).sum()):
                where = f"value{'s' * (count > 1)} of {column.name!r}"
                notes.append(
                    f"Filled {count} missing {where} with the training median, {column.fill[0]:g}"
                    if column.categories is None
                    else f"Filled {count} missing or unknown {where} with the training shares"
                )
        return notes

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        return np.array([name for one in self.columns_ for name in one.features], dtype=object)

    def to_data(self) -> list[dict[str, Any]]:
        """What was learned, as plain data for `save`."""
        return [asdict(column) for column in self.columns_]

    @classmethod
    def of(cls, model: Any) -> Self:
        """The encoder that a model was saved with, or else one that picks its features by name."""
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
        if values.nunique() < 2:
            self.notes_.append(f"Dropped {name!r}, which does not vary in the training rows")
            return None
        if pd.api.types.is_numeric_dtype(values):
            return Column(name, [float(values.median())])
        counts = values.astype(object).map(as_text).value_counts().sort_index()
        if len(counts) > max(len(values) / 2, 4):
            self.notes_.append(f"Dropped {name!r}, text that hardly repeats")
            return None
        kept = counts.nlargest(MAX_CATEGORIES).sort_index()
        which = f"{len(kept)} categories" + f", the commonest of {len(counts)}" * (
            len(kept) < len(counts)
        )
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
        return [
            column.encode(_values(X, name, column))
            for column, name in zip(self.columns_, found, strict=True)
        ]


def _values(X: pd.DataFrame | Table, name: Any, column: Column) -> Any:
    if isinstance(X, Table):
        return X.numbers(name) if column.categories is None else X.text(name)
    return X[name]
