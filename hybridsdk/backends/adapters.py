"""Qiskit's backends and samplers, and dimod's samplers, as backends that need no plugin."""

import dataclasses
import functools
import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Qubit
from qiskit.converters import circuit_to_dag, dag_to_circuit

from hybridsdk.arrays import Bits
from hybridsdk.backends.capabilities import AnnealCapabilities, Billing, GateCapabilities
from hybridsdk.backends.interfaces import AnnealBackend, Backend, GateBackend, require_module
from hybridsdk.backends.requests import QuboRequest, Reads, SampleRequest
from hybridsdk.backends.translation import translate
from hybridsdk.errors import ConfigurationError, HybridError
from hybridsdk.jobs.base import Kind
from hybridsdk.jobs.circuits.normal_form import STANDARD_GATES
from hybridsdk.seeds import derive_seed

# Classes are known by their own module, and not by their bases: a subclass may be a paid one.
_AER_SAMPLER = "qiskit_aer.primitives.sampler_v2"
_BACKEND_SAMPLER = "qiskit.primitives.backend_sampler_v2"
_STATE_SAMPLER = "qiskit.primitives.statevector_sampler"
_SIMULATORS = (
    _STATE_SAMPLER,
    "qiskit.providers.basic_provider",
    "qiskit.providers.fake_provider",
    "qiskit_aer.backends",
    "qiskit_ibm_runtime.fake_provider",
    "dimod.reference.samplers",
    "dwave.samplers",
    "dwave.system.testing",
    "openjij.sampler",
    "hybridsdk_native",
)
_COMPOSITES = ("dimod.reference.composites", "dwave.preprocessing", "dwave.system.composites")
_RUNTIME = "qiskit_ibm_runtime"

# Aer, which may stand behind any sampler, binds the parameters of these gates wrongly.
_MISBOUND = {"cp", "crx", "cry", "crz", "cu", "cu1", "cu3"}
# Aer lists other gates too, and crashes on some, such as an inverted state preparation's.
_PLAIN_GATES = frozenset(STANDARD_GATES) | {"unitary"}
_COMMON_GATES = "rx", "ry", "rz", "h", "cx"
_SIMULATED_QUBITS, _UNKNOWN_QUBITS = 24, 1000
_NARROW = 8  # qubits that a simulator takes quickly even with noise
_SET_BY_THE_JOB = {"shots", "seed_simulator", "parameter_binds", "num_reads", "seed"}


def adapt(
    engine: Any, billing: Billing | None = None, *, name: str | None = None, **parameters: Any
) -> Backend:
    """A Qiskit `BackendV2` or V2 sampler, or a dimod sampler, as a backend.

    Parameters
    ----------
    engine : BackendV2, BaseSamplerV2 or dimod.Sampler
        What runs the circuits or samples the QUBOs.
    billing : Billing, optional
        What it charges. All but known local simulators need one: `Billing()` says that the engine
        is free, and one with any figure is metered.
    name : str, optional
        The name that plans and budgets know it by. By default, the engine's own.
    **parameters
        Passed to each call of the engine's `run` or `sample`.

    Returns
    -------
    Backend
        A gate or anneal backend, to list in a `Scheduler`.

    Examples
    --------
    >>> from qiskit.primitives import StatevectorSampler
    >>> from hybridsdk import Scheduler, adapt
    >>> scheduler = Scheduler(gate=adapt(StatevectorSampler()))
    """
    for adapter in (QiskitAdapter, DimodAdapter):
        if adaptable(adapter.kind, engine):
            return adapter(engine, billing, name, parameters)
    raise TypeError(
        "expected an instance of a Qiskit BackendV2, a Qiskit V2 sampler or a dimod sampler, "
        f"got {type(engine).__name__}"
    )


def adaptable(kind: Kind, engine: Any) -> bool:
    """Whether `adapt` makes a backend of this kind of `engine`."""
    if kind == "gate":
        from qiskit.primitives import BaseSamplerV2
        from qiskit.providers import BackendV2

        return isinstance(engine, BackendV2 | BaseSamplerV2)
    from dimod.core.sampler import Sampler

    return kind == "anneal" and isinstance(engine, Sampler)


