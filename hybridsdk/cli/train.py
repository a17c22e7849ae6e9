"""`hybridsdk train`: fit on a data set or a file, and score beside a classical baseline."""

import copy
import secrets
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hybridsdk.cli import output
from hybridsdk.cli.data import ColumnOptions, Data, FileOptions, Prepared, prepare
from hybridsdk.cli.models import ModelOptions
from hybridsdk.cli.options import AsJson, BackendOptions, DryRun, Seed

if TYPE_CHECKING:
    from hybridsdk.cli.assessment import Assessment
    from hybridsdk.datasets import Dataset
    from hybridsdk.estimators.planning.frontier import Row
    from hybridsdk.jobs.usage import Usage


def train(
    data: Data,
    columns: ColumnOptions,
    options: ModelOptions,
    backends: BackendOptions,
    file: FileOptions,
    model_path: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="MODEL", help="Save the model here.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an HTML report here.")
    ] = None,
    test_size: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of rows to hold out; 0 for none.")
    ] = 0.25,
    seed: Seed = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Train a model on a file or a data set. Score it beside a tuned classical one."""
    output.require_writable([model_path, report], [data, options.kernel])
    if report and not test_size:
        raise ValueError("--report needs held-out rows, and --test-size 0 leaves none")
    with output.progress("Reading the data"):
        from hybridsdk.cli.assessment import Assessment
        from hybridsdk.cli.scores import require_metric

        dataset = options.dataset(file.read(data), columns)
        output.remark(dataset.notes)
        if options.metric is not None:
            require_metric(options.metric, dataset.y, dataset.regression)
        with backends.scheduler() as scheduler:
            model = options.estimator(dataset.regression, scheduler)
            # The price depends on the split, so the run must take the one that was priced.
            if seed is None and scheduler.priced:
                seed = 0
            assessment = Assessment.of(model, dataset, options.metric)
            if dry_run:
                rows = _prepared(assessment, test_size, seed or 0)
                plan, designs = _plan(assessment, rows), _designs(assessment, rows)
            else:
                rows, usage, summary = _run(assessment, test_size, seed, model_path)
    if dry_run:
        _print_plan(plan, designs, as_json)
        return

    method = getattr(model, "method", options.model)
    summary = {"kernel": options.kernel, "method": method, **summary}
    if as_json:
        output.print_json(summary)
    else:
        _print(model, summary, usage)
    output.remark([f"Saved the model to {model_path}"] if model_path else [])
    if report:
        from hybridsdk.cli.report import write_report

        with output.progress("Writing the report"):
            arrays = rows.X_train, rows.y_train, rows.X_test, rows.y_test
            names = summary["features"]
            write_report(
                report, model, *arrays, feature_names=names, title=dataset.name, summary=summary
            )
        output.remark([f"Wrote the report to {report}"])


def _prepared(assessment: "Assessment", test_size: float, seed: int) -> Prepared:
    """The split. The model is set to tune on folds of the same kind."""
    rows = assessment.narrowed(prepare(assessment.dataset, test_size, seed))
    assessment.model.set_params(random_state=seed, cv=rows.cv)
    output.remark(rows.notes)
    return rows


def _plan(assessment: "Assessment", rows: Prepared) -> "Usage":
    model, labels = assessment.model, assessment.labels(rows)
    held_out = assessment.predicted(rows) if len(rows.X_test) else None
    plan: Usage = model.plan(rows.X_train, labels, groups=rows.groups_train, predict=held_out)
    return plan


def _designs(assessment: "Assessment", rows: Prepared) -> list["Row"]:
    model, labels = assessment.model, assessment.labels(rows)
    held_out = assessment.predicted(rows) if len(rows.X_test) else None
    designs: list[Row] = model._designs(rows.X_train, labels, rows.groups_train, held_out)
    return designs


def _print_plan(plan: "Usage", designs: list["Row"], as_json: bool) -> None:
    from hybridsdk.estimators.planning.frontier import COLUMNS, as_table

    if as_json:
        frontier = [{name: row[name] for name in COLUMNS} for row in designs]
        output.print_json({"dry_run": True, **output.usage_data(plan), "frontier": frontier})
        return
    output.print_plan(plan, as_json)
    if designs:
        output.print_table(*as_table(designs))
        output.say("The design marked * is the planner's choice. --design NAME takes another.")


def _run(
    assessment: "Assessment", test_size: float, given_seed: int | None, path: Path | None
) -> tuple[Prepared, "Usage", dict[str, Any]]:
    """Fit, save and score as one run, which the same command resumes if it is cut short."""
    from hybridsdk.cli.assessment import figures
    from hybridsdk.estimators.planning.frontier import advising
    from hybridsdk.scheduler.cost import metering

    model, dataset = assessment.model, assessment.dataset
    began, scores = time.perf_counter(), {}
    inputs = dataset.X, dataset.y, dataset.groups, dataset.times, test_size, given_seed
    with model.scheduler.resumable(lambda: ("train", model, inputs)) as run:
        seed = run.remember(
            "seed", lambda: secrets.randbelow(10**6) if given_seed is None else given_seed
        )
        rows = _prepared(assessment, test_size, seed)
        with advising(run, model.tune, lambda: _designs(assessment, rows)):
            run.reserve(lambda: _plan(assessment, rows))
        model.fit(rows.X_train, assessment.labels(rows), groups=rows.groups_train)
        if path is not None:
            _save(model, path, dataset, rows)
        with metering() as meter:
            if test_size:
                output.progress_log.info("Predicting the held-out rows")
                scores = assessment.held_out(rows)
        seconds, notes = time.perf_counter() - began, [*dataset.notes, *rows.notes]
        if test_size:
            output.progress_log.info("Tuning the classical baseline")
            baselines, remarks = assessment.baselines(rows, seed)
            output.remark(remarks)
            scores, notes = scores | baselines, notes + remarks

    usage = model.usage_ + meter.usage.as_task("prediction")
    summary = {
        "data": dataset.name,
        "target": dataset.target or None,
        "task": assessment.task,
        "features": rows.encoder.get_feature_names_out().tolist(),
        "train_rows": len(rows.y_train),
        "test_rows": len(rows.y_test),
        "split": "random" if dataset.times is None else "latest",
        "seed": seed,
        "metric": assessment.metric,
        **scores,
        "model": asdict(model.summary()),
        "scaling": str(model.scaling_),
        **figures(model),
        "seconds": seconds,
        **output.usage_data(usage),
        "notes": notes,
    }
    return rows, usage, summary


def _save(model: Any, path: Path, dataset: "Dataset", rows: Prepared) -> None:
    from hybridsdk.storage.model_file import save

    named = copy.copy(model)
    # With names, the model refuses a DataFrame whose columns are out of order.
    named.feature_names_in_ = rows.encoder.get_feature_names_out()
    named.cv = None if rows.cv is None else "forward"
    source = {"name": dataset.name, "target": dataset.target, "columns": list(dataset.columns)}
    save(named, path, columns=rows.encoder.to_data(), source=source)


def _print(model: Any, summary: dict[str, Any], usage: "Usage") -> None:
    from hybridsdk.cli.assessment import in_words
    from hybridsdk.cli.scores import score_table

    count = len(summary["features"])
    features = "1 feature" if count == 1 else f"{count:,} features"
    latest = "the latest " if summary["split"] == "latest" and summary["test_rows"] else ""
    task = "new features" if summary["task"] == "features" else summary["task"]
    if summary["target"] is not None:
        link = "of" if task in ("classification", "regression") else "for"
        task += f" {link} {summary['target']!r}"
    output.say(
        "{data}: {0} from {1}; {train_rows:,} rows to train, "
        "{2}{test_rows:,} held out (--seed {seed})".format(task, features, latest, **summary)
    )
    for line in model.summary().lines():
        output.say(line)
    output.say(f"{in_words(model)}; {summary['seconds']:.1f} s")
    if summary["test_rows"]:
        ours = f"{Path(summary['kernel']).name} + {summary['method']}"
        output.print_table(*score_table(summary, ours))
    output.print_usage(usage)
