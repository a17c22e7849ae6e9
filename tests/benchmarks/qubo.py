"""Our annealer beside neal, dwave-samplers' tabu search and OpenJij.

Peers run with their default settings, on their own kind of model, built outside the timer. Our
time covers building the job, the scheduler and the energies. Every energy is recomputed here.

Time to target is the time of one try, times the tries that reach the target with 99% confidence.
Our try is a whole call. A peer's is one read of a long call, so that its set-up is spread thin.
"""

import csv
import math
import os
import re
import statistics
import time
from pathlib import Path

import dimod
import neal
import numpy as np
import openjij
from dwave.samplers import TabuSampler
from scipy import sparse
from sklearn.datasets import make_moons
from sklearn.metrics.pairwise import rbf_kernel

from hybridsdk import KernelJob, QuboJob, Scheduler
from tests.benchmarks.harness import Row

NEAR = 0.995  # of a negative energy
QUICK_INSTANCES = ("G14.txt", "bqp100-1.sparse", "bqp500-1.sparse", "be200.8.1.sparse")
# Instances that are there for a search with a target or a time limit.
LEFT_TO_SEARCH = r"G(2|6|12|15|18|27|32|35|44|51|57|70)\.txt|ising.*|t2g.*"


def rows(quick=False):
    """The rows on published instances need HYBRIDSDK_TEST_DATA, and are left out without it."""
    if folder := os.environ.get("HYBRIDSDK_TEST_DATA"):
        yield from published_rows(Path(folder) / "qubo", quick)
    if not quick:
        for name, Q in random_instances():
            yield time_to_target(name, Q, best_known=None)
    sizes = [("zz", 200), ("rbf", 200), ("zz", 1000), ("rbf", 1000), ("rbf", 2000), ("zz", 4000)]
    for kernel, bits in [("rbf", 200), ("zz", 1000)] if quick else sizes:
        yield from svm_rows(kernel, bits, peer_reads=10 if bits <= 1000 else 2)


def published_rows(folder, quick):
    found = []
    for entry in csv.DictReader((folder / "best_known.csv").read_text().splitlines()):
        name = entry["file"]
        if name in QUICK_INSTANCES if quick else not re.fullmatch(LEFT_TO_SEARCH, name):
            found.append(time_to_target(Path(name).stem, *read_instance(folder, entry)))
            yield found[-1]
    yield Row(
        f"Time to target, geometric mean of {len(found)} published QUBOs",
        "the best peer on each",
        statistics.geometric_mean(row.ours for row in found),
        statistics.geometric_mean(row.theirs for row in found),
        target=None if quick else 10,  # the target is for the whole set
    )


def time_to_target(name, Q, best_known):
    """Without a `best_known` energy, the target is the lowest that a peer finds."""
    tries = {peer: long_call(call) for peer, call in peers(Q)}
    lowest = min(energies.min() for _, energies in tries.values())
    if best_known is None:
        target, note = lowest, "to the lowest energy that a peer found"
    elif lowest <= best_known:
        target, note = best_known, "to the best-known value"
    else:
        target, note = NEAR * best_known, "to within 0.5%: no peer found the best-known value"
    if lowest > target:
        # Crediting each peer with a hit on its next read keeps the ratio finite, and too low.
        tries = {
            peer: (seconds, np.append(found, target)) for peer, (seconds, found) in tries.items()
        }
        note += "; none came that close either, so theirs is a lower bound"
    times = {peer: seconds * repeats(found, target) for peer, (seconds, found) in tries.items()}
    peer, size = min(times, key=times.get), Q.shape[0]
    ours = our_time(Q, target)
    return Row(
        f"{name}, {size} variables", peer, ours, times[peer], 2 if size >= 250 else None, note
    )


def svm_rows(kernel, bits, peer_reads):
    """Our time to the lowest energy of any peer, against the fastest peer within 0.5% of it."""
    Q = svm_qubo(kernel, bits)
    times, lowest = {}, {}
    for peer, call in peers(Q):
        times[peer], energies = call(peer_reads)
        lowest[peer] = energies.min()
    target = min(lowest.values())
    ours = our_time(Q, target)
    best = min((peer for peer in times if lowest[peer] <= NEAR * target), key=times.get)
    work = f"SVM QUBO, {kernel} kernel, {bits} bits"
    note = f"to energy {target:.1f}; " + ", ".join(
        f"{peer} reached {lowest[peer]:.1f} in {times[peer] / ours:.0f} times as long"
        for peer in times
    )
    yield Row(work, f"{best}, {peer_reads} reads", ours, times[best], 2, note)
    if bits == 1000 and best != "neal":
        yield Row(work, f"neal, {peer_reads} reads", ours, times["neal"], 25)
    # The default takes more and longer reads than these easy problems need.
    short = our_time(Q, target, reads=4, sweeps=20)
    work += ", at 4 reads of 20 sweeps"
    yield Row(work, f"{best}, {peer_reads} reads", short, times[best], 50, "not the default")