class _Adapter(Backend):
    takes_target = True

    def __init__(
        self, engine: Any, billing: Billing | None, name: str | None, parameters: dict[str, Any]
    ) -> None:
        super().__init__(name or getattr(_device(engine), "name", None) or type(engine).__name__)
        if taken := sorted(_SET_BY_THE_JOB.intersection(parameters)):
            raise ConfigurationError(f"{self.name}: {taken[0]} comes from each job")
        self._engine, self._parameters, self._local = engine, parameters, _is_local(engine)
        self._billing = self._checked(Billing() if billing is None and self._local else billing)

    @property
    def billing(self) -> Billing:
        return self._billing

    def __getstate__(self) -> dict[str, Any]:
        if self._billing.metered and not self._local:
            raise HybridError(
                f"{self.name} is not pickled, since it may hold credentials; use threads, not "
                "processes, or a plugin"
            )
        return {name: value for name, value in vars(self).items() if name != "_sampler"}

    @property
    def _simulated(self) -> bool:
        return self._local or not self._billing.metered

    def _checked(self, billing: Billing | None) -> Billing:
        if billing is None:
            raise ConfigurationError(
                f"{self.name} is not known to be a local simulator, so it may cost money. Pass "
                "adapt(it, Billing(price_per_execution=...)) with what it charges, or "
                "adapt(it, Billing()) if it is free; import both from hybridsdk"
            )
        if not isinstance(billing, Billing):
            raise TypeError(f"billing must be a Billing, got {type(billing).__name__}")
        if not all(0 <= figure < np.inf for figure in billing.figures):
            raise ConfigurationError(f"{self.name}: times and prices must be finite and at least 0")
        if billing == Billing():
            return billing
        if not billing.seconds_per_submission + billing.seconds_per_execution + billing.cost(1, 0):
            raise ConfigurationError(
                f"{self.name}: no budget could limit this billing; give the seconds or the price "
                "of a submission or an execution"
            )
        return dataclasses.replace(billing, metered=True)


