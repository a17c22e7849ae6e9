"""The noise that a design will meet, foretold for the diagnosis and for tuning."""

from dataclasses import dataclass

import numpy as np

from hybridsdk.algorithms.kernel import paulis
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

    @property
    def survival(self) -> float:
        return self.design.survival(self.estimator)

    def errors(self, exact: Floats) -> Floats:
        """The standard errors of fidelities or, if reduced, of Bloch vectors."""
        shots, survival = self.design.shots, self.survival
        if self.estimator == "reduced":
            # An error spoils about half of the qubits.
            variances = 1 / survival - exact**2
        elif self.estimator == "pauli":
            variances = exact * (1 - exact) / survival**2
        else:
            chances = survival * exact + (1 - survival) / 2.0**self.design.job.qubits
            variances = chances * (1 - chances) / survival**2
        errors: Floats = np.sqrt((variances.clip(0) + 1 / shots) / shots)
        return errors

    def blurred(self, exact: Floats, rng: np.random.Generator) -> Floats:
        """What might be measured for exact fidelities, Pauli expectations or Bloch vectors."""
        survival, noise = self.survival, rng.standard_normal(exact.shape)
        if self.estimator == "reduced":
            return exact + noise * self.errors(exact)
        if self.estimator == "pauli":
            errors = np.sqrt((survival**-2 - exact**2).clip(0) / string_shots(self.design))
            return paulis.purified(exact + noise * errors)[0]
        echo = np.sqrt((1 / survival - 1) / (CALIBRATION_SHOTS * self.design.shots)) / 2
        gains = 1 + np.add.outer(*(rng.normal(0, echo, size) for size in exact.shape))
        fidelities: Floats = ((exact + noise * self.errors(exact)) * gains).clip(0, 1)
        return fidelities
