"""The plugins lean on some internals of vendors' libraries, whose versions are therefore bounded.

Before raising a bound, see that these tests and the plugin's own still pass.
"""

import functools
import importlib
import inspect
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]

BOUNDED = ["qiskit-ibm-runtime", "ibm-cloud-sdk-core", "dwave-cloud-client", "minorminer", "pyquil"]
# Vendors' classes, and the names in them that a plugin reads, writes or replaces.
INTERNALS = {
    "qiskit_ibm_runtime:QiskitRuntimeService": [
        "self._active_api_client",
        "self._backends_info_per_instance",
        "self._discover_backends_from_instance(",
    ],
    "qiskit_ibm_runtime.api.client:RuntimeClient": ["self._session"],
    "qiskit_ibm_runtime.api.auth:CloudAuth": ["self.tm"],
    "ibm_cloud_sdk_core.token_managers.token_manager:TokenManager": [
        "self.request_time",
        "self.http_config",
    ],
    "dwave.cloud.api.client:DWaveAPIClient": ["session_class"],
}


@pytest.mark.parametrize("distribution", BOUNDED)
def test_the_version_has_an_upper_bound(distribution):
    extras = PROJECT["optional-dependencies"]
    listed = [Requirement(one) for name in ("ibm", "dwave", "rigetti") for one in extras[name]]
    (requirement,) = (one for one in listed if one.name == distribution)
    assert "<" in {bound.operator for bound in requirement.specifier}


@pytest.mark.parametrize("owner", INTERNALS)
def test_the_internals_are_still_there(owner):
    module, _, cls = owner.partition(":")
    pytest.importorskip("dwave.cloud" if "dwave" in module else "qiskit_ibm_runtime")
    source = inspect.getsource(getattr(importlib.import_module(module), cls))
    assert [name for name in INTERNALS[owner] if name not in source] == []


def test_cliques_are_found_without_oceans_disk_cache(monkeypatch):
    busclique = pytest.importorskip("minorminer.busclique")
    from dwave.cloud.testing.mocks import qpu_pegasus_solver_data

    from hybridsdk_leap.embedding import Embedder

    refuse = functools.partial(pytest.fail, "minorminer looked for its cache folder")
    monkeypatch.setattr(busclique.busgraph_cache, "cache_rootdir", staticmethod(refuse))
    assert Embedder(qpu_pegasus_solver_data(2)["properties"]).largest_clique >= 10
