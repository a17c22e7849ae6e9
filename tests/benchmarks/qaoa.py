"""QAOA on `native` beside the same circuit on Aer, at 1,024 shots.

Our time covers building the job, the scheduler and the energies. Aer's covers only running a
circuit that is already built. The mean energies of the two sets of shots must agree.
A note gives the share of random problems whose optimum is among the shots at the default angles.
"""

import time
from collections import Counter

import numpy as np
import rustworkx
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator

from hybridsdk import QAOA, QuboJob, Scheduler
from tests.benchmarks.harness import Row, median_time
from tests.qubos import lowest_energy

LAYERS, SHOTS = 10, 1024


def rows(quick=False):
    random = np.random.default_rng(0)
    for qubits in (20,) if quick else (12, 16, 20, 22):
        graph = rustworkx.undirected_gnm_random_graph(qubits, 3 * qubits // 2, seed=0)
        edges = rustworkx.adjacency_matrix(graph)
        yield row("Max-Cut of mean degree 3", edges - np.diag(edges.sum(axis=1)))
        weights = random.normal(size=(qubits, qubits))
        yield row("a dense QUBO", (weights + weights.T) / qubits**0.5)
    yield optimum_row(20 if quick else 100)


def optimum_row(count):
    random, hits, seconds = np.random.default_rng(1), Counter(), Counter()
    for seed in range(count):
        Q = random.normal(size=(16, 16)) * (random.random((16, 16)) < random.uniform(0.2, 1))
        lowest = lowest_energy(Q)
        for gate in ("native", "aer"):
            job, start = QuboJob(Q, "qaoa", reads=SHOTS, seed=seed), time.perf_counter()
            hits[gate] += Scheduler(gate=gate).run(job).energy <= lowest + 1e-9
            seconds[gate] += (time.perf_counter() - start) / count
    assert min(hits.values()) >= 0.95 * count, hits
    note = f"the shots held the optimum of {hits['native']} on `native` and {hits['aer']} on `aer`"
    work = f"{count} random problems of 16 variables, at the default angles"
    return Row(work, "the same job on `aer`", seconds["native"], seconds["aer"], note=note)


def row(name, Q):
    times = (np.arange(LAYERS) + 0.5) / LAYERS
    gammas, betas = 0.8 * times, -0.7 * (1 - times)
    method, scheduler = QAOA(gammas=gammas, betas=betas), Scheduler(gate="native")
    ours, result = median_time(lambda: scheduler.run(QuboJob(Q, method, reads=SHOTS)), least=3)
    circuit, aer = gates(Q, gammas, betas), AerSimulator(method="statevector")
    theirs, shots = median_time(
        lambda: aer.run(circuit, shots=SHOTS, memory=True).result().get_memory(), least=3
    )
    bits = np.array([list(shot[::-1]) for shot in shots], dtype=int)
    energies = ((bits @ Q) * bits).sum(axis=1)
    assert abs(energies.mean() - result.energies.mean()) < 8 * energies.std() / SHOTS**0.5
    work = f"{LAYERS} layers on {len(Q)} qubits, {name}"
    return Row(work, "Aer", ours, theirs, target=8 if len(Q) == 20 else None)


def gates(Q, gammas, betas):
    circuit = QuantumCircuit(len(Q))
    circuit.h(range(len(Q)))
    for gamma, beta in zip(gammas, betas, strict=True):
        for qubit in np.flatnonzero(Q.sum(axis=1)):
            circuit.rz(-gamma * Q[qubit].sum(), qubit)
        for pair in np.argwhere(np.triu(Q, 1)):
            circuit.rzz(gamma * Q[*pair], *pair)
        circuit.rx(2 * beta, range(len(Q)))
    circuit.measure_all()
    return circuit
