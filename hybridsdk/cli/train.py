"""`hybridsdk train`: fit on a data set or a file, and score beside a classical baseline."""

import copy
import secrets
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hybridsdk.cli import output
from hybridsdk.cli.data import ColumnOptions, Data, FileOptions, Prepared, kernel_from, prepare
from hybridsdk.cli.options import AsJson, BackendOptions, DryRun, Seed, panel

if TYPE_CHECKING:
    from hybridsdk.datasets import Dataset
    from hybridsdk.jobs.usage import Usage
    from hybridsdk.scheduler.scheduler import Scheduler

_model = panel("Model")
_SCORES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "r2": "R squared",
    "rmse": "root mean squared error",
    "mae": "mean absolute error",
}


@dataclass(frozen=True)
class ModelOptions:
    """The estimator's parameters."""

    kernel: Annotated[
        str,
        _model(metavar="NAME", help="zz (default), z, projected, linear, rbf, or a .qasm file."),
    ] = "zz"
    method: Annotated[
        str, _model(metavar="NAME", help="anneal (default), classical, hhl or least-squares.")
    ] = "anneal"
    metric: Annotated[
        str | None, _model(metavar="NAME", help="A scikit-learn score to tune for, as f1_macro.")
    ] = None
    penalty: Annotated[
        float | None,
        _model("-C", "--C", metavar="C", help="The penalty on errors; tuned if unset."),
    ] = None
    tune: Annotated[
        bool, _model("--tune/--no-tune", help="Choose scaling, C and angles (default).")
    ] = True
    shots: Annotated[
        int | None, _model(min=1, metavar="N", help="Shots a circuit; else exact where possible.")
    ] = None
    qubits: Annotated[
        int | None, _model(min=1, metavar="N", help="Reduce wider data to this; 8 if unset.")
    ] = None
    probability: Annotated[
        bool, _model("--probability", help="Calibrate class probabilities, for predict.")
    ] = False

    def estimator(self, regression: bool, scheduler: "Scheduler") -> Any:
        from hybridsdk import HybridSVC, HybridSVR, Tuning

        if self.qubits is not None and not self.tune:
            raise ValueError("--qubits is part of tuning, which --no-tune turns off")
        if self.probability and regression:
            raise ValueError("--probability is for classes, and this target is a number")
        model = HybridSVR() if regression else HybridSVC(probability=self.probability)
        return model.set_params(
            kernel=kernel_from(self.kernel, self.shots),
            method=self.method,
            C=self.penalty,
            tune=self.tune if self.qubits is None else Tuning(max_qubits=self.qubits),
            scoring=self.metric,
            scheduler=scheduler,
        )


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
    """Train an SVM on a file or a data set. Score it beside a tuned classical one."""
    output.require_writable([model_path, report], [data, options.kernel])
    if report and not test_size:
        raise ValueError("--report needs held-out rows, and --test-size 0 leaves none")
    with output.progress("Reading the data"):
        from hybridsdk.cli.scores import require_metric

        dataset = columns.choose(file.read(data))
        output.remark(dataset.notes)
        if options.metric is not None:
            require_metric(options.metric, dataset.y, dataset.regression)
        with backends.scheduler() as scheduler:
            model = options.estimator(dataset.regression, scheduler)
            if dry_run:
                plan = _plan(model, _prepared(dataset, test_size, seed or 0))
            else:
                rows, usage, summary = _run(model, dataset, test_size, seed, model_path)
    if dry_run:
        output.print_plan(plan, as_json)
        return

    summary = {"kernel": options.kernel, "method": options.method, **summary}
    if as_json:
        output.print_json(summary)
    else:
        _print(summary, usage)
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


def _prepared(dataset: "Dataset", test_size: float, seed: int) -> Prepared:
    rows = prepare(dataset, test_size, seed)
    output.remark(rows.notes)
    return rows


def _plan(model: Any, rows: Prepared) -> "Usage":
    held_out = rows.X_test if len(rows.X_test) else None
    plan: Usage = model.plan(rows.X_train, rows.y_train, groups=rows.groups_train, predict=held_out)
    return plan


