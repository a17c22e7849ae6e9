"""Plugins that others wrote, installed beside ours. Entry points are read once a process."""

import json
import os
import subprocess
import sys

import pytest

from hybridsdk import list_backends

GOOD = """
import numpy as np
from hybridsdk.plugin import AnnealBackend, AnnealCapabilities, Reads, require_module

class Zeros(AnnealBackend):
    capabilities = AnnealCapabilities()

    def sample(self, request):
        return Reads(np.zeros((request.reads, request.variables)))

class Twin(Zeros):
    pass

class Needy(Zeros):
    def check(self):
        require_module("absent_vendor.client", "needy")

class Grumpy(Zeros):
    def __init__(self):
        raise OSError("no licence")

class Stranger:
    pass
"""
MODULES = {
    "good": GOOD,
    "crashing": "raise RuntimeError('bad import')",
    "asserting": "assert False, 'old driver'",
    "exiting": "raise SystemExit(3)",
}
PACKAGES = {
    "first": {
        "zeros": "good:Zeros",
        "clash": "good:Zeros",
        "needy": "good:Needy",
        "grumpy": "good:Grumpy",
        "stranger": "good:Stranger",
        "crashing": "crashing:Backend",
        "asserting": "asserting:Backend",
        "exiting": "exiting:Backend",
        "uninstalled": "deleted_module:Backend",
    },
    "second": {"clash": "good:Twin"},
}
SCRIPT = """
import json, sys
from hybridsdk import HybridError, QuboJob, Scheduler, list_backends

def attempt(*names):
    try:
        result = Scheduler(anneal=names).run(QuboJob([[1]]))
    except HybridError as error:
        return str(error)
    return [result.backend, *result.passed_over]

seen = {"zeros": attempt("zeros"), "imported": sorted(sys.modules)}
seen |= {"crashing": attempt("crashing"), "in order": attempt("crashing", "clash", "neal")}
print(json.dumps(seen | {"listed": {one.name: one.reason for one in list_backends()}}))
"""


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    for name, source in MODULES.items():
        (site / f"{name}.py").write_text(source)
    for package, entries in PACKAGES.items():
        (folder := site / f"{package}-1.0.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        lines = [f"{name} = {value}" for name, value in entries.items()]
        (folder / "entry_points.txt").write_text("\n".join(["[hybridsdk.anneal]", *lines]))
    environment = {"PATH": os.environ["PATH"], "HOME": str(site), "PYTHONPATH": str(site)}
    command = [sys.executable, "-c", SCRIPT]
    return json.loads(subprocess.check_output(command, env=environment, cwd=site))


def test_an_outside_plugin_runs_by_its_name_and_loads_no_other(seen):
    assert seen["zeros"] == ["zeros"]
    assert seen["listed"]["zeros"] is None
    assert not {"hybridsdk_ibm", "hybridsdk_leap", "qiskit_aer", "dwave"} & set(seen["imported"])


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("crashing", "RuntimeError: bad import"),
        ("asserting", "AssertionError: old driver"),
        ("exiting", "SystemExit"),
        ("uninstalled", "No module named 'deleted_module'"),
        ("clash", "claimed by good:Twin and good:Zeros"),
        ("needy", "pip install '.[needy]'"),
        ("grumpy", "OSError: no licence"),
        ("stranger", "not a subclass of AnnealBackend"),
    ],
)
def test_a_plugin_that_cannot_be_used_is_listed_with_its_reason(seen, name, reason):
    assert reason in seen["listed"][name]


def test_a_broken_plugin_harms_no_other(seen):
    assert seen["listed"]["native"] is seen["listed"]["neal"] is seen["listed"]["scipy"] is None
    backend, crashing, clash = seen["in order"]
    assert (backend, crashing[:9], clash[:6]) == ("neal", "crashing:", "clash:")
    assert "bad import" in seen["crashing"]


def test_providers_without_credentials_say_what_to_set():
    listed = {one.name: one for one in list_backends()}
    assert not listed["ibm"].available
    assert "QISKIT_IBM_TOKEN" in listed["ibm"].reason
    assert "DWAVE_API_TOKEN" in listed["leap"].reason