class QiskitAdapter(_Adapter, GateBackend):
    """Samples on a `BackendV2` or a V2 sampler."""

    plugin = "qiskit"

    @functools.cached_property
    def capabilities(self) -> GateCapabilities:
        device = _device(self._engine)
        target = getattr(device, "target", None)
        modelled = self._noise_model is not None
        basis: set[str] = set(_COMMON_GATES if target is None else target.operation_names)
        if modelled:  # noise attaches to gate names, so any other gate would stay ideal
            basis &= {*self._noise_model.basis_gates, *self._noise_model.noise_instructions}
        unconstrained = target is None or ("cx" in basis and target.build_coupling_map() is None)
        return GateCapabilities(
            simulated=self._simulated,
            seeded=self._seeded,
            max_qubits=getattr(target, "num_qubits", None)
            or (_SIMULATED_QUBITS if self._local else _UNKNOWN_QUBITS),
            noisy=modelled or not self._simulated or _has_errors(target),
            max_rows=getattr(device, "max_circuits", None) or None,
            basis_gates=tuple(sorted(basis & _PLAIN_GATES)) if unconstrained else None,
            target=None if unconstrained else target,
        )

    def compile(self, circuit: QuantumCircuit, qubits: Sequence[int] | None) -> QuantumCircuit:
        # One register, so that an outcome is one string of bits.
        flat = QuantumCircuit(circuit.num_qubits, circuit.num_clbits).compose(circuit)
        if (basis := self.capabilities.basis_gates) is None:
            return super().compile(translate(flat, {*STANDARD_GATES, "delay"}), qubits)
        if (model := self._noise_model) is None:
            return translate(flat, basis)
        from qiskit_aer import AerSimulator

        if qubits is not None:  # since the model may have errors for named qubits
            flat = QuantumCircuit(max(qubits) + 1, flat.num_clbits).compose(flat, list(qubits))
        supported = AerSimulator().configuration().basis_gates
        return translate(flat, basis, model.noise_instructions, supported)

    def sample(self, request: SampleRequest) -> Bits:
        circuit, shots = request.circuit, request.shots
        if not self._seeded:
            return self._run(circuit, request.values, shots, None)
        # A run takes one seed, and a row's shots must not depend on the other rows.
        rows = zip(request.values[:, None], request.seeds.tolist(), strict=True)
        return np.concatenate([self._run(circuit, row, shots, seed) for row, seed in rows])

    @property
    def _runs_backend(self) -> bool:
        """Samplers that only pass circuits on are bypassed, as their seed is fixed for all runs."""
        passes_on = _comes_from(self._engine, _AER_SAMPLER, _BACKEND_SAMPLER)
        return passes_on or _device(self._engine) is self._engine

    @property
    def _noise_model(self) -> Any:
        """Aer's model of the engine's noise, if it has one that is not ideal."""
        options = getattr(_device(self._engine), "options", None)
        model = self._run_options.get("noise_model") or getattr(options, "noise_model", None)
        return None if model is None or model.is_ideal() else model

    @property
    def _seeded(self) -> bool:
        return self._local and (self._runs_backend or _comes_from(self._engine, _STATE_SAMPLER))

    @property
    def _run_options(self) -> dict[str, Any]:
        own = getattr(getattr(self._engine, "options", None), "run_options", None) or {}
        return {key: own[key] for key in own.keys() - _SET_BY_THE_JOB} | self._parameters

    def _run(self, circuit: QuantumCircuit, values: Any, shots: int, seed: int | None) -> Bits:
        sampler, device = self._engine, _device(self._engine)
        if _comes_from(sampler, f"{_RUNTIME}.ibm_backend"):  # whose own `run` only raises
            from qiskit_ibm_runtime import SamplerV2

            sampler = SamplerV2(mode=device)
        elif self._runs_backend:
            seeding = {} if seed is None else {"seed_simulator": seed >> 33}
            # A simulator holds all of a circuit's qubits at once, and packed copies fill a chip.
            parts = _independent_parts(circuit) if self._local else [circuit]
            bound = [
                part.assign_parameters(
                    dict(zip(circuit.parameters, row, strict=True)), strict=False
                )
                for row in values
                for part in parts
            ]
            result = device.run(bound, shots=shots, **seeding, **self._run_options).result()
            counts = map(result.get_counts, range(len(bound)))
            bits = np.array([_shots(one, circuit.num_clbits) for one in counts])
            return _joined(bits.reshape(len(values), len(parts), shots, -1), seed)
        elif seed is not None:
            sampler = type(sampler)(seed=np.random.default_rng(seed))
        misbound = not _MISBOUND.isdisjoint(circuit.count_ops())
        pubs = list(map(circuit.assign_parameters, values)) if misbound else [(circuit, values)]
        results = sampler.run(pubs, shots=shots, **self._parameters).result()
        bits = np.array([one.join_data().to_bool_array(order="little") for one in results])
        return bits.view(np.uint8).reshape(len(values), -1, circuit.num_clbits)


