"""`leap:mock`: an Advantage chip's graph, limits and timing, with a simulated annealer inside."""

import functools

import numpy as np
from dwave.cloud.testing import mocks
from scipy import sparse

from hybridsdk.plugin import QuboRequest, Reads, derive_seed
from hybridsdk_leap.annealer import anneal
from hybridsdk_leap.chains import Ising, unembed
from hybridsdk_leap.options import LeapOptions
from hybridsdk_leap.qpu import Chip, Qpu
from hybridsdk_leap.solvers import Solver

_SWEEPS = 100
_PARAMETERS = (
    "anneal_offsets",
    "anneal_schedule",
    "annealing_time",
    "auto_scale",
    "fast_anneal",
    "flux_biases",
    "flux_drift_compensation",
    "h_gain_schedule",
    "initial_state",
    "num_reads",
    "programming_thermalization",
    "readout_thermalization",
    "reduce_intersample_correlation",
    "reinitialize_state",
)
_ADVANTAGE = {
    "h_range": [-4.0, 4.0],
    "j_range": [-1.0, 1.0],
    "extended_j_range": [-2.0, 1.0],
    "per_qubit_coupling_range": [-18.0, 15.0],
    "num_reads_range": [1, 10_000],
    "annealing_time_range": [0.5, 2000.0],
    "fast_anneal_time_range": [0.005, 2000.0],
    "problem_run_duration_range": [0.0, 1e6],
    "problem_timing_data": mocks.qpu_problem_timing_data("advantage"),
    "parameters": dict.fromkeys(_PARAMETERS, ""),
}


@functools.cache
def _chip() -> Chip:
    return Chip(mocks.qpu_pegasus_solver_data(16, name="mock", avg_load=0, **_ADVANTAGE))


def mock_qpu(options: LeapOptions) -> Qpu:
    """A Pegasus P16 chip with no defects."""
    return Qpu(_chip(), options, simulated=True)


def rehearse(qpu: Solver, request: QuboRequest) -> Reads:
    """Embed as for the real chip, anneal the qubits, and vote."""
    assert isinstance(qpu, Qpu)
    chains = qpu.chains(request)
    rng = np.random.default_rng(derive_seed(request.seed, "noise"))
    ising = programmed(qpu.physical(request, chains), qpu.options.noise, rng)
    lengths = np.array([len(chain) for chain in chains])
    seed = derive_seed(request.seed, "anneal")
    bits = anneal(ising.h, ising.J, lengths, request.reads, request.sweeps or _SWEEPS, seed)
    return unembed(bits, chains)


def programmed(ising: Ising, noise: float, rng: np.random.Generator) -> Ising:
    """The problem scaled to fill the chip's ranges, as Leap does, with errors that all reads share.

    Each coefficient in use gets a normal error of `noise` times the top of its range.
    """
    limits = _chip().ocean.properties
    excess = max(
        np.divide.outer(values, limits[name]).max(initial=0.0)
        for values, name in (
            (ising.h, "h_range"),
            (ising.J.data, "extended_j_range"),
            (ising.J.sum(axis=1), "per_qubit_coupling_range"),
        )
    )
    h, upper = ising.h / (excess or 1), sparse.triu(ising.J, format="csr") / (excess or 1)
    h += rng.normal(0, noise * limits["h_range"][1], len(h))
    upper.data += rng.normal(0, noise * limits["j_range"][1], upper.nnz)
    return Ising(ising.qubits, h, upper + upper.T)
