"""The DATA argument: the options that say how to read it, and its loading and preparing."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hybridsdk.cli.options import panel

if TYPE_CHECKING:
    from hybridsdk.arrays import Floats
    from hybridsdk.datasets import ColumnEncoder, Dataset, Table

Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A CSV, TSV, xlsx, ARFF, LIBSVM or Parquet file; or adhoc, banknote, breast-cancer "
        "or iris.",
    ),
]

_file, _column = panel("Reading the file"), panel("Columns, by name or by number from 1")


@dataclass(frozen=True)
class FileOptions:
    """How to read a table, where the file itself leaves that open."""

    sheet: Annotated[str | None, _file(metavar="NAME", help="The largest, if unset.")] = None
    encoding: Annotated[str | None, _file(metavar="NAME", help="Such as cp1252.")] = None
    separator: Annotated[str | None, _file(metavar="CHAR", help="Between cells.")] = None
    decimal: Annotated[str | None, _file(metavar="CHAR", help="A point or a comma.")] = None
    header: Annotated[
        bool | None, _file("--header/--no-header", help="Whether a row names the columns.")
    ] = None
    bad_as_missing: Annotated[
        bool, _file("--bad-as-missing", help="Read cells such as n.d. among numbers as missing.")
    ] = False

    def read(self, data: str, names: Collection[str] = ()) -> "Table":
        """The table in a file or, if there is no such file, the data set of that name."""
        from hybridsdk.datasets import NAMES, Table, load_named, read_table

        if data in NAMES and not Path(data).is_file():
            X, y = load_named(data, as_frame=True)
            columns = {name: values.tolist() for name, values in [*X.items(), (y.name, y)]}
            return Table(data, columns, range(1, len(y) + 1))
        if not Path(data).exists():
            raise ValueError(f"{data} is neither a file nor one of the sets {', '.join(NAMES)}")
        return read_table(data, names=names, **self.arguments())

    def arguments(self) -> dict[str, Any]:
        """The options as `read_table` takes them."""
        separator = "\t" if self.separator in ("\\t", "tab") else self.separator
        return {**vars(self), "separator": separator}


@dataclass(frozen=True)
class ColumnOptions:
    """What each column is for."""

    target: Annotated[
        str | None, _column(metavar="COL", help="What to predict; the last column if unset.")
    ] = None
    group: Annotated[
        str | None, _column(metavar="COL", help="Rows that share it stay on one side of a split.")
    ] = None
    time: Annotated[
        str | None,
        _column(metavar="COL", help="Score the latest rows; by default, if dates order the rows."),
    ] = None
    shuffle: Annotated[
        bool, _column("--shuffle", help="Split at random, whatever dates or ids there are.")
    ] = False
    features: Annotated[
        list[str] | None, _column(metavar="COLS", help="Use only these, such as 1,2.")
    ] = None
    drop: Annotated[list[str] | None, _column(metavar="COLS", help="Leave these out.")] = None
    categorical: Annotated[
        list[str] | None, _column(metavar="COLS", help="Categories, exactly as they are written.")
    ] = None
    regression: Annotated[
        bool | None,
        _column("--regression/--classification", help="By default, as the target suggests."),
    ] = None

    def choose(self, table: "Table") -> "Dataset":
        from hybridsdk.datasets import as_dataset

        return as_dataset(
            table,
            self.target,
            group=self.group,
            time=self.time,
            shuffle=self.shuffle,
            features=column_names(table, self.features),
            drop=column_names(table, self.drop),
            categorical=column_names(table, self.categorical),
            regression=self.regression,
        )


def column_names(table: "Table", given: list[str] | None) -> list[str]:
    """The names in an option that may be repeated, or list several between commas."""
    parts = ([one] if one in table.columns else one.split(",") for one in given or ())
    return [name for part in parts for name in part]


@dataclass(frozen=True, eq=False)
class Prepared:
    """A split in numbers. The encoder has seen the training rows only."""

    encoder: "ColumnEncoder"
    X_train: "Floats"
    y_train: Any
    groups_train: Any
    times_train: Any
    X_test: "Floats"
    y_test: Any
    notes: list[str]

    @property
    def cv(self) -> Any:
        """The estimators' `cv` for the training rows."""
        from hybridsdk.encoding.splits import Forward

        return None if self.times_train is None else Forward(times=self.times_train)


def prepare(dataset: "Dataset", test_size: float, seed: int) -> Prepared:
    from hybridsdk.datasets import ColumnEncoder

    train, test = dataset.split(test_size, seed)
    encoder = ColumnEncoder().fit(dataset.X.iloc[train])
    X, y = encoder.transform(dataset.X), dataset.y
    groups = None if dataset.groups is None else dataset.groups[train]
    notes = encoder.notes_ + encoder.gaps(dataset.X)
    if test_size and groups is None and dataset.clusters is not None:
        copies = len(y) - dataset.clusters.max() - 1
        notes.append(f"Kept equal rows on one side of every split; the copies number {copies:,}")
    times = None if dataset.times is None else dataset.times[train]
    return Prepared(encoder, X[train], y[train], groups, times, X[test], y[test], notes)
