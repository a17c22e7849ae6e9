"""Times plain calls of the hybridsdk on PYTHONPATH, where `search.py` puts the last release.

    python released_annealer.py MATRIX.npz SECONDS SWEEPS...

For each number of sweeps, it prints a JSON line with the seconds and lowest energy of each call.
"""

import json
import sys
import time

from scipy import sparse

from hybridsdk import QuboJob, Scheduler
from hybridsdk_native.anneal import NativeAnnealer

if __name__ == "__main__":
    Q, scheduler = (
        sparse.csr_array(sparse.load_npz(sys.argv[1])),
        Scheduler(anneal=NativeAnnealer()),
    )
    scheduler.run(QuboJob(Q))
    for sweeps in map(int, sys.argv[3:]):
        seconds, energies = [], []
        while sum(seconds) < float(sys.argv[2]):
            start = time.perf_counter()
            energies.append(scheduler.run(QuboJob(Q, sweeps=sweeps, seed=len(seconds))).energy)
            seconds.append(time.perf_counter() - start)
        print(json.dumps({"sweeps": sweeps, "seconds": seconds, "energies": energies}))
