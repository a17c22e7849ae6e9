"""On a real IBM account, with HYBRIDSDK_LIVE=ibm. They spend about 10 s of QPU time."""

import os
import uuid

import pytest

from hybridsdk import Scheduler
from hybridsdk_ibm import IbmBackend
from tests.plugins.aer.circuits import ZZ_FIDELITY, flips, request, zz_pair

pytestmark = [
    pytest.mark.live,
    pytest.mark.skipif(
        "ibm" not in os.environ.get("HYBRIDSDK_LIVE", "").split(","),
        reason="set HYBRIDSDK_LIVE=ibm to spend time on a real account",
    ),
]


def test_a_kernel_entry_is_measured():
    result = Scheduler(gate="ibm", max_qpu_seconds=15).run(zz_pair(shots=2000))
    assert result.source == "measured"
    assert result.matrix[0, 0] == pytest.approx(ZZ_FIDELITY, abs=0.1)


def test_a_job_is_found_by_its_tag_and_can_be_cancelled():
    backend, tag = IbmBackend(), f"hybridsdk-{uuid.uuid4().hex}"
    job_id = backend.queue.submit(request(backend.compile(flips(), None), shots=1), tag, {})
    backend.queue.cancel(job_id)
    backend.close()
    assert backend.queue.status(job_id).state != "failed"
    assert backend.queue.find(tag) == job_id
