"""Our annealer given only a `target` or a `time_limit`, beside release 0.1.0 at its best `sweeps`.

The release is taken from the repository's history. The published graphs need HYBRIDSDK_TEST_DATA.

Both times are the mean time to a hit. Ours is that of a job with the `target`. The release's is
the time of all its calls over the number that hit, or over one if none did. A fresh graph's target
is the lowest energy that either finds in a minute, or with `--quick` in six seconds.
"""

import csv
import io
import json
import math
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import sparse

from hybridsdk import QuboJob, Scheduler
from tests.benchmarks.harness import Row
from tests.benchmarks.qubo import energies_of, hits, max_cut, read_instance

RELEASE = "a99055a"
# The release's best `sweeps` on a ladder of doublings, and the seconds that give it some hits.
RELEASE_SETTINGS = {
    "G2": (500, 2),
    "G6": (500, 2),
    "G12": (500, 1),
    "G15": (8000, 4),
    "G18": (4000, 6),
    "G27": (2000, 3),
    "G32": (16000, 14),
    "G44": (500, 1),
    "G51": (16000, 14),
}
TWO_SECOND_INSTANCES = ("G35", "G57", "G70", "ising2.5-300_5555")
FRESH_SWEEPS = (125, 250, 500, 1000, 4000, 16000)


def rows(quick=False):
    instances = published_instances()
    for name in TWO_SECOND_INSTANCES if instances else ():
        yield two_second_row(name, *instances[name]())
    with tempfile.TemporaryDirectory() as release:
        export_release(release)
        if instances:
            yield from with_mean("published graphs", published_rows(release, instances))
        yield from with_mean("fresh graphs", fresh_rows(release, 6 if quick else 60))


def published_rows(release, instances):
    for name, (sweeps, seconds) in RELEASE_SETTINGS.items():
        Q, record = instances[name]()
        yield race(name, Q, record, released_calls(release, Q, seconds, [sweeps]))


def fresh_rows(release, seconds):
    for name, Q in fresh_graphs():
        calls = released_calls(release, Q, seconds / len(FRESH_SWEEPS), FRESH_SWEEPS)
        _, ours = timed(Q, time_limit=seconds)
        yield race(name, Q, min(ours, *(min(one["energies"]) for one in calls)), calls)


def published_instances():
    """A function that reads each published instance, by name."""
    if not (data := os.environ.get("HYBRIDSDK_TEST_DATA")):
        return {}
    folder = Path(data) / "qubo"
    entries = csv.DictReader((folder / "best_known.csv").read_text().splitlines())
    return {Path(one["file"]).stem: lambda one=one: read_instance(folder, one) for one in entries}


def fresh_graphs():
    """One new graph of each kind in the published set. The seed is in their names."""
    seed = int(np.random.default_rng().integers(10**6))
    random = np.random.default_rng(seed)

    def signed(edges):
        return edges * random.choice([-1.0, 1.0], edges.shape)

    def uniform(size, degree):
        return np.triu(random.random((size, size)) < degree / size, 1).astype(float)

    def ring(size):
        return np.roll(np.eye(size), 1, axis=0)

    torus = np.kron(ring(30), np.eye(40)) + np.kron(np.eye(30), ring(40))
    yield f"Random graph {seed}", max_cut(uniform(1000, 20))
    yield f"Signed random graph {seed}", max_cut(signed(uniform(800, 48)))
    yield f"Signed torus {seed}", max_cut(signed(torus))
    planar = np.maximum(planar_graph(800, random), planar_graph(800, random))
    yield f"Signed union of planar graphs {seed}", max_cut(signed(planar))


def planar_graph(size, random):
    """The upper triangle of a triangulation, in which each new vertex splits a random face."""
    edges, faces = np.zeros((size, size)), [(0, 1, 2)]
    edges[0, 1] = edges[0, 2] = edges[1, 2] = 1
    for new in range(3, size):
        a, b, c = faces.pop(random.integers(len(faces)))
        edges[[a, b, c], new] = 1
        faces += [(a, b, new), (a, c, new), (b, c, new)]
    return edges


def timed(Q, **settings):
    """The seconds of a whole job, and its lowest energy as recomputed here."""
    scheduler = Scheduler(anneal="native")
    scheduler.run(QuboJob(Q, time_limit=0.01))  # which compiles, or loads what was compiled
    start = time.perf_counter()
    result = scheduler.run(QuboJob(Q, **settings))
    return time.perf_counter() - start, energies_of(Q, result.best[None])[0]


def two_second_row(name, Q, record):
    """It is missed if the job overruns by a tenth, or ends more than 0.1% from the record."""
    seconds, energy = timed(Q, time_limit=2)
    gap = 1 - energy / record
    ours = seconds if gap <= 0.001 else math.inf
    note = f"{gap:.3%} from the record after {seconds:.2f} s"
    return Row(f"{name} with time_limit=2", "the limit and a tenth", ours, 2.2, 1, note)


def export_release(folder):
    command = ["git", "archive", RELEASE, "hybridsdk", "plugins"]
    archive = subprocess.check_output(command, cwd=Path(__file__).parents[2])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")


def released_calls(release, Q, seconds, sweeps):
    """What `released_annealer.py` measures with the source in the folder `release`."""
    sparse.save_npz(matrix := Path(release) / "Q.npz", Q)
    script = Path(__file__).with_name("released_annealer.py")
    command = [sys.executable, "-P", script, matrix, str(seconds), *map(str, sweeps)]
    path = os.pathsep.join([release, str(Path(release, "plugins"))])
    output = subprocess.check_output(command, env={**os.environ, "PYTHONPATH": path})
    return [json.loads(line) for line in output.splitlines()]


def race(name, Q, target, calls):
    times, found = [], []
    while len(times) < 3 or (sum(times) < 3 and len(times) < 30):
        seconds, energy = timed(Q, target=target, seed=len(times))
        times.append(seconds)
        found.append(energy)
    ours = sum(times) / count if (count := hits(found, target).sum()) else math.inf

    counts = [int(hits(one["energies"], target).sum()) for one in calls]
    theirs, count, sweeps = min(
        (sum(one["seconds"]) / max(count, 1), count, one["sweeps"])
        for one, count in zip(calls, counts, strict=True)
        if count or not any(counts)
    )
    note = f"the release hit {count} times" if count else "no hit, so theirs is a lower bound"
    return Row(
        f"{name}, {Q.shape[0]} variables", f"0.1.0, {sweeps} sweeps", ours, theirs, note=note
    )


def with_mean(what, races):
    found = []
    for row in races:
        found.append(row)
        yield row
    yield Row(
        f"Time to a hit, geometric mean of {len(found)} {what}",
        "0.1.0 at its best sweeps",
        statistics.geometric_mean(row.ours for row in found),
        statistics.geometric_mean(row.theirs for row in found),
        target=4,
    )
