"""Finds out, before anything is spent, whether the planned shots can tell the rows apart."""

import warnings
from typing import Any

import numpy as np
from qiskit.quantum_info import Statevector

from hybridsdk.algorithms.kernel.forecast import Forecast
from hybridsdk.arrays import Complexes, Floats, Indices
from hybridsdk.backends.bloch import bloch_vectors
from hybridsdk.jobs.feature_maps import PauliMap
from hybridsdk.jobs.kernel import ConcentratedKernel, EncodingJob

LEAST_ROWS = 8
"""Fewer rows than this say too little about the spread of a kernel."""
_WIDEST, _GROUP = 12, 8  # the widest circuit simulated whole; the group size for wider ones
_LEAST_SURVIVAL = 0.1  # below this, the device is more to blame than the data


def diagnose(forecast: Forecast, rows: Floats) -> str:
    """Judge a few of the rows by simulating them. Returns a remark for the plan, if any."""
    job, rows = forecast.design.job, np.unique(rows, axis=0)
    assert isinstance(job, EncodingJob)
    if len(rows) < LEAST_ROWS:
        return ""
    if job.qubits > _WIDEST and not isinstance(job.feature_map, PauliMap):
        # It is too wide to simulate, so assume the widest possible spread of values.
        return judge(forecast, np.array([0.0, 1.0]))
    rows = _sample(rows)
    parts = [_states(job, rows, group) for group in _groups(job)]
    if forecast.estimator == "reduced":
        return judge(forecast, np.hstack([bloch_vectors(states) for states in parts]))
    fidelities = np.prod([np.abs(states.conj() @ states.T) ** 2 for states in parts], axis=0)
    return judge(forecast, fidelities[np.triu_indices(len(rows), 1)])


def resolves(forecast: Forecast, exact: Floats) -> bool:
    """Whether the exact values vary by at least their standard error."""
    return _spread(exact) >= forecast.typical_error(exact)


def judge(forecast: Forecast, exact: Floats) -> str:
    """Warn, or on hardware refuse, unless the forecast `resolves` the exact values."""
    if resolves(forecast, exact):
        return ""
    spread, error = _spread(exact), forecast.typical_error(exact)
    message = (
        f"the kernel has concentrated: its values vary by about {spread:.1g}, and "
        f"{forecast.design.shots:,} shots measure them to {error:.1g}, which cannot tell the rows "
        f"apart. {_advice(forecast, exact)}, or take more shots; diagnosis=False runs it as it is"
    )
    if not forecast.design.capabilities.simulated:
        raise ConcentratedKernel(message)
    warnings.warn(message, ConcentratedKernel, stacklevel=2)
    return f"; {message}"


def _spread(exact: Floats) -> float:
    return float(np.sqrt(exact.var(axis=0).mean()))


def _advice(forecast: Forecast, exact: Floats) -> str:
    if forecast.survival < _LEAST_SURVIVAL:
        return (
            f"Only {forecast.survival:.1%} of shots pass this device without an error: use fewer "
            "qubits, reps=1 or entanglement='linear'"
        )
    if np.mean(exact**2) > 0.25:
        return "The states are nearly equal: scale the features up"
    other = "" if forecast.estimator == "reduced" else " or the projected kernel"
    return f"The states are too scattered: scale the features down, use fewer qubits{other}"


def _sample(rows: Floats) -> Floats:
    """Some rows and their nearest neighbours, which a narrow kernel still tells from the rest."""
    chosen = np.linspace(0, len(rows) - 1, LEAST_ROWS).astype(int)
    nearest = [np.argpartition(((rows - rows[one]) ** 2).sum(axis=1), 1)[1] for one in chosen]
    return rows.take(np.union1d(chosen, nearest), axis=0)


def _groups(job: EncodingJob[Any]) -> list[Indices]:
    """The features in groups of neighbours that are quick to simulate, or all in one."""
    features = np.arange(job.X.shape[1])
    return (
        [features] if job.qubits <= _WIDEST else np.array_split(features, -(-job.qubits // _GROUP))
    )


def _states(job: EncodingJob[Any], rows: Floats, group: Indices) -> Complexes:
    """The states of a group of features. A Pauli map's gates between groups are left out."""
    if len(group) < rows.shape[1]:
        rows = rows[:, group]
        job = job.replace(
            X=rows, angles=None if job.angles is None else job.angles[group], blocks=None
        )
    circuit = job.template.circuit
    return np.array([Statevector(circuit.assign_parameters(row)).data for row in job.values(rows)])
