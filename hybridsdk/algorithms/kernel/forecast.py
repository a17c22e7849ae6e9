"""The noise that a design will meet, predicted for the diagnosis and for tuning."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from hybridsdk.algorithms.kernel import flips, paulis
from hybridsdk.algorithms.kernel.design import CALIBRATION_SHOTS, Design
from hybridsdk.algorithms.kernel.tomography import string_shots
from hybridsdk.arrays import Floats


@dataclass(frozen=True)
class Forecast:
    """Shot noise on a depolarised device, after mitigation.

    `estimator` is `"overlap"`, `"pauli"` or, for Bloch vectors, `"reduced"`.
    """

    design: Design
    estimator: str

    @functools.cached_property
    def survival(self) -> float:
        return self.design.survival(self.estimator)

    def at(self, shots: int) -> "Forecast":
        """The same circuits on the same qubits, with other shots."""
        blocks = self.design.blocks and self.design.blocks[:shots]
        return Forecast(replace(self.design, shots=shots, blocks=blocks), self.estimator)

    def errors(self, exact: Floats) -> Floats:
        """The standard errors of fidelities or, if reduced, of Bloch vectors."""
        shots, survival = self.design.taken(self.design.shots), self.survival
        if self.estimator == "reduced":
            variances = survival**-self._spoiled - exact**2
        elif self.estimator == "pauli":
            variances = exact * (1 - exact) / survival**2
        elif self._tolerates_flips:
            variances = flips.forecast_variances(exact, survival)
        else:
            chances = survival * exact + (1 - survival) / 2.0**self.design.job.qubits
            variances = chances * (1 - chances) / survival**2
        errors: Floats = np.sqrt((variances.clip(0) + 1 / shots) / shots)
        return errors

    def typical_error(self, exact: Floats) -> float:
        """The root mean square of the `errors`."""
        return float(np.sqrt(np.mean(self.errors(exact) ** 2)))

    def measured_matrix(self, exact: Floats, rng: np.random.Generator, symmetric: bool) -> Floats:
        """What overlap circuits might give for a matrix of fidelities."""
        blurred = self.blurred(exact, rng)
        if symmetric:
            blurred = np.triu(blurred) + np.triu(blurred, 1).T
        return np.where(exact > 1 - 1e-12, 1.0, blurred)  # equal rows are not measured

    def blurred(self, exact: Floats, rng: np.random.Generator) -> Floats:
        """What might be measured for exact fidelities, Pauli expectations or Bloch vectors."""
        survival, noise = self.survival, rng.standard_normal(exact.shape)
        if self.estimator == "reduced":
            return exact + noise * self.errors(exact)
        if self.estimator == "pauli":
            errors = np.sqrt((survival**-2 - exact**2).clip(0) / string_shots(self.design))
            return paulis.purified(exact + noise * errors)[0]
        variance = 1 / survival - 1
        if self._tolerates_flips:
            variance = float(flips.forecast_variances(np.ones(1), survival)[0])
        echo = np.sqrt(variance / (CALIBRATION_SHOTS * self.design.shots)) / 2
        gains = 1 + np.add.outer(*(rng.normal(0, echo, size) for size in exact.shape))
        fidelities: Floats = ((exact + noise * self.errors(exact)) * gains).clip(0, 1)
        return fidelities

    @property
    def _spoiled(self) -> float:
        """Twice the share of the qubits that an error spoils, and at most 1."""
        qubits = self.design.job.qubits
        reach = 1 + self.design.pauli.two_qubit_gates / max(qubits - 1, 1) / 2
        return min(2 * reach / qubits, 1.0)

    @property
    def _tolerates_flips(self) -> bool:
        """Whether all-zero shots will be rare, while errors stay local at two flips each."""
        design, survival = self.design, self.survival
        local = -2 * np.log(survival) <= flips.MOST_FLIPPED * design.job.qubits
        return design.calibrates and survival < flips.LEAST_SURVIVAL and bool(local)
