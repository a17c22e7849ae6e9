"""The options that choose a model, and the estimator that they stand for."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from hybridsdk.cli.data import ColumnOptions
from hybridsdk.cli.options import panel

if TYPE_CHECKING:
    from hybridsdk.datasets import Dataset, Table
    from hybridsdk.scheduler.scheduler import Scheduler

_model = panel("Model")
_MODELS = "svm", "gp", "one-class", "features"


@dataclass(frozen=True)
class ModelOptions:
    """The estimator's parameters."""

    model: Annotated[
        str,
        _model(
            metavar="NAME",
            help="svm (default), gp (a number, with its uncertainty), one-class (outliers) or "
            "features.",
        ),
    ] = "svm"
    kernel: Annotated[
        str,
        _model(
            metavar="NAME",
            help="auto (default), zz, z, projected, amplitude, reuploading, covariant, "
            "hamiltonian, linear, rbf, or a .qasm file.",
        ),
    ] = "auto"
    method: Annotated[
        str | None,
        _model(metavar="NAME", help="anneal (default), classical, hhl or least-squares."),
    ] = None
    metric: Annotated[
        str | None, _model(metavar="NAME", help="A scikit-learn score to tune for, as f1_macro.")
    ] = None
    penalty: Annotated[
        float | None,
        _model("-C", "--C", metavar="C", help="The penalty on errors; tuned if unset."),
    ] = None
    tune: Annotated[
        bool, _model("--tune/--no-tune", help="Choose the map, its scaling and C (default).")
    ] = True
    shots: Annotated[
        int | None, _model(min=1, metavar="N", help="Shots a circuit; else exact where possible.")
    ] = None
    qubits: Annotated[
        int | None, _model(min=1, metavar="N", help="The most qubits; wider data is reduced.")
    ] = None
    design: Annotated[
        str | None, _model(metavar="NAME", help="One that --dry-run lists; else the planner's.")
    ] = None
    probability: Annotated[
        bool, _model("--probability", help="Calibrate class probabilities, for predict.")
    ] = False
    nu: Annotated[
        float | None,
        _model(metavar="SHARE", help="One-class: the training rows that may be outliers (0.1)."),
    ] = None
    normal: Annotated[
        str | None,
        _model(metavar="CLASS", help="One-class: train on this class, and look for the others."),
    ] = None

    def dataset(self, table: "Table", columns: ColumnOptions) -> "Dataset":
        """The table as this kind of model learns from it."""
        self._require_own_options()
        if self.model == "gp" and columns.regression is False:
            raise ValueError("--model gp predicts a number, so it cannot take --classification")
        if self.model in ("svm", "gp"):
            regression = True if self.model == "gp" else columns.regression
            return replace(columns, regression=regression).choose(table)
        if columns.target is None and self.normal is None:
            return _unlabelled(table, columns)
        if self.model == "features":
            return columns.choose(table)
        return _normal_or_not(replace(columns, regression=False).choose(table), self.normal)

    def estimator(self, regression: bool, scheduler: "Scheduler") -> Any:
        import hybridsdk
        from hybridsdk.estimators.gaussian_process import SAMPLED_KERNEL

        if self.qubits is not None and not self.tune:
            raise ValueError("--qubits is part of tuning, which --no-tune turns off")
        if self.design is not None and not self.tune:
            raise ValueError("--design is part of tuning, which --no-tune turns off")
        if self.probability and regression:
            raise ValueError("--probability is for classes, and this target is a number")
        model: Any
        if self.model == "gp":
            model = hybridsdk.HybridGPR()
        elif self.model == "features":
            model = hybridsdk.QuantumFeatures()
        elif self.model == "one-class":
            model = hybridsdk.HybridOneClassSVM()
        else:
            model = hybridsdk.HybridSVR() if regression else hybridsdk.HybridSVC()
        given = {
            "method": self.method,
            "C": self.penalty,
            "scoring": self.metric,
            "probability": self.probability or None,
            "nu": self.nu,
        }
        fixed = self.qubits is not None or self.design is not None
        kernel = kernel_from(self.kernel, self.shots)
        if (self.model, self.kernel) == ("gp", "auto") and self.shots:
            kernel = SAMPLED_KERNEL.having(shots=self.shots)
        return model.set_params(
            kernel=kernel,
            tune=hybridsdk.Tuning(max_qubits=self.qubits, design=self.design)
            if fixed
            else self.tune,
            scheduler=scheduler,
            **{name: value for name, value in given.items() if value is not None},
        )

    def _require_own_options(self) -> None:
        if self.model not in _MODELS:
            raise ValueError(f"unknown model {self.model!r}; give one of {', '.join(_MODELS)}")
        for flag, value, models in (
            ("--method", self.method, ("svm", "one-class")),
            ("--metric", self.metric, ("svm",)),
            ("-C", self.penalty, ("svm",)),
            ("--probability", self.probability or None, ("svm",)),
            ("--nu", self.nu, ("one-class",)),
            ("--normal", self.normal, ("one-class",)),
        ):
            if value is not None and self.model not in models:
                raise ValueError(f"{flag} is for --model {' or '.join(models)}, not {self.model}")


def _unlabelled(table: "Table", columns: ColumnOptions) -> "Dataset":
    """A data set whose rows are all of the class 1, and whose target has no name."""
    import pandas as pd

    padded, name = table.renamed({name: name for name in table.columns}), "(no target)"
    padded.columns[name] = pd.Series(1.0, range(len(table.lines)))
    dataset = replace(columns, target=name, regression=False).choose(padded)
    notes = () if columns.features else ("Took no column as a target; --target names one",)
    return replace(dataset, target="", columns=tuple(table.columns), notes=dataset.notes + notes)


def _normal_or_not(dataset: "Dataset", normal: str | None) -> "Dataset":
    """The data set with the label 1 for the normal class, and -1 for all the others."""
    import numpy as np

    from hybridsdk.datasets.layout import folded
    from hybridsdk.datasets.table import quoted

    classes, codes = np.unique(dataset.y, return_inverse=True)
    names, remark = [str(one) for one in classes], ""
    if normal is None:
        normal, remark = names[np.bincount(codes).argmax()], ", the commonest; --normal overrules"
    matches = [name for name in names if name == normal or name + ".0" == normal]
    matches += [name for name in names if folded(name) == folded(normal)]
    if not matches:
        raise ValueError(f"no row's {dataset.target!r} is {normal!r}; they are {quoted(names)}")
    note = f"Trained only on rows whose {dataset.target!r} is {matches[0]!r}{remark}"
    y = np.where(codes == names.index(matches[0]), 1, -1)
    return replace(dataset, y=y, notes=(*dataset.notes, note))


def kernel_from(name: str, shots: int | None = None) -> Any:
    """An estimator's `kernel=`, from a kernel's name or an OpenQASM 3 file."""
    from hybridsdk.kernels.choice import NAMED_KERNELS, as_kernel

    kernel: Any = name
    if name not in (names := ["auto", *NAMED_KERNELS]):
        if not (name.lower().endswith((".qasm", ".qasm3")) or Path(name).is_file()):
            named = ", ".join(names)
            raise ValueError(f"unknown kernel {name!r}; give one of {named}, or a .qasm file")
        from hybridsdk.datasets import read_feature_map

        kernel = read_feature_map(name)
    if shots is None:
        return kernel
    if "shots" not in (kernel := as_kernel(kernel)).get_params():
        raise ValueError(f"--shots is for quantum kernels, and {name!r} is classical")
    return kernel.having(shots=shots)
