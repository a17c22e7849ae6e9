"""`hybridsdk compare`: kernels by methods against classical baselines, with a verdict."""

import logging
import math
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from hybridsdk.cli import output
from hybridsdk.cli.data import ColumnOptions, Data, FileOptions
from hybridsdk.cli.models import kernel_from
from hybridsdk.cli.options import AsJson, BackendOptions, DryRun, Seed, panel

if TYPE_CHECKING:
    from hybridsdk.comparison.verdict import Comparison
    from hybridsdk.datasets import Dataset

_study = panel("Study")


@dataclass(frozen=True)
class StudyOptions:
    """What is compared, and how."""

    kernel: Annotated[
        list[str] | None,
        _study(metavar="NAMES", help="Names or .qasm files; auto if unset."),
    ] = None
    method: Annotated[
        list[str] | None,
        _study(metavar="NAMES", help="anneal,classical and, on native, hhl if unset."),
    ] = None
    metric: Annotated[
        str | None, _study(metavar="NAME", help="A scikit-learn score, such as f1_macro.")
    ] = None
    folds: Annotated[int, _study(min=2, metavar="N", help="5 if unset.")] = 5
    margin: Annotated[
        float | None, _study(metavar="GAIN", help="The least gain that matters; 0.02 if unset.")
    ] = None
    shots: Annotated[
        int | None, _study(min=1, metavar="N", help="Shots a circuit; else exact where possible.")
    ] = None
    qubits: Annotated[
        int | None, _study(min=1, metavar="N", help="The most qubits; wider data is reduced.")
    ] = None
    max_rows: Annotated[
        int, _study(min=10, metavar="N", help="Sample longer data down to this; 5,000 if unset.")
    ] = 5000

    def arguments(self) -> dict[str, Any]:
        """The options as the function takes them."""
        from hybridsdk.comparison.compare import KERNELS
        from hybridsdk.encoding.settings import Tuning

        return {
            "kernels": {
                one: kernel_from(one, self.shots) for one in _split(self.kernel) or KERNELS
            },
            "methods": _split(self.method) or None,
            "scoring": self.metric,
            "folds": self.folds,
            "margin": self.margin,
            "tune": Tuning(max_qubits=self.qubits),
            "max_rows": self.max_rows,
        }


def compare(
    data: Data,
    columns: ColumnOptions,
    options: StudyOptions,
    backends: BackendOptions,
    file: FileOptions,
    seed: Seed = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Cross-validate quantum kernels beside classical models, and say whether they are better."""
    with output.progress("Reading the data"), _without_stages_of_fits():
        from hybridsdk.cli.scores import require_metric
        from hybridsdk.comparison import compare as comparison
        from hybridsdk.datasets import ColumnEncoder

        dataset = columns.choose(file.read(data))
        described = ColumnEncoder().fit(dataset.X)  # for its notes: each fold fits its own
        notes = [*dataset.notes, *described.notes_]
        if gaps := int(dataset.X.isna().sum().sum()):
            notes.append(f"Filled missing cells ({gaps:,}) from each fold's training rows")
        output.remark(notes)
        if options.metric is not None:
            require_metric(options.metric, dataset.y, dataset.regression)
        with backends.scheduler() as scheduler:
            result = comparison.compare(
                dataset.X,
                dataset.y,
                groups=dataset.groups,
                times=dataset.times,
                shuffle=dataset.times is None,
                regression=dataset.regression,
                encoder=ColumnEncoder(),
                scheduler=scheduler,
                random_state=seed,
                dry_run=dry_run,
                **options.arguments(),
            )
    if dry_run:
        output.print_plan(result, as_json)
    elif as_json:
        output.print_json(_as_data(result, dataset, notes))
    else:
        _print(result, dataset)


def _split(given: list[str] | None) -> list[str]:
    parts = ([one] if Path(one).is_file() else one.split(",") for one in given or ())
    return [name.strip() for part in parts for name in part]


@contextmanager
def _without_stages_of_fits() -> Iterator[None]:
    """Progress names each model and fold; the stages within each fit would bury that."""

    def wanted(record: logging.LogRecord) -> bool:
        return record.module == "study"

    output.progress_log.addFilter(wanted)
    try:
        yield
    finally:
        output.progress_log.removeFilter(wanted)


def _as_data(result: "Comparison", dataset: "Dataset", notes: list[str]) -> dict[str, Any]:
    rows = result.reset_index().to_dict("records")
    return {
        "data": dataset.name,
        "target": dataset.target,
        "task": "regression" if dataset.regression else "classification",
        "seed": result.seed,
        "verdict": result.verdict.outcome,
        "explanation": str(result.verdict),
        **asdict(result.verdict),
        "split": "random" if dataset.times is None else "forward",
        "models": [
            {
                **row,
                "fold_scores": result.fold_scores[row["model"]],
                "summaries": [asdict(one) for one in result.summaries.get(row["model"], [])],
            }
            for row in rows
        ],
        "diagnostics": {name: asdict(one) for name, one in result.diagnostics.items()},
        **output.usage_data(result.usage),
        "notes": notes + result.notes,
    }


def _print(result: "Comparison", dataset: "Dataset") -> None:
    verdict, folds = result.verdict, len(next(iter(result.fold_scores.values())))
    task = "regression" if dataset.regression else "classification"
    output.say(
        f"{dataset.name}: {task} of {dataset.target!r}, {len(dataset.y):,} rows in {folds} folds "
        f"(--seed {result.seed})"
    )
    spent = {"QPU seconds": "qpu_seconds", "Cost": "cost"}
    spent = {title: name for title, name in spent.items() if result[name].any()}
    form = ".3g" if verdict.metric.startswith("neg_") else ".3f"
    rows = [
        [
            str(name),
            row["features"],
            f"{row['score']:{form}}",
            "" if math.isnan(row["gain"]) else _gain(row, form),
            str(row["trials"] or ""),
            f"{row['seconds']:.1f}",
            *(f"{row[column]:,.2f}" for column in spent.values()),
        ]
        for name, row in result.iterrows()
    ]
    titles = ["Model", "Features", verdict.metric, "Gain (95% interval)", "Trials", "Seconds"]
    output.print_table([*titles, *spent], rows, left=2)
    if spent:
        output.print_usage(result.usage)
    if figures := result.diagnostics.get(verdict.best_hybrid):
        title = f"Its kernel on {figures.rows} held-out rows"
        lines = [[name, meaning, value] for name, value, meaning in figures.lines()]
        output.print_table([verdict.best_hybrid, title, "Value"], lines, left=2)
    output.say()
    for remark in [*(f"Note: {note}" for note in result.notes), str(verdict)]:
        for line in textwrap.wrap(remark, 96):
            output.say(line)


def _gain(row: Any, form: str) -> str:
    return f"{row['gain']:+{form}} ({row['low']:+{form}} to {row['high']:+{form}})"
