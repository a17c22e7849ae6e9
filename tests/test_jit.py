import os
import subprocess
import sys

SCRIPT = """
import numpy as np
from hybridsdk import KernelJob, Scheduler

for qubits in (2, 6):
    X = np.random.default_rng(0).random((20, qubits))
    print(Scheduler().run(KernelJob("zz", X, angles=np.ones(qubits))).matrix.tobytes().hex())
"""


def test_fresh_and_cached_code_give_the_same_bits(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    fresh, cached = (
        subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment) for _ in range(2)
    )
    assert list(tmp_path.rglob("*.nbc"))
    assert fresh == cached
