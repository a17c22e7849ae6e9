"""Constrained models beside dimod's `cqm_to_bqm` with neal and tabu search, and beside HiGHS.

We get a time limit, and each peer gets ten times as long, at its default settings. A row's time is
ours to match the better peer's best feasible answer. Every answer is checked by dimod. It needs
HYBRIDSDK_TEST_DATA.
"""

import csv
import os
import time
from pathlib import Path

import dimod
import neal
import numpy as np
from dwave.samplers import TabuSampler

from hybridsdk import QuboJob, Scheduler
from tests.benchmarks.harness import Row
from tests.constrained_problems import published

ALLOWED = {"dimacs-independent-set": 0.0, "qaplib": 0.03, "tsplib": 0.03}  # else 1%


def rows(quick=False):
    if not (data := os.environ.get("HYBRIDSDK_TEST_DATA")):
        return
    folder = Path(data) / "constrained"
    for record in csv.DictReader((folder / "best_known.csv").read_text().splitlines()):
        yield row(published(folder / record["file"]), record, 0.2 if quick else 5.0)


def row(cqm, record, seconds):
    best = float(record["best_known"]) * (-1 if record["sense"] == "max" else 1)

    def gap(energy):
        return f"{(energy - best) / abs(best):.2%}" if energy < np.inf else "nothing feasible"

    ours, _ = solve(cqm, time_limit=seconds)
    assert ours <= best + ALLOWED.get(record["problem"], 0.01) * abs(best), gap(ours)
    peers = {name: peer_best(cqm, sampler, 10 * seconds) for name, sampler in samplers()}
    peer = min(peers, key=peers.get)
    matched, taken = solve(cqm, target=min(peers[peer], 1e300), time_limit=seconds)
    assert max(ours, matched) <= peers[peer]
    milp, milp_seconds = solve(cqm, method="exact", time_limit=seconds)
    return Row(
        Path(record["file"]).stem,
        f"`cqm_to_bqm` with {peer}",
        taken,
        10 * seconds,
        target=10,
        note=f"from the record: ours {gap(ours)} in {seconds} s, theirs {gap(peers[peer])}, "
        f'`"exact"` {gap(milp)} in {milp_seconds:.2f} s',
    )


def solve(cqm, **options):
    """The objective at our answer, which is infinite if that is infeasible, and our seconds."""
    job, start = QuboJob(cqm, seed=0, **options), time.perf_counter()
    solution = Scheduler().run(job).solution
    seconds = time.perf_counter() - start
    return cqm.objective.energy(solution) if cqm.check_feasible(solution) else np.inf, seconds


def samplers():
    return [("neal", neal.SimulatedAnnealingSampler()), ("tabu", TabuSampler())]


def peer_best(cqm, sampler, seconds):
    bqm, _ = dimod.cqm_to_bqm(cqm)
    found, deadline = [], time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        found.append(sampler.sample(bqm, num_reads=10))
    # Every variable of these models is a bit, so only the slack has to be left out.
    samples = dimod.keep_variables(dimod.concatenate(found), list(cqm.variables)).aggregate()
    energies = cqm.objective.energies(samples)
    for index in np.argsort(energies):
        if cqm.check_feasible((samples.record.sample[index], samples.variables)):
            return energies[index]
    return np.inf
