"""The options that choose a model, and the estimator that they stand for."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from hybridsdk.cli.options import panel

if TYPE_CHECKING:
    from hybridsdk.scheduler.scheduler import Scheduler

_model = panel("Model")


@dataclass(frozen=True)
class ModelOptions:
    """The estimator's parameters."""

    kernel: Annotated[
        str,
        _model(
            metavar="NAME",
            help="auto (default), zz, z, projected, amplitude, reuploading, covariant, "
            "hamiltonian, linear, rbf, or a .qasm file.",
        ),
    ] = "auto"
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

    def estimator(self, regression: bool, scheduler: "Scheduler") -> Any:
        from hybridsdk import HybridSVC, HybridSVR, Tuning

        if self.qubits is not None and not self.tune:
            raise ValueError("--qubits is part of tuning, which --no-tune turns off")
        if self.design is not None and not self.tune:
            raise ValueError("--design is part of tuning, which --no-tune turns off")
        if self.probability and regression:
            raise ValueError("--probability is for classes, and this target is a number")
        model = HybridSVR() if regression else HybridSVC(probability=self.probability)
        fixed = self.qubits is not None or self.design is not None
        return model.set_params(
            kernel=kernel_from(self.kernel, self.shots),
            method=self.method,
            C=self.penalty,
            tune=Tuning(max_qubits=self.qubits, design=self.design) if fixed else self.tune,
            scoring=self.metric,
            scheduler=scheduler,
        )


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