def our_time(Q, target, **settings):
    """Time to target, from at least ten calls, and more while hits are too few to count on."""
    scheduler, times, energies, samples = Scheduler(anneal="native"), [], [], []
    scheduler.run(QuboJob(Q, **settings))
    while len(times) < 10 or sum(times) < (0.3 if hits(energies, target).sum() >= 40 else 3):
        start = time.perf_counter()
        result = scheduler.run(QuboJob(Q, seed=len(times), **settings))
        times.append(time.perf_counter() - start)
        energies.append(result.energy)
        samples.append(result.best)
    np.testing.assert_allclose(energies, energies_of(Q, np.array(samples)), rtol=1e-9)
    return statistics.median(times) * repeats(energies, target)


def hits(energies, target):
    return np.less_equal(energies, target + 1e-9 * abs(target))


def repeats(energies, target):
    """How many tries reach the target with 99% confidence."""
    chance = hits(energies, target).mean()
    return math.log(0.01) / math.log(1 - min(chance, 0.99)) if chance else math.inf


def energies_of(Q, bits):
    return ((bits @ Q) * bits).sum(axis=1)


def peers(Q):
    """Each peer's name, and a function from a count of reads to seconds and energies."""
    size, upper = Q.shape[0], sparse.triu(Q, 1, format="coo")
    couplers = upper.row, upper.col, 2 * upper.data
    bqm = dimod.BQM.from_numpy_vectors(Q.diagonal().copy(), couplers, 0.0, "BINARY")

    def timed(sampler, model):
        def call(reads):
            start = time.perf_counter()
            found = sampler.sample(model, num_reads=reads, seed=reads)
            seconds = time.perf_counter() - start
            bits = found.record.sample[:, np.argsort(list(found.variables))]
            energies = energies_of(Q, bits.astype(float))
            np.testing.assert_allclose(found.record.energy, energies, rtol=1e-6)
            return seconds, energies

        return call

    yield "neal", timed(neal.SimulatedAnnealingSampler(), bqm)
    yield "TabuSampler", timed(TabuSampler(), bqm)
    if sparse.issparse(Q):
        linear = {i: bqm.linear[i] for i in range(size)}
        model = openjij.BinaryQuadraticModel(linear, dict(bqm.quadratic), "BINARY", sparse=True)
    else:
        model = openjij.BinaryQuadraticModel.from_numpy_matrix(Q, sparse=True)
    yield "OpenJij", timed(openjij.SASampler(), model)


def long_call(call):
    """The seconds of one read, and energies, from calls that grow until one is long."""
    reads, seconds, energies = 1, 0.0, []
    while seconds < 0.5:
        reads = max(2 * reads, math.ceil(0.7 * reads / seconds) if seconds else 0)
        seconds, found = call(reads)
        energies.append(found)
    return seconds / reads, np.concatenate(energies)


def read_instance(folder, entry):
    """The symmetric Q of a published instance, and its best-known energy."""
    i, j, weights = np.loadtxt(folder / entry["file"], skiprows=1, dtype=np.int32, unpack=True)
    half = sparse.csr_array((weights, (i - 1, j - 1)), (int(entry["n"]),) * 2, float)
    if entry["sense"] == "maxcut":
        return max_cut(half), -float(entry["best_known"])
    return half + half.T - sparse.diags_array(half.diagonal()), float(entry["best_known"])


def max_cut(edges):
    """The Q whose energy is minus the weight of the cut."""
    both = sparse.csr_array(edges + edges.T)
    return both - sparse.diags_array(both.sum(axis=1))


def random_instances():
    """Kinds of problem that the published set lacks."""
    random = np.random.default_rng(2)

    def edges(size, density):
        return np.triu(random.random((size, size)) < density, 1).astype(float)

    yield "Gaussian spin glass", max_cut(edges(600, 0.02) * random.normal(size=(600, 600)))
    heavy = edges(400, 0.2) * random.standard_t(2, (400, 400))
    yield "Heavy-tailed weights", sparse.csr_array(heavy + heavy.T)
    conflicts, values = 2 * edges(300, 0.03), random.uniform(1, 3, 300)
    yield "Weighted independent set", sparse.csr_array(conflicts + conflicts.T - np.diag(values))


def svm_qubo(kernel, bits):
    """The dual as Willsch et al. encode it: two bits a multiplier, the equality as a penalty."""
    X, labels = make_moons(bits // 2, noise=0.3, random_state=bits)
    K = rbf_kernel(X) if kernel == "rbf" else Scheduler().run(KernelJob("zz", np.pi + X / 2)).matrix
    y, place_values, penalty = 2 * labels - 1, np.array([1.0, 2.0]), 1.0
    Q = np.kron(np.outer(y, y) * (K + penalty) / 2, np.outer(place_values, place_values))
    return Q - np.diag(np.tile(place_values, len(y)))