def _run(
    model: Any, dataset: "Dataset", test_size: float, given_seed: int | None, path: Path | None
) -> tuple[Prepared, "Usage", dict[str, Any]]:
    """Fit, save and score as one run, which the same command resumes if it is cut short."""
    from hybridsdk.cli.scores import BASELINE_ROWS, fit_baseline, held_out_scores
    from hybridsdk.scheduler.cost import metering

    began, scores, baseline = time.perf_counter(), {}, {}
    inputs = dataset.X, dataset.y, dataset.groups, test_size, given_seed
    with model.scheduler.resumable(lambda: ("train", model, inputs)) as run:
        seed = run.remember(
            "seed", lambda: secrets.randbelow(10**6) if given_seed is None else given_seed
        )
        rows = _prepared(dataset, test_size, seed)
        model.set_params(random_state=seed)
        run.reserve(lambda: _plan(model, rows))
        model.fit(rows.X_train, rows.y_train, groups=rows.groups_train)
        if path is not None:
            _save(model, path, dataset, rows)
        with metering() as meter:
            if test_size:
                output.progress_log.info("Predicting the held-out rows")
                scores = held_out_scores(model, rows.X_test, rows.y_test, model.scoring)
        seconds, notes = time.perf_counter() - began, [*dataset.notes, *rows.notes]
        if test_size:
            output.progress_log.info("Tuning the classical baseline")
            fitted = fit_baseline(rows, dataset.regression, model.scoring, seed)
            baseline = held_out_scores(fitted, rows.X_test, rows.y_test, model.scoring)
            if len(rows.y_train) > BASELINE_ROWS:
                notes.append(f"Trained the baseline on a sample of {BASELINE_ROWS:,} rows")
                output.remark(notes[-1:])

    usage = model.usage_ + meter.usage.as_task("prediction")
    summary = {
        "data": dataset.name,
        "target": dataset.target,
        "task": "regression" if dataset.regression else "classification",
        "features": rows.encoder.get_feature_names_out().tolist(),
        "train_rows": len(rows.y_train),
        "test_rows": len(rows.y_test),
        "seed": seed,
        "metric": model.scoring,
        **scores,
        **{f"baseline_{name}": value for name, value in baseline.items()},
        "C": model.C_,
        "scaling": str(model.scaling_),
        "support_vectors": len(model.support_),
        "converged": model.converged_,
        "seconds": seconds,
        **output.usage_data(usage),
        "notes": notes,
    }
    return rows, usage, summary


def _save(model: Any, path: Path, dataset: "Dataset", rows: Prepared) -> None:
    from hybridsdk.storage.model_file import save

    named = copy.copy(model)  # with names, it refuses a DataFrame whose columns are out of order
    named.feature_names_in_ = rows.encoder.get_feature_names_out()
    source = {"name": dataset.name, "target": dataset.target, "columns": list(dataset.columns)}
    save(named, path, columns=rows.encoder.to_data(), source=source)


def _print(summary: dict[str, Any], usage: "Usage") -> None:
    output.say(
        "{data}: {task} of {target!r} from {count} feature{s}; {train_rows:,} rows to train, "
        "{test_rows:,} held out (--seed {seed})".format(
            **summary, count=len(summary["features"]), s="s" * (len(summary["features"]) > 1)
        )
    )
    output.say(
        "C = {C:.3g}, {support_vectors:,} support vectors, features {scaling}; "
        "{seconds:.1f} s".format(**summary)
    )
    if summary["test_rows"]:
        form = "{:.4g}" if summary["task"] == "regression" else "{:.1%}"
        rows = [
            [title, form.format(summary[name]), form.format(summary[f"baseline_{name}"])]
            for name, title in _SCORES.items()
            if name in summary
        ]
        if summary["metric"] not in (None, *_SCORES):
            scores = summary["score"], summary["baseline_score"]
            rows.append([summary["metric"], *map("{:.4g}".format, scores)])
        for label, recall in summary.get("recall", {}).items():
            recalls = recall, summary["baseline_recall"][label]
            rows.append([f"recall of {label}", *map(form.format, recalls)])
        ours = f"{Path(summary['kernel']).name} + {summary['method']}"
        output.print_table(["Held out", ours, "classical RBF"], rows)
    output.print_usage(usage)
