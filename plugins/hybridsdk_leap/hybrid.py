"""Leap's hybrid solver for binary quadratic models."""

from typing import Any

import numpy as np
from dwave.cloud.coders import encode_problem_as_ref
from scipy import sparse

from hybridsdk.plugin import AnnealCapabilities, Memo, QuboRequest, Unsuitable
from hybridsdk_leap.options import LeapOptions
from hybridsdk_leap.service import Service


class Hybrid:
    """It takes a QUBO whole, works for its time limit, and returns one read."""

    def __init__(self, description: Any, options: LeapOptions) -> None:
        self.identity, self._properties = description.identity, description.properties
        self.options = options
        self.capabilities = AnnealCapabilities(
            simulated=False,
            seeded=False,
            max_variables=self._properties["maximum_number_of_variables"],
            default_reads=1,
            max_reads=1,
        )

    def max_reads(self, request: QuboRequest) -> int:
        biases = request.variables + sparse.triu(sparse.coo_array(request.matrix), 1).nnz
        if biases > (limit := self._properties["maximum_number_of_biases"]):
            raise Unsuitable(f"takes at most {limit} coefficients, and the QUBO has {biases}")
        return 1

    def seconds(self, request: QuboRequest) -> float:
        return self._time_limit(request) * request.reads

    def prepare(self, request: QuboRequest) -> Memo:
        return {}

    def encode(self, request: QuboRequest, memo: Memo, service: Service) -> dict[str, Any]:
        """The fields of a submission. The model itself is uploaded first."""
        params = {"time_limit": self._time_limit(request)}
        with request.to_bqm().to_file(version=2) as file:
            data = encode_problem_as_ref(service.upload(file))
        return {"type": "bqm", "data": data, "params": params}

    def _time_limit(self, request: QuboRequest) -> float:
        sizes, times = zip(*self._properties["minimum_time_limit"], strict=True)
        least = float(np.interp(request.variables, sizes, times))
        most = self._properties["maximum_time_limit_hrs"] * 3600
        limit = self.options.time_limit or least
        if not least <= limit <= most:
            raise Unsuitable(
                f"time_limit must be from {least:g} to {most:g} s for {request.variables} "
                f"variables, got {limit:g}"
            )
        return limit
