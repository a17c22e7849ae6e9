"""The planner's designs on the command line."""

from pathlib import Path

import pytest

pytest.importorskip("qiskit_ibm_runtime")

TRAIN = "train iris --gate ibm:fake_manila --qubits 1 --method classical"


def test_a_dry_run_lists_the_designs_and_bounds_the_run(cli):
    plan = cli(f"{TRAIN} --dry-run --json")
    (chosen,) = (row for row in plan["frontier"] if row["chosen"])
    assert f"{chosen['design']} *" in cli(f"{TRAIN} --dry-run").stdout
    used = cli(f"{TRAIN} --json --report report.html")
    assert 0 < used["qpu_seconds"] <= plan["qpu_seconds"] == pytest.approx(chosen["qpu_seconds"])
    assert "Price of accuracy" in Path("report.html").read_text(encoding="utf-8")


def test_a_design_can_be_named(cli):
    out = cli(f"{TRAIN} --dry-run --design shallow-pauli-1q-512shots").stdout
    assert "3 Pauli settings a row at 512 shots" in out
