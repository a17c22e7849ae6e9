"""`hybridsdk predict`: a saved model's answers for the rows of a file."""

import csv
import io
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hybridsdk.cli import output
from hybridsdk.cli.data import Data, FileOptions, column_names
from hybridsdk.cli.options import AsJson, BackendOptions, DryRun

if TYPE_CHECKING:
    from hybridsdk.datasets import Table

_FORMULA = re.compile(r"[=@\t\r]|[-+](?![\d.,]*([eE][-+]?\d+)?\Z)")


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
        if hasattr(model, "feature_names_in_"):
            X = pd.DataFrame(X, columns=model.feature_names_in_)
        if dry_run:
            plan = model.plan_prediction(X)
        else:
            with metering() as meter:
                predictions, probabilities = _answers(model, X)
    if dry_run:
        output.print_plan(plan, as_json)
        return

    trained = model.provenance_["kernel_backends"]
    if meter.usage.backends and set(meter.usage.backends) != set(trained):
        output.remark([f"Predicted on {meter.usage.backend}; trained on {', '.join(trained)}"])
    added = {"prediction": predictions, **{f"p({k})": v for k, v in probabilities.items()}}
    if path is not None or not as_json:
        _write_csv(table, added, path)
    if as_json:
        answers = {"predictions": predictions, "probabilities": probabilities or None}
        output.print_json({**answers, "lines": table.lines, **output.usage_data(meter.usage)})


def _matched(table: "Table", drop: list[str], names: list[str], source: dict[str, Any]) -> "Table":
    """The table under the model's names: by position, if either side has none of its own."""
    layout = source.get("columns", names)
    named = any(name != f"column {i + 1}" for i, name in enumerate(layout))
    if table.has_header and named:
        return table
    dropped = set(map(table.find, drop))
    own = [name for name in table.columns if name not in dropped]
    unlabelled = [name for name in layout if name != source.get("target")]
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


def _answers(model: Any, X: Any) -> tuple[list[Any], dict[Any, list[float]]]:
    if getattr(model, "calibration_", None) is None:
        return model.predict(X).tolist(), {}
    labels, probabilities = model.predict_with_proba(X)
    by_class = zip(model.classes_.tolist(), probabilities.T.tolist(), strict=True)
    return labels.tolist(), dict(by_class)


def _write_csv(table: "Table", added: dict[str, list[Any]], path: Path | None) -> None:
    from hybridsdk.display import printable
    from hybridsdk.storage.archive import replacing

    shown = path is None and sys.stdout.isatty()

    def inert(cell: Any) -> Any:
        """A spreadsheet takes a cell that starts with a quote as text, and not as a formula."""
        if not isinstance(cell, str):
            return cell
        return "'" * bool(_FORMULA.match(cell)) + (printable(cell) if shown else cell)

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
