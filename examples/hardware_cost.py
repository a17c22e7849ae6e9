"""What a quantum SVM costs on IBM's Fez, and how accurate it stays, rehearsed offline.

Each case fits 200 rows and predicts 100 with default settings, on a snapshot of the device with its
noise. Accuracy is scored on 269 further rows, which is all that breast cancer has left.

A case is NAME:FEATURES, a data set's first few features, or NAME:FEATURES:QUBITS, which reduces
those to principal components.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.model_selection import train_test_split

from hybridsdk import HybridSVC, KernelJob, Scheduler, Tuning, datasets, metering

DEVICE = "ibm:fake_fez"
TRAINED, PREDICTED, SCORED = 200, 100, 269
# FidelityQuantumKernel runs a circuit for each pair of training rows, and for each of those with
# each predicted row.
PAIRWISE = (TRAINED * (TRAINED - 1) // 2 + TRAINED * PREDICTED) * 1024
NARROW = ["adhoc:2", "banknote:2", "breast-cancer:2"]
WIDE = ["banknote:4", "breast-cancer:6", "breast-cancer:30:6"]


def load(case, banknote):
    name, features = case.split(":")[:2]
    if name == "adhoc":
        return datasets.adhoc(TRAINED + PREDICTED + SCORED, int(features), seed=0)
    if name == "banknote" and banknote:
        table = np.loadtxt(banknote, delimiter=",")
        return table[:, : int(features)], table[:, -1]
    X, y = datasets.load_named(name)
    return X[:, : int(features)], y


def rehearse(X, y, tune, seed):
    """Executions, QPU seconds, seconds here, and the accuracy with noise and without."""
    X, others, y, labels = train_test_split(
        X, y, train_size=TRAINED, test_size=PREDICTED + SCORED, stratify=y, random_state=seed
    )
    start = time.perf_counter()
    with metering() as meter:
        model = HybridSVC(tune=tune, scheduler=Scheduler(gate=DEVICE), random_state=seed)
        model.fit(X, y).predict(others[:PREDICTED])
    seconds = time.perf_counter() - start
    stages = [stage for stage in meter.usage.stages if stage.backend == DEVICE]
    exact = HybridSVC(tune=tune, scheduler=Scheduler(gate="native"), random_state=seed).fit(X, y)
    return (
        sum(stage.executions for stage in stages),
        sum(stage.qpu_seconds for stage in stages),
        seconds,
        *(one.score(others[PREDICTED:], labels[PREDICTED:]) for one in (model, exact)),
    )


def print_costs(cases, splits, banknote):
    print(f"One circuit a pair takes {PAIRWISE:,} executions. Means of {splits} splits:")
    print("case                executions   fewer  QPU s  here s  accuracy   exact")
    for case in cases:
        X, y = load(case, banknote)
        qubits = case.split(":")[2:]
        tune = Tuning(max_qubits=int(*qubits)) if qubits else True
        means = np.mean([rehearse(X, y, tune, seed) for seed in range(splits)], axis=0)
        executions, qpu_seconds, seconds, noisy, exact = means
        print(
            f"{case:19}{executions:11,.0f}{PAIRWISE / executions:7.0f}x{qpu_seconds:7.0f}"
            f"{seconds:8.0f}{noisy:10.1%}{exact:8.1%}",
            flush=True,
        )


def print_errors():
    """At 16,384 shots, so that the device's noise outweighs that of the shots."""
    print("RMS error of the ZZ kernel on 12 rows, off the diagonal:")
    print("backend       qubits  estimator     raw  mitigated")
    cases = [(2, "pauli"), (2, "overlap"), (4, "pauli"), (4, "overlap"), (6, "overlap")]
    for gate in (DEVICE, "aer"):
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
    parser.add_argument("cases", nargs="*", default=NARROW, help=f"such as {' '.join(WIDE)}")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--banknote", type=Path, help="a CSV file without a header, to skip OpenML")
    parser.add_argument("--errors", action="store_true", help="show what mitigation does instead")
    options = parser.parse_args()
    if options.errors:
        print_errors()
    else:
        print_costs(options.cases, options.splits, options.banknote)


if __name__ == "__main__":
    main()
