"""Sound plugins with hooks, for tests to break."""

import uuid
from dataclasses import replace

import numpy as np

from hybridsdk import plugin
from hybridsdk_native.gate import NativeSimulator

NATIVE = NativeSimulator()
JOBS = {}


class Gates(plugin.GateBackend):
    capabilities = replace(NATIVE.capabilities, max_qubits=12, exact_qubits=12)

    def sample(self, request):
        return NATIVE.sample(request)

    def states(self, request):
        return NATIVE.states(request)

    def run(self, request):
        return NATIVE.run(request)


class Jobs(plugin.Queue):
    def submit(self, request, tag, memo):
        JOBS[job_id := uuid.uuid4().hex] = tag, NATIVE.sample(request)
        return job_id

    def find(self, tag):
        return next((job_id for job_id, job in JOBS.items() if job[0] == tag), None)

    def status(self, job_id):
        return plugin.Status("done")

    def fetch(self, job_id, request, memo):
        return JOBS[job_id][1]

    def cancel(self, job_id):
        pass


class Remote(plugin.GateBackend):
    """Each shot costs a thousandth. All are in `JOBS`, whichever way they were sent."""

    capabilities = plugin.GateCapabilities(max_qubits=12, simulated=False)
    billing = plugin.Billing(metered=True, price_per_execution=0.001)
    queue_class = Jobs

    def __init__(self, target=None, /, **options):
        super().__init__(target, **options)
        self._queue = self.queue_class()

    @property
    def queue(self):
        return self._queue

    def sample(self, request):
        return self.queue.fetch(self.queue.submit(request, "", {}), request, {})


def declaring(base, **capabilities):
    return replace(base.capabilities, **capabilities)


def shots_paid():
    return sum(np.prod(bits.shape[:2]) for _, bits in JOBS.values())
