"""The `aer` backend."""

import functools
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field, field_validator
from qiskit import QuantumCircuit
from qiskit.circuit.library import get_standard_gate_name_mapping

from hybridsdk.plugin import (
    BackendOptions,
    Bits,
    ChainShortcut,
    Complexes,
    GateBackend,
    GateCapabilities,
    SampleRequest,
    Shortcut,
    StateRequest,
    Unavailable,
    translate,
)
from hybridsdk_aer.noise import ModelNoise, Noise
from hybridsdk_aer.simulator import DENSE_QUBITS, Simulator

_MPS_QUBITS = 63  # Aer's own limit for this method
_SHALLOW_QUBITS = 256  # for a noisy circuit that a tensor network can sample
_SET_HERE = {"method", "device", "noise_model", "shots", "memory", "seed_simulator"}


class AerBackend(GateBackend):
    """Exact where it can be. With a noise model it only samples, at any width if shallow."""

    class Options(BackendOptions):
        method: Literal[
            "automatic", "statevector", "density_matrix", "matrix_product_state", "tensor_network"
        ] = Field("automatic", description="Aer's simulation method")
        device: Literal["CPU", "GPU"] = Field("CPU", description="GPU needs qiskit-aer-gpu")
        noise_model: Any = Field(None, description="a qiskit_aer NoiseModel")
        simulator_options: dict[str, Any] = Field({}, description="passed on to AerSimulator")

        @field_validator("noise_model")
        @classmethod
        def _is_a_model(cls, model: Any) -> Any:
            from qiskit_aer.noise import NoiseModel

            if not isinstance(model, NoiseModel | None):
                raise ValueError(f"expected a qiskit_aer NoiseModel, got {type(model).__name__}")
            return model

        @field_validator("simulator_options")
        @classmethod
        def _overrides_nothing(cls, options: dict[str, Any]) -> dict[str, Any]:
            if taken := sorted(_SET_HERE.intersection(options)):
                raise ValueError(f"{taken[0]} comes from the job or from an option of that name")
            return options

    options: Options

    def check(self) -> None:
        if self.options.device == "GPU" or self.options.method == "tensor_network":
            from qiskit_aer import AerSimulator

            if "GPU" not in AerSimulator().available_devices():
                raise Unavailable("this build of Aer has no GPU support; install qiskit-aer-gpu")

    @functools.cached_property
    def capabilities(self) -> GateCapabilities:
        method = self.options.method
        qubits = {"density_matrix": DENSE_QUBITS // 2, "matrix_product_state": _MPS_QUBITS}
        if self._noisy and self.options.device == "CPU" and not self.options.simulator_options:
            qubits["automatic"] = _SHALLOW_QUBITS
        pure = not self._noisy and method != "density_matrix"
        exact_qubits = {"matrix_product_state": 20}.get(method, DENSE_QUBITS)
        products = pure and method in ("automatic", "matrix_product_state")
        return GateCapabilities(
            max_qubits=qubits.get(method, DENSE_QUBITS),
            exact_qubits=exact_qubits if pure else 0,
            noisy=self._noisy,
            shortcuts=(ChainShortcut,) if products else (),
        )

    def compile(self, circuit: QuantumCircuit, qubits: Sequence[int] | None) -> QuantumCircuit:
        # Only plain gates are kept: Aer crashes on the multiplexer of an inverted preparation.
        basis = {*get_standard_gate_name_mapping(), "unitary"} - {"delay", "reset"}
        basis &= set(self._simulator.aer.configuration().basis_gates)
        if self.capabilities.shortcuts and not circuit.num_clbits:
            # The circuit may be wanted as a matrix product, and that method has fewer gates.
            basis &= _matrix_product_gates()
        if qubits is not None:
            placed = QuantumCircuit(max(qubits) + 1, circuit.num_clbits)
            circuit = placed.compose(circuit, list(qubits))
        if not self._noisy:
            return translate(circuit, basis)
        # Noise attaches to gate names, so any gate outside the model's basis would stay ideal.
        model = self.options.noise_model
        modelled = {*model.basis_gates, *model.noise_instructions}
        return translate(circuit, basis & modelled, model.noise_instructions, basis)

    def states(self, request: StateRequest) -> Complexes:
        return self._simulator.states(request)

    def run(self, request: Shortcut) -> Any:
        assert isinstance(request, ChainShortcut)
        return self._simulator.matrix_products(request)

    def sample(self, request: SampleRequest) -> Bits:
        return self._simulator.sample(request)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_simulator"}

    @property
    def _noisy(self) -> bool:
        return self.options.noise_model is not None and not self.options.noise_model.is_ideal()

    @functools.cached_property
    def _simulator(self) -> Simulator:
        noise = ModelNoise(self.options.noise_model) if self._noisy else Noise()
        chosen = self.options.model_dump(include={"method", "device"}, exclude_defaults=True)
        return Simulator(noise, **chosen, **self.options.simulator_options)


@functools.cache
def _matrix_product_gates() -> frozenset[str]:
    from qiskit_aer import AerSimulator

    return frozenset(AerSimulator(method="matrix_product_state").configuration().basis_gates)
