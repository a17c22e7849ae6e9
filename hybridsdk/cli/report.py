"""The report: one HTML page about a fitted model, which needs no other file and runs no script."""

import base64
import io
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import jinja2
import matplotlib.style
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from sklearn.base import is_classifier, is_outlier_detector, is_regressor

from hybridsdk import plots
from hybridsdk.cli.assessment import in_words
from hybridsdk.cli.scores import score_table
from hybridsdk.comparison.diagnostics import diagnose, qubit_count
from hybridsdk.jobs.usage import Stage, Usage
from hybridsdk.plots.common import NothingToDraw, checked, fitted
from hybridsdk.storage.archive import replacing

_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("hybridsdk.cli", "."),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_HELD_OUT: dict[str, Callable[..., object]] = {
    "classifier": plots.confusion_matrix,
    "regressor": plots.prediction_errors,
    "detector": plots.outlier_scores,
    "transformer": plots.feature_scatter,
}


def write_report(
    path: str | os.PathLike[str],
    model: Any,
    X_train: ArrayLike,
    y_train: ArrayLike | None,
    X_test: ArrayLike,
    y_test: ArrayLike | None,
    *,
    feature_names: Sequence[str] | None = None,
    title: str = "Model report",
    summary: Mapping[str, Any] | None = None,
) -> None:
    """Write one HTML page about a fitted model. Drawing it spends no QPU time.

    Parameters
    ----------
    path : str or path-like
        The file to write.
    model : estimator
        Any of hybridsdk's, fitted.
    X_train, y_train : array-like
        The rows that it was fitted on. For a detector or a transformer, the labels may be None. A
        detector's are 1 for a normal row and -1 for an outlier.
    X_test, y_test : array-like
        Rows that it has not seen.
    feature_names : sequence of str, optional
        Labels for the axes of the map.
    title : str, default="Model report"
        The page's heading.
    summary : mapping, optional
        What `hybridsdk train --json` prints. It adds the scores and the notes.

    Examples
    --------
    >>> from hybridsdk import HybridSVC, datasets
    >>> X, y = datasets.iris()
    >>> model = HybridSVC("rbf", "classical", tune=False).fit(X[::2], y[::2])
    >>> write_report("report.html", model, X[::2], y[::2], X[1::2], y[1::2])
    """
    summary, kind, qubits = summary or {}, _kind(fitted(model)), qubit_count(model)
    usage = model.usage_
    if "stages" in summary:  # which include the predictions
        usage = Usage(tuple(Stage(**stage) for stage in summary["stages"]))
    training, test = (model, X_train, y_train), (model, X_test, y_test)
    pictures = {
        "map": _picture(
            partial(plots.classification_map, *training, *test[1:], feature_names=feature_names)
        ),
        "errors": _picture(partial(_HELD_OUT[kind], *test)),
        "heat": _picture(partial(plots.kernel_heat_map, *training)),
        "spectrum": _picture(partial(plots.kernel_spectrum, *training)),
        "history": _picture(partial(plots.tuning_history, model)),
        "usage": _picture(partial(plots.backend_usage, usage)),
        "designs": _picture(partial(plots.frontier, model.designs_)),
        "circuit": _picture(partial(plots.circuit, model), (11, 0.8 + 0.45 * min(qubits, 10))),
    }
    page = _PAGES.get_template("report.html").render(
        title=title,
        model=model,
        kind=kind,
        figures=in_words(model),
        qubits=qubits,
        summary=summary,
        scores=score_table(summary, "this model"),
        diagnostics=diagnose(model, *checked(*test)),
        usage=usage,
        sampled_on=[one.backend for one in usage.stages if one.task == "kernel" and one.executions],
        pictures=pictures,
    )
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def _kind(model: Any) -> str:
    if is_classifier(model):
        return "classifier"
    if is_regressor(model):
        return "regressor"
    return "detector" if is_outlier_detector(model) else "transformer"


def _picture(draw: Callable[..., object], size: tuple[float, float] = (5.5, 4.6)) -> dict[str, str]:
    """The picture as SVG in base 64, or why there is none."""
    svg = io.BytesIO()
    # The browser sets the text, since it has fonts for scripts that Matplotlib lacks.
    with matplotlib.style.context(["default", {"svg.fonttype": "none"}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(size, layout="constrained")
        try:
            draw(ax=figure.add_subplot())
        except NothingToDraw as reason:
            return {"reason": str(reason)}
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return {"svg": base64.b64encode(svg.getvalue()).decode()}
