"""Fixed costs: the scheduler's overhead, and whole processes, warm and from a cold start."""

import json
import os
import subprocess
import sys
import tempfile

import numpy as np

from hybridsdk import KernelJob, QuboJob, Scheduler
from tests.benchmarks.harness import Row, median_time

TRAIN = ["-m", "hybridsdk", "train", "breast-cancer", "--seed", "0", "--json"]


def rows(quick=False):
    scheduler = Scheduler()
    jobs = {
        "kernel": lambda: KernelJob("zz", np.eye(2)),
        "QUBO": lambda: QuboJob(np.eye(2), reads=1),
    }
    for name, job in jobs.items():
        scheduler.run(job())
        seconds, _ = median_time(lambda job=job: scheduler.run(job()), most=1000)
        yield Row(f"A tiny {name} job, built and run", "1 ms", seconds, 1e-3, 1)

    yield Row(
        "`hybridsdk --help`", "half a second", timed(["-m", "hybridsdk", "--help"])[0], 0.5, 1
    )
    against = "importing `sklearn` and `qiskit`"
    imports, _ = timed(["-c", "import sklearn, qiskit"])
    seconds, output = timed(TRAIN)
    assert json.loads(output)["accuracy"] > 0.9
    yield Row("`hybridsdk train breast-cancer`, second run", against, seconds, imports, 1 / 3)
    if not quick:
        with tempfile.TemporaryDirectory() as empty:
            seconds, _ = timed(TRAIN, budget=1e-3, NUMBA_CACHE_DIR=empty)
        yield Row("The same, first run", against, seconds, imports, note="cold: Numba compiles")


def timed(arguments, budget=12, **variables):
    command, environment = [sys.executable, *arguments], os.environ | variables
    return median_time(
        lambda: subprocess.run(command, env=environment, capture_output=True, check=True).stdout,
        budget,
        most=7,
    )
