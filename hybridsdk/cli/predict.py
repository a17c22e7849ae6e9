"""`hybridsdk predict`: a saved model's answers for the rows of a file."""

import csv
import io
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hybridsdk.cli import output
from hybridsdk.cli.data import Data, FileOptions, column_names
from hybridsdk.cli.options import AsJson, BackendOptions, DryRun
from hybridsdk.errors import OutOfRangeWarning

if TYPE_CHECKING:
    from hybridsdk.datasets import ColumnEncoder, Table


def predict(
    model_path: Annotated[Path, typer.Argument(metavar="MODEL", help="From `train -o`, or save.")],
    data: Data,
    backends: BackendOptions,
    file: FileOptions,
    path: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="Write the CSV here.")
    ] = None,
    drop: Annotated[
        list[str] | None,
        typer.Option(metavar="COLS", help="Pass over these when matching columns by position."),
    ] = None,
    allow_out_of_range: Annotated[
        bool,
        typer.Option("--allow-out-of-range", help="Predict even if a column's units seem wrong."),
    ] = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Add a saved model's predictions to a table, as CSV. Offline unless a backend is named."""
    output.require_writable([path], [model_path, data])
    with output.progress("Predicting"):
        import pandas as pd

        from hybridsdk.datasets import ColumnEncoder
        from hybridsdk.scheduler.cost import metering
        from hybridsdk.storage.model_file import load

        scheduler = backends.scheduler() if backends.gate or backends.hardware else None
        model = load(model_path, scheduler)
        encoder = ColumnEncoder.of(model)
        names = [column.name for column in encoder.columns_]
        table = file.read(data, names)
        source = model.provenance_.get("source", {})
        matched = _matched(table, column_names(table, drop), names, source)
        X: Any = encoder.transform(matched)
        output.remark([*matched.notes, *encoder.gaps(matched)])
        wild = _checked_ranges(model, table, X, encoder, allow_out_of_range)
        if hasattr(model, "feature_names_in_"):
            X = pd.DataFrame(X, columns=model.feature_names_in_)
        with warnings.catch_warnings(action="ignore", category=OutOfRangeWarning):
            if dry_run:
                plan = model.plan_prediction(X)
            else:
                with metering() as meter:
                    added, answers = _answers(model, X)
    if dry_run:
        output.print_plan(plan, as_json)
        return

    trained = model.provenance_["kernel_backends"]
    if meter.usage.backends and set(meter.usage.backends) != set(trained):
        output.remark([f"Predicted on {meter.usage.backend}; trained on {', '.join(trained)}"])
    if wild:
        added["out of range"] = [", ".join(wild.get(row, ())) for row in range(len(X))]
    if path is not None or not as_json:
        _write_csv(table, added, path)
    if as_json:
        flagged = [{"line": table.lines[row], "columns": names} for row, names in wild.items()]
        places = {"lines": table.lines, "out_of_range": flagged}
        output.print_json({**answers, **places, **output.usage_data(meter.usage)})


def _checked_ranges(
    model: Any, table: "Table", X: Any, encoder: "ColumnEncoder", allowed: bool
) -> dict[int, list[str]]:
    """The rows that lie far outside the training range, with the columns in which they do."""
    from hybridsdk.cli.ranges import require_training_units, wild_cells
    from hybridsdk.datasets.table import counted, quoted

    if model.ranges_ is None:
        return {}
    if not allowed:
        require_training_units(table.source, X, encoder, model.ranges_)
    if wild := wild_cells(X, encoder, model.ranges_):
        lines = counted("line", table.lines[list(wild)].tolist())
        columns = quoted(dict.fromkeys(name for names in wild.values() for name in names))
        output.complain(
            f"warning: {columns} on {lines} is far outside the training range, so do not trust "
            "the prediction there"
        )
    return wild