class DimodAdapter(_Adapter, AnnealBackend):
    """Samples on a dimod sampler. One that takes no `num_reads` gives its best read a call."""

    plugin = "dimod"

    @functools.cached_property
    def capabilities(self) -> AnnealCapabilities:
        takes, reads = self._keywords, self._engine.properties.get("num_reads_range", [None])[-1]
        # Neither a search that stops by the clock nor a composite's own choices repeat.
        repeats = "seed" in takes and not takes & {"timeout", "time_limit"}
        return AnnealCapabilities(
            simulated=self._simulated,
            seeded=self._local and repeats and not hasattr(self._sampler, "children"),
            max_variables=len(getattr(self._engine, "nodelist", ())) or None,
            default_reads=10 if "num_reads" in takes else 1,
            max_reads=reads if "num_reads" in takes else 1,
        )

    def sample(self, request: QuboRequest) -> Reads:
        import dimod

        bqm, parts, missing = request.to_bqm(), list[Any](), request.reads
        # OpenJij's samplers keep a run's state, and one gives every read of a run the same seed.
        singly = _comes_from(self._engine, "openjij")
        while missing > 0:
            seed = derive_seed(request.seed, missing) % 2**31
            job = {
                "num_reads": 1 if singly else missing,
                "num_sweeps": request.sweeps,
                "seed": seed,
            }
            given = {key: job[key] for key in self._keywords & job.keys() if job[key] is not None}
            sampler = type(self._engine)() if singly else self._sampler
            parts.append(sampler.sample(bqm, **(self._parameters | given)))
            got = int(parts[-1].record.num_occurrences.sum())
            # Some samplers return fewer than they are asked for. Another call must cost nothing.
            missing = missing - got if got and (singly or not self._billing.metered) else 0
        lowest = dimod.concatenate(parts).truncate(request.reads)  # type: ignore[no-untyped-call]
        reads = Reads.from_sampleset(lowest)
        kept = slice(request.reads)
        breaks = None if reads.chain_breaks is None else reads.chain_breaks[kept]
        return Reads(reads.bits[kept], breaks)

    @functools.cached_property
    def _sampler(self) -> Any:
        """The engine, made to take any graph."""
        from dimod.core.structured import Structured

        if not isinstance(self._engine, Structured):
            return self._engine
        require_module("dwave.system", "dwave")
        from dwave.system import EmbeddingComposite

        return EmbeddingComposite(self._engine)

    @functools.cached_property
    def _keywords(self) -> set[str]:
        # OpenJij's `parameters` leave out most of what its samplers take.
        return {*self._engine.parameters, *inspect.signature(self._engine.sample).parameters}


def _comes_from(engine: Any, *modules: str) -> bool:
    return f"{type(engine).__module__}.".startswith(tuple(f"{module}." for module in modules))


def _device(engine: Any) -> Any:
    """The `BackendV2` that an engine is or runs on, or None if it names none."""
    from qiskit.providers import BackendV2

    if isinstance(engine, BackendV2):
        return engine
    device = getattr(engine, "backend", None) or getattr(engine, "_backend", None)
    device = device() if inspect.ismethod(device) else device
    return device if isinstance(device, BackendV2) else None


def _is_local(engine: Any) -> bool:
    if _comes_from(engine, *_SIMULATORS):
        return True
    if _comes_from(engine, *_COMPOSITES):
        return all(map(_is_local, engine.children))
    passes_on = _comes_from(engine, _AER_SAMPLER, _BACKEND_SAMPLER, _RUNTIME)
    return passes_on and _comes_from(_device(engine), *_SIMULATORS)


def _has_errors(target: Any) -> bool:
    places = () if target is None else target.values()
    return any(one is not None and one.error for place in places for one in place.values())


def _independent_parts(circuit: QuantumCircuit) -> list[QuantumCircuit]:
    """The measured groups of qubits that no gate joins, if together they are too wide."""
    dag = circuit_to_dag(circuit)
    if dag.num_qubits() - sum(isinstance(wire, Qubit) for wire in dag.idle_wires()) <= _NARROW:
        return [circuit]
    return [dag_to_circuit(one) for one in dag.separable_circuits() if "measure" in one.count_ops()]


def _joined(bits: Bits, seed: int | None) -> Bits:
    """Shots of whole circuits from those of their parts, which come sorted by outcome."""
    if bits.shape[1] > 1:
        rng = np.random.default_rng(seed)
        for part in bits.swapaxes(0, 1):
            part[:] = rng.permutation(part, axis=1)
    joined: Bits = bits.max(axis=1)
    return joined


def _shots(counts: dict[str, int], clbits: int) -> Bits:
    """Counts as shots. Qiskit writes clbit 0 last."""
    outcomes = [[int(bit) for bit in reversed(key.zfill(clbits))] for key in counts]
    return np.repeat(np.array(outcomes, dtype=np.uint8), list(counts.values()), axis=0)
