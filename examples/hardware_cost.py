"""What a quantum SVM costs on a device, and how accurate it stays, rehearsed offline.

Each split fits 200 rows with default settings and predicts 100 others, under the device's noise.
Beside it stand the default fit on the exact simulator, and a classical RBF SVM on the features
that the rehearsed model's circuit was given. Nothing is spent.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from qiskit.circuit import Measure, Parameter
from qiskit.circuit.library import RXGate, RXXGate, RZGate
from qiskit.transpiler import InstructionProperties, Target
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.svm import SVC

from hybridsdk import HybridSVC, KernelJob, Scheduler, Tuning, datasets, metering, plots
from hybridsdk.plugin import Billing, GateBackend, GateCapabilities
from hybridsdk_aer import DeviceNoise, Simulator

FEZ = "ibm:fake_fez"
TRAINED, PREDICTED = 200, 100
# FidelityQuantumKernel runs a circuit for each pair of training rows, and for each of those with
# each predicted row.
PAIRWISE = (TRAINED * (TRAINED - 1) // 2 + TRAINED * PREDICTED) * 1024
FIGURES = "submissions", "circuits", "executions", "qpu_seconds", "cost"


class AllToAll(GateBackend):
    """A rehearsal of an invented device of 36 qubits, at $0.30 a circuit and $0.01 a shot."""

    plugin = "all-to-all"
    billing = Billing(metered=False, price_per_circuit=0.30, price_per_execution=0.01)

    def __init__(self):
        super().__init__()
        qubits = [(qubit,) for qubit in range(36)]
        pairs = [(a, b) for a in range(36) for b in range(a)]
        angle, self._target = Parameter("angle"), Target(num_qubits=36)
        for gate, places, error in [
            (RZGate(angle), qubits, 0.0),
            (RXGate(angle), qubits, 0.0003),
            (RXXGate(angle), pairs, 0.005),
            (Measure(), qubits, 0.005),
        ]:
            self._target.add_instruction(
                gate, {place: InstructionProperties(0.0, error) for place in places}
            )
        self._simulator = Simulator(DeviceNoise(self._target))

    @property
    def capabilities(self):
        return GateCapabilities(max_qubits=36, noisy=True, target=self._target)

    def sample(self, request):
        return self._simulator.sample(request)


def split(data, seed):
    if data == "adhoc":
        X, y = datasets.adhoc(1000, seed=0)
    elif Path(data).is_file():
        table = pd.read_csv(data, header=None)
        X, y = table.iloc[:, :-1].to_numpy(), table.iloc[:, -1].to_numpy()
    else:
        X, y = datasets.load_named(data)
    sizes = {"train_size": TRAINED, "test_size": PREDICTED}
    return train_test_split(X, y, **sizes, stratify=y, random_state=seed)


def classical_score(project, X, new, y, labels):
    usual = 1 / project(X).var(axis=0).sum()
    grid = {"C": [1, 10, 100], "gamma": [usual / 4, usual, usual * 4, usual * 16]}
    return GridSearchCV(SVC(), grid).fit(project(X), y).score(project(new), labels)


def rehearse(data, scheduler, tune, seed):
    """What one split uses of the device, and how it scores."""
    X, new, y, labels = split(data, seed)
    with metering() as meter:
        model = HybridSVC(tune=tune, scheduler=scheduler, random_state=seed).fit(X, y)
        accuracy = model.score(new, labels)
    stages = [stage for stage in meter.usage.stages if stage.circuits]
    exact = HybridSVC(tune=tune, scheduler=Scheduler.offline(), random_state=seed).fit(X, y)
    return {
        "qubits": model.summary().qubits,
        "shots": model.kernel_.shots,
        **{name: sum(getattr(stage, name) for stage in stages) for name in FIGURES},
        "accuracy": 100 * accuracy,
        "offline": 100 * exact.score(new, labels),
        "classical": 100 * classical_score(model.scaling_.project, X, new, y, labels),
    }


def print_costs(data, scheduler, tune, splits):
    table = pd.DataFrame(rehearse(data, scheduler, tune, seed) for seed in range(splits))
    print(f"{Path(data).stem}, over {splits} splits:")
    print(table.agg(["mean", "min", "median", "max"]).to_string(float_format="{:,.1f}".format))
    fewer = PAIRWISE / table["executions"].mean()
    print(f"A circuit for each pair takes {fewer:,.0f} times as many executions.\n", flush=True)


def draw_frontier(data, scheduler, tune, path):
    X, new, y, _ = split(data, seed=0)
    ax = plots.frontier(HybridSVC(tune=tune, scheduler=scheduler).frontier(X, y, predict=new))
    ax.figure.set_size_inches(6.4, 3.6)
    ax.figure.savefig(path, dpi=100)


def print_errors():
    """At 16,384 shots, so that the device's noise outweighs that of the shots."""
    print("RMS error of the ZZ kernel on 12 rows, off the diagonal:")
    print("backend       qubits  estimator     raw  mitigated")
    cases = [(2, "pauli"), (2, "overlap"), (4, "pauli"), (4, "overlap"), (6, "overlap")]
    for gate in (FEZ, "aer"):
        scheduler = Scheduler(gate=gate)
        for qubits, estimator in cases:
            X = np.random.default_rng(0).normal(np.pi, 0.2, (12, qubits))
            exact, errors = Scheduler(gate="native").run(KernelJob("zz", X)).matrix, []
            for mitigation in (False, True):
                options = {"estimator": estimator, "mitigation": mitigation, "seed": 0}
                matrix = scheduler.run(KernelJob("zz", X, shots=16384, **options)).matrix
                errors.append(np.sqrt(np.mean((matrix - exact)[np.triu_indices(12, 1)] ** 2)))
            print(
                f"{gate:14}{qubits:6}  {estimator:9}{errors[0]:8.4f}{errors[1]:11.4f}", flush=True
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data",
        nargs="*",
        default=["breast-cancer", "adhoc"],
        help="named data sets, or CSV files of numbers with no header and the label last",
    )
    parser.add_argument("--device", default=FEZ, help=f"{FEZ}, another snapshot, or all-to-all")
    parser.add_argument("--qubits", type=int, help="fix the width, which the planner would choose")
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--picture", type=Path, help="draw one split's frontier instead")
    parser.add_argument("--errors", action="store_true", help="show what mitigation does instead")
    options = parser.parse_args()
    scheduler = Scheduler(gate=AllToAll() if options.device == "all-to-all" else options.device)
    if scheduler.backends("gate")[0].billing.metered:
        parser.error("this script only rehearses, and that device would be charged for")
    tune = Tuning(max_qubits=options.qubits)
    if options.errors:
        print_errors()
    elif options.picture:
        draw_frontier(options.data[0], scheduler, tune, options.picture)
    else:
        for data in options.data:
            print_costs(data, scheduler, tune, options.splits)


if __name__ == "__main__":
    main()