def _matched(table: "Table", drop: list[str], names: list[str], source: dict[str, Any]) -> "Table":
    """The table under the model's names: by position, if either side has none of its own."""
    from hybridsdk.datasets.typed import LIBSVM_FEATURE

    layout = source.get("columns", names)
    unlabelled = [name for name in layout if name != source.get("target")]
    named = any(name != f"column {i + 1}" for i, name in enumerate(layout))
    indexed = all(map(LIBSVM_FEATURE.fullmatch, unlabelled))
    if table.indices is not None:
        return table if indexed else _from_indices(table, table.indices, unlabelled)
    if indexed:
        named = all(name in table.columns for name in names)
    if table.has_header and named:
        return table
    dropped = set(map(table.find, drop))
    own = [name for name in table.columns if name not in dropped]
    for order in (layout, unlabelled):
        if len(order) == len(own):
            renamed = table.renamed(dict(zip(own, order, strict=True)))
            renamed.notes.append("Matched the columns by position")
            return renamed
    nameless = "the model's columns have" if table.has_header else "it has"
    counts = " or ".join(map(str, sorted({len(unlabelled), len(layout)})))
    raise ValueError(
        f"{table.source} has {len(own)} columns where the model takes {counts}, and {nameless} "
        "no names to match; --drop passes over extra ones"
    )


def _from_indices(table: "Table", indices: Sequence[int], names: list[str]) -> "Table":
    """A LIBSVM file's features under the names of a model that was trained on another format."""
    import numpy as np

    from hybridsdk.datasets import Table

    first = 0 if 0 in indices else 1
    last = max(indices, default=0)
    # With neither the index 0 nor the last one in use, the file may count from 0 or from 1.
    if last - first >= len(names) or (first and last < len(names)):
        raise ValueError(
            f"{table.source} has indices up to {last}, which do not show how they match the "
            f"model's {len(names)} columns; list the last index on some line, even if it is zero"
        )
    given, zeros = (
        dict(zip(indices, table.columns.values(), strict=False)),
        np.zeros(len(table.lines)),
    )
    columns = {name: given.get(index, zeros) for index, name in enumerate(names, first)}
    notes = [*table.notes, "Matched the columns by position"]
    return Table(table.source, columns, table.lines.tolist(), notes=notes)


def _answers(model: Any, X: Any) -> tuple[dict[str, list[Any]], dict[str, Any]]:
    """The columns to add to the table, and the same answers as `--json` gives them."""
    from hybridsdk import HybridGPR, HybridOneClassSVM, QuantumFeatures

    if isinstance(model, QuantumFeatures):
        features = model.transform(X)
        columns = zip(model.get_feature_names_out(), features.T.tolist(), strict=True)
        return dict(columns), {"features": features.tolist()}
    more, by_class = {}, {}
    if isinstance(model, HybridGPR):
        predictions, more["std"] = (one.tolist() for one in model.predict(X, return_std=True))
    elif isinstance(model, HybridOneClassSVM):
        more["decision"] = model.decision_function(X).tolist()
        predictions = ["outlier" if value < 0 else "normal" for value in more["decision"]]
    elif getattr(model, "calibration_", None) is None:
        predictions = model.predict(X).tolist()
    else:
        labels, probabilities = model.predict_with_proba(X)
        predictions = labels.tolist()
        by_class = dict(zip(model.classes_.tolist(), probabilities.T.tolist(), strict=True))
    added = {"prediction": predictions, **more, **{f"p({k})": v for k, v in by_class.items()}}
    return added, {"predictions": predictions, "probabilities": by_class or None, **more}


def _write_csv(table: "Table", added: dict[str, list[Any]], path: Path | None) -> None:
    from hybridsdk.display import printable
    from hybridsdk.storage.archive import replacing

    shown = path is None and sys.stdout.isatty()

    def inert(cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        return output.inert(printable(cell) if shown else cell)

    titles = [f"input {name}" if name in added else name for name in table.columns]
    columns: list[Sequence[Any]] = [*map(table.cells, table.columns), *added.values()]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows(map(inert, row) for row in [[*titles, *added], *zip(*columns, strict=True)])
    if path is None:
        typer.echo(text.getvalue().encode(), nl=False)
        return
    with replacing(path) as file:
        # Excel takes a file as UTF-8 only if it starts with a byte order mark.
        file.write(text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig"))
    output.remark([f"Wrote {len(table.lines):,} predictions to {path}"])
