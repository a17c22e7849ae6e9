"""The three sweeps that a paper on quantum kernels needs: bandwidth, shots and noise.

A ZZ kernel of the breast cancer data's principal components feeds scikit-learn's SVC. Everything is
simulated. The script prints a table for each sweep, and draws them in figures/sweeps.png.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from qiskit_aer.noise import NoiseModel, depolarizing_error
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from hybridsdk import KernelJob, Scheduler, datasets, metrics

QUBITS = 4
BANDWIDTH = 0.15  # for the sweeps over shots and noise


def components(rows):
    """Some rows as principal components. No label is used, so the folds may share them."""
    X, y = datasets.breast_cancer()
    X = PCA(QUBITS).fit_transform(scale(X))
    X, _, y, _ = train_test_split(X / X[:, 0].std(), y, train_size=rows, stratify=y, random_state=0)
    return X, y


def kernel(X, bandwidth, scheduler, **options):
    """The ZZ map entangles least around pi, so the features are centred there."""
    job = KernelJob("zz", np.pi + bandwidth * X, seed=0, diagnosis=False, **options)
    return scheduler.run(job).matrix


def accuracy(K, y):
    return cross_val_score(SVC(kernel="precomputed", C=10), K, y).mean()


def rms(errors):
    return np.sqrt(np.mean(errors**2))


def sweep_bandwidth(X, y, bandwidths):
    for bandwidth in bandwidths:
        K = kernel(X, bandwidth, Scheduler())
        classical = rbf_kernel(bandwidth * X, gamma=1.0)
        yield {
            "bandwidth": bandwidth,
            "accuracy": accuracy(K, y),
            "alignment": metrics.alignment(K, y, centered=True),
            "concentration": metrics.concentration(K),
            "dimension": metrics.effective_dimension(K),
            "difference": metrics.geometric_difference(classical, K, regularization=0.1),
        }


def sweep_shots(X, y, counts):
    exact = kernel(X, BANDWIDTH, Scheduler())
    for shots in counts:
        K = kernel(X, BANDWIDTH, Scheduler(), shots=shots)
        yield {"shots": shots, "accuracy": accuracy(K, y), "error": rms(K - exact)}


def sweep_noise(X, y, rates):
    exact = kernel(X, BANDWIDTH, Scheduler())
    for rate in rates:
        model = NoiseModel()
        model.add_all_qubit_quantum_error(depolarizing_error(rate, 2), "cx")
        noisy = Scheduler(gate="aer", options={"aer": {"noise_model": model}})
        row = {"CX error": rate}
        for name, mitigation in (("raw", False), ("mitigated", True)):
            K = kernel(X, BANDWIDTH, noisy, shots=1024, mitigation=mitigation)
            row |= {f"{name} accuracy": accuracy(K, y), f"{name} error": rms(K - exact)}
        yield row


def draw(bandwidth, shots, noise, path):
    panels = [
        (bandwidth[["accuracy", "alignment"]], "Accuracy and alignment"),
        (shots[["accuracy"]], "Accuracy"),
        (noise[["raw accuracy", "mitigated accuracy"]], "Accuracy"),
        (bandwidth[["concentration"]], "Variance of the entries"),
        (shots[["error"]], "RMS error of the entries"),
        (noise[["raw error", "mitigated error"]], "RMS error of the entries"),
    ]
    figure = Figure(figsize=(11, 6), layout="constrained")
    for ax, (table, label) in zip(figure.subplots(2, 3).flat, panels, strict=True):
        table.plot(ax=ax, marker="o", logx=True, ylabel=label, legend=table.shape[1] > 1)
    for ax in figure.axes[:3]:
        ax.set_ylim(0, 1)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=150)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer rows and points")
    quick = parser.parse_args().quick
    (X, y), points = components(40 if quick else 200), 3 if quick else 8
    sweeps = (
        sweep_bandwidth(X, y, np.geomspace(0.02, 4, points)),
        sweep_shots(X, y, np.geomspace(2, 1024, points).round().astype(int)),
        sweep_noise(X, y, np.geomspace(0.001, 0.2, points)),
    )
    tables = [pd.DataFrame(sweep) for sweep in sweeps]
    for table in tables:
        print(table.to_string(index=False, float_format="{:.3g}".format), end="\n\n")
    draw(*(table.set_index(table.columns[0]) for table in tables), Path("figures/sweeps.png"))


if __name__ == "__main__":
    main()
