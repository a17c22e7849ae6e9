"""A quantum annealer: what fits on it, how long that takes, and how it is sent."""

from typing import Any

import numpy as np
from dwave.cloud.coders import encode_problem_as_qp
from dwave.cloud.solver import StructuredSolver
from scipy import sparse

from hybridsdk.plugin import AnnealCapabilities, ConfigurationError, Memo, QuboRequest, Unsuitable
from hybridsdk_leap.chains import Chains, Ising, embed
from hybridsdk_leap.embedding import ADVICE, Embedder
from hybridsdk_leap.options import LeapOptions
from hybridsdk_leap.service import Service

# On an Advantage chip these take about as long as programming it does, which every problem pays.
_DEFAULT_READS = 100


class Chip:
    """A QPU's description, with its working graph and the embeddings found in it."""

    def __init__(self, description: Any) -> None:
        self.ocean = StructuredSolver(None, description)
        properties = self.ocean.properties
        self.embedder = Embedder(properties)
        pairs, shape = properties["couplers"], (max(properties["qubits"]) + 1,) * 2
        upper = sparse.csr_array((np.ones(len(pairs)), tuple(np.transpose(pairs))), shape=shape)
        self.couplers = upper + upper.T


class Qpu:
    """A chip with the user's options."""

    def __init__(self, chip: Chip, options: LeapOptions, *, simulated: bool = False) -> None:
        self._chip, self.options = chip, options
        self.identity, self.properties = chip.ocean.identity, chip.ocean.properties
        self._parameters = self._checked_parameters()
        self.capabilities = AnnealCapabilities(
            simulated=simulated,
            seeded=simulated,
            max_variables=len(self.properties["qubits"]),
            max_dense_variables=chip.embedder.largest_clique,
            default_reads=_DEFAULT_READS,
            max_reads=self.properties["num_reads_range"][1],
            advice=ADVICE,
        )

    def chains(self, request: QuboRequest) -> Chains:
        return self._chip.embedder.chains(request.matrix, self.options.embedding_seconds)

    def physical(self, request: QuboRequest, chains: Chains) -> Ising:
        return embed(request.matrix, chains, self._chip.couplers, self.options.chain_strength)

    def max_reads(self, request: QuboRequest) -> int:
        programming, per_read = self._microseconds(request)
        limit = self.properties["problem_run_duration_range"][1]
        reads = int((limit - programming) // per_read)
        if reads < 1:
            raise Unsuitable(f"one read would take more than the limit of {limit / 1e6:g} s")
        return min(reads, int(self.properties["num_reads_range"][1]))

    def seconds(self, request: QuboRequest) -> float:
        programming, per_read = self._microseconds(request)
        return (programming + per_read * request.reads) / 1e6

    def prepare(self, request: QuboRequest) -> Memo:
        return {"graph": self._chip.ocean.graph_id, "chains": self.chains(request)}

    def encode(self, request: QuboRequest, memo: Memo, service: Service) -> dict[str, Any]:
        """The fields of a submission. Leap scales the coefficients to the chip's ranges."""
        ising = self.physical(request, memo["chains"])
        upper = sparse.triu(ising.J, format="coo")
        pairs = zip(ising.qubits[upper.row].tolist(), ising.qubits[upper.col].tolist(), strict=True)
        data = encode_problem_as_qp(
            self._chip.ocean,
            dict(zip(ising.qubits.tolist(), ising.h.tolist(), strict=True)),
            dict(zip(pairs, upper.data.tolist(), strict=True)),
        )
        params = self._parameters | {"num_reads": request.reads}
        return {"type": "ising", "data": data, "params": params}

    def _microseconds(self, request: QuboRequest) -> tuple[float, float]:
        """The time to program the chip, and the time of each read, by the solver's own model."""
        qubits = sum(map(len, self.chains(request)))
        none, one = (
            float(self._chip.ocean.estimate_qpu_access_time(qubits, reads, **self._parameters))
            for reads in (0, 1)
        )
        return none, one - none

    def _checked_parameters(self) -> dict[str, Any]:
        parameters = dict(self.options.parameters)
        if unknown := sorted(parameters.keys() - self.properties["parameters"].keys()):
            raise ConfigurationError(
                f"{self.identity.name} has no parameter {', '.join(unknown)}; "
                f"it has {', '.join(sorted(self.properties['parameters']))}"
            )
        if (time := self.options.annealing_time) is not None:
            if "anneal_schedule" in parameters:
                raise ConfigurationError("set annealing_time or anneal_schedule, not both")
            protocol = "fast_anneal" if parameters.get("fast_anneal") else "annealing"
            least, most = self.properties[f"{protocol}_time_range"]
            if not least <= time <= most:
                raise ConfigurationError(
                    f"annealing_time must be from {least:g} to {most:g} microseconds on "
                    f"{self.identity.name}, got {time:g}"
                )
            parameters["annealing_time"] = time
        return parameters
