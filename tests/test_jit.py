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


READ_ONLY = """
from hybridsdk.cli import main
from hybridsdk.plugin import jit

assert jit(lambda x: x + 1)(1) == 2
main()
"""


def test_training_needs_no_folder_to_write_in(tmp_path):
    # Nobody can make a folder inside a file, not even the superuser.
    script = tmp_path / "script.py"
    script.write_text(READ_ONLY)
    environment = os.environ | {
        "HOME": str(script / "home"),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserWideCacheLocator",
    }
    line = "train iris --kernel rbf --method classical --no-tune --test-size 0"
    printed = subprocess.check_output([sys.executable, script, *line.split()], env=environment)
    assert b"support vectors" in printed
