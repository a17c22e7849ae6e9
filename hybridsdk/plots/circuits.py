"""The circuit that turns a row into a state."""

from typing import Any

from matplotlib.axes import Axes
from qiskit.circuit import ParameterExpression

from hybridsdk.comparison import diagnostics
from hybridsdk.jobs.feature_maps import encoding
from hybridsdk.plots import common

_COLUMNS, _WIRES = 22, 10


def circuit(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the first 22 layers of the feature map, on its first 10 qubits.

    Each gate shows the features (x) or the trainable angles (θ) that set it.

    Parameters
    ----------
    model : estimator
        Any of hybridsdk's, fitted.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from hybridsdk import HybridSVC, datasets, plots
    >>> X, y = datasets.iris()
    >>> model = HybridSVC("zz", "classical", tune=False).fit(X, y)
    >>> ax = plots.circuit(model)
    """
    if not diagnostics.qubit_count(common.fitted(model)):
        raise common.NothingToDraw("a classical kernel has no circuit")
    kernel, width = model.kernel_, diagnostics.encoded_width(model)
    whole = encoding(kernel.resolved_map(), width, kernel.angles is not None).circuit
    wires, ax = min(whole.num_qubits, _WIRES), common.axes(ax)
    free, drawn = [0] * whole.num_qubits, 0
    for gate in whole.data:
        qubits = [whole.find_bit(qubit).index for qubit in gate.qubits]
        low, high = min(qubits, default=0), max(qubits, default=0) + 1
        column = max(free[low:high])
        free[low:high] = [column + 1] * (high - low)
        if column < _COLUMNS and high <= wires:
            _draw(ax, gate.operation, qubits, column, width)
            drawn += 1
    end = min(max(free), _COLUMNS)
    ax.hlines(range(wires), -1, end, color=common.GREY, lw=0.8, zorder=0)
    ax.set_yticks(range(wires), [f"q{i}" for i in range(wires)])
    ax.set(xticks=[], xlim=(-1, end), ylim=(wires - 0.4, -0.6), frame_on=False)
    ax.set_xlabel(f"{common.share(drawn, len(whole.data))} gates, on {whole.num_qubits} qubits")
    return ax


def _draw(ax: Axes, gate: Any, qubits: list[int], column: int, width: int) -> None:
    controls, name = getattr(gate, "num_ctrl_qubits", 0), getattr(gate, "base_gate", gate).name
    angles = [one for one in gate.params if isinstance(one, ParameterExpression)]
    taken = sorted({parameter.index for angle in angles for parameter in angle.parameters})
    inputs = " ".join(f"x{i}" if i < width else f"θ{i - width}" for i in taken[:2])
    more = "…" if len(taken) > 2 else ""
    label = f"{common.literal(name[:6].upper())}\n{inputs}{more}".strip()
    fill = "#e8e8e8" if not taken else "#cfe1f2" if taken[0] < width else "#f6d0cf"
    ax.plot([column] * len(qubits), qubits, "k-o", lw=0.8, ms=4, markevery=[*range(controls)])
    box = {"boxstyle": "round,pad=0.3", "fc": fill, "ec": "none"}
    for qubit in qubits[controls:]:
        ax.text(column, qubit, label, ha="center", va="center", fontsize=7, bbox=box)
