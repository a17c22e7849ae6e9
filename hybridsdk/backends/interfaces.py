"""The three interfaces. A plugin writes `capabilities` and one working method."""

import functools
import importlib.util
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError
from qiskit import QuantumCircuit, transpile
from qiskit.transpiler import TranspilerError

from hybridsdk.arrays import Bits, Complexes
from hybridsdk.backends.capabilities import (
    AnnealCapabilities,
    Billing,
    Capabilities,
    GateCapabilities,
    SolverCapabilities,
)
from hybridsdk.backends.queue import Queue
from hybridsdk.backends.requests import QuboRequest, Reads, SampleRequest, Shortcut, StateRequest
from hybridsdk.backends.shortcuts import Simulation
from hybridsdk.errors import ConfigurationError, Unavailable
from hybridsdk.jobs.base import Kind
from hybridsdk.jobs.classical import Problem, Solution

_FREE = Billing()


class BackendOptions(BaseModel):
    """A plugin's options, as typed fields. Unknown ones are refused: a typo can cost QPU time.

    Parameters
    ----------
    **data
        A value for any of the pydantic fields that the subclass declares.

    Attributes
    ----------
    incidental : tuple of str
        The options that do not change what is measured, such as time limits and prices. A rerun
        that changes only those still resumes; any other change makes a run of its own.
    """

    incidental: ClassVar[tuple[str, ...]] = ()

    model_config = ConfigDict(
        extra="forbid", frozen=True, arbitrary_types_allowed=True, defer_build=True
    )


class Backend(ABC):
    """What the three interfaces share. Construction is cheap and opens no connection.

    `target` is the part of a name after the colon, as in `ibm:ibm_fez`.
    """

    kind: ClassVar[Kind]
    Options: ClassVar[type[BackendOptions]] = BackendOptions
    takes_target: ClassVar[bool] = False

    plugin: str = ""
    """The entry point's name. Discovery sets it, for a class that does not."""

    def __init__(self, target: str | None = None, /, **options: Any) -> None:
        self.target = target
        if target is not None and not self.takes_target:
            raise ConfigurationError(f"{self.name!r}: this plugin takes no target after its name")
        try:
            self.options: Any = self.Options(**options)
        except ValidationError as error:
            # Only locations and rules are shown: a mistyped value may be a credential.
            faults = "; ".join(
                f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()
            )
            known = ", ".join(self.Options.model_fields) or "none"
            raise ConfigurationError(
                f"bad option for {self.name!r}: {faults} (its options: {known})"
            ) from None

    @property
    def name(self) -> str:
        """`plugin` or `plugin:target`. A plugin that picks a device sets `target` to it."""
        plugin = self.plugin or type(self).__name__
        return plugin if self.target is None else f"{plugin}:{self.target}"

    @functools.cached_property
    def listed_name(self) -> str:
        """Its `name` when a scheduler first listed it, before it had picked a device."""
        return self.name

    @property
    @abstractmethod
    def capabilities(self) -> Capabilities:
        """What the backend can do. It may connect to find out, and should then remember."""

    @property
    def billing(self) -> Billing:
        """What the backend charges. It must not connect."""
        return _FREE

    @property
    def queue(self) -> Queue[Any, Any] | None:
        """A remote backend's queue, which the scheduler then uses instead of `sample`."""
        return None

    def check(self) -> None:  # noqa: B027
        """Raise `Unavailable`, saying what to install or set, if need be. It must not connect."""

    def qpu_seconds(self, request: Any) -> float:
        """Estimate the device time of one submission. By default it follows from `billing`.

        Parameters
        ----------
        request : SampleRequest or QuboRequest
            The compiled request.

        Returns
        -------
        float
            The QPU seconds.
        """
        billing = self.billing
        executions: int = request.executions
        return billing.seconds_per_submission + billing.seconds_per_execution * executions

    def describe(self) -> dict[str, Any]:
        """What a record should say of the backend, such as its calibration and its libraries.

        Returns
        -------
        dict
            JSON data, with no credentials.
        """
        return {}

    def close(self) -> None:  # noqa: B027
        """Release connections and threads. Later use opens them again."""

    def __repr__(self) -> str:
        return f"<{self.kind} backend {self.name}>"


class GateBackend(Backend):
    """Runs circuits. A subclass needs only `capabilities` and `sample`.

    Parameters
    ----------
    target : str, optional
        The part of a name after the colon, for a class that sets `takes_target = True`. A
        plugin that picks a device sets `target` to it.
    **options
        The fields of the class's `Options`. The attribute `options` holds them once they are
        validated.

    Examples
    --------
    >>> import numpy as np
    >>> from qiskit.quantum_info import Statevector
    >>> from hybridsdk import KernelJob, Scheduler, plugin
    >>> class Tiny(plugin.GateBackend):
    ...     capabilities = plugin.GateCapabilities(max_qubits=8)
    ...
    ...     def sample(self, request):
    ...         body, readout = plugin.split_measurements(request.circuit)
    ...         rows = [body.assign_parameters(row) for row in request.values]
    ...         chances = abs(np.array([Statevector(row) for row in rows])) ** 2
    ...         shape = body.num_clbits, request.shots
    ...         return plugin.draw_bits(chances, readout, *shape, request.seeds)
    >>> Scheduler(gate=Tiny()).run(KernelJob("zz", [[0, 1], [1, 2]])).matrix.shape
    (2, 2)
    """

    kind = "gate"

    @property
    @abstractmethod
    def capabilities(self) -> GateCapabilities: ...

    @abstractmethod
    def sample(self, request: SampleRequest) -> Bits:
        """Run a circuit at each row of values.

        Parameters
        ----------
        request : SampleRequest
            The compiled circuit, its values and its shots.

        Returns
        -------
        ndarray of shape (rows, shots, clbits)
            The bits, with clbit 0 first. Shots may come in any order.
        """

    def states(self, request: StateRequest) -> Complexes:
        """Simulate a circuit exactly, on a backend that declares `exact_qubits`.

        Parameters
        ----------
        request : StateRequest
            The compiled circuit and its values.

        Returns
        -------
        ndarray of shape (rows, 2**qubits)
            The amplitudes, global phase included. Qubit 0 is the lowest bit of an index.
        """
        raise NotImplementedError("declares exact_qubits but has no states()")

    def run(self, request: Shortcut) -> Any:
        """Answer one of the `shortcuts` that the backend declares.

        Parameters
        ----------
        request : Shortcut
            The work.

        Returns
        -------
        object
            The answer that the shortcut's own docstring describes.
        """
        raise NotImplementedError("declares shortcuts but has no run()")

    def simulation(self, request: Any) -> Simulation | None:
        """Say how a request would be simulated, where the backend chooses among methods.

        Parameters
        ----------
        request : SampleRequest, StateRequest or Shortcut
            One submission. Nothing is run.

        Returns
        -------
        Simulation or None
            The method, for the plan, or None if there is nothing to say.

        Raises
        ------
        Unsuitable
            If no method can afford the request, which then goes to the next backend.
        """
        return None

    def compile(self, circuit: QuantumCircuit, qubits: Sequence[int] | None) -> QuantumCircuit:
        """Translate a circuit to this backend's gates. The scheduler does so once for each circuit.

        By default Qiskit transpiles it to the declared `target` or `basis_gates`.

        Parameters
        ----------
        circuit : QuantumCircuit
            The circuit, with its parameters unbound.
        qubits : sequence of int or None
            The physical qubits that it is to start on.

        Returns
        -------
        QuantumCircuit
            The circuit that `sample` or `states` will get. It may drop parameters, but not rename
            them.
        """
        target, basis = self.capabilities.target, self.capabilities.basis_gates
        if target is not None and circuit.num_clbits:
            return _fitted(circuit, target, qubits)
        if basis is not None:
            # Higher levels drop swaps, which would permute an exact state.
            return transpile(circuit, basis_gates=list(basis), optimization_level=0)
        return circuit


class AnnealBackend(Backend):
    """Samples QUBOs. A subclass needs only `capabilities` and `sample`.

    Parameters
    ----------
    target : str, optional
        The part of a name after the colon, for a class that sets `takes_target = True`. A
        plugin that picks a device sets `target` to it.
    **options
        The fields of the class's `Options`. The attribute `options` holds them once they are
        validated.

    Examples
    --------
    >>> import numpy as np
    >>> from hybridsdk import QuboJob, Scheduler, plugin
    >>> class Guesser(plugin.AnnealBackend):
    ...     capabilities = plugin.AnnealCapabilities()
    ...
    ...     def sample(self, request):
    ...         shape = request.reads, request.variables
    ...         return plugin.Reads(np.random.default_rng(request.seed).integers(2, size=shape))
    >>> Scheduler(anneal=Guesser()).run(QuboJob([[-1, 2], [0, -2]], seed=0)).energy
    -2.0
    """

    kind = "anneal"

    @property
    @abstractmethod
    def capabilities(self) -> AnnealCapabilities: ...

    @abstractmethod
    def sample(self, request: QuboRequest) -> Reads:
        """Sample a QUBO. The scheduler computes the energies.

        Parameters
        ----------
        request : QuboRequest
            The matrix and the number of reads.

        Returns
        -------
        Reads
            Exactly `request.reads` reads.
        """

    def max_reads(self, request: QuboRequest) -> int | None:
        """Give the most reads in one submission, where that depends on the problem.

        Parameters
        ----------
        request : QuboRequest
            The problem.

        Returns
        -------
        int or None
            The limit. By default it is that of `capabilities`.
        """
        return self.capabilities.max_reads


class ClassicalSolver(Backend):
    """Solves the kinds of problem that it declares in `capabilities`.

    Parameters
    ----------
    target : str, optional
        The part of a name after the colon, for a class that sets `takes_target = True`. A
        plugin that picks a device sets `target` to it.
    **options
        The fields of the class's `Options`. The attribute `options` holds them once they are
        validated.

    Examples
    --------
    >>> import numpy as np
    >>> from hybridsdk import Scheduler, plugin
    >>> class Elimination(plugin.ClassicalSolver):
    ...     capabilities = plugin.SolverCapabilities(problems=(plugin.LinearSystem,))
    ...
    ...     def solve(self, problem):
    ...         return plugin.Solution(np.linalg.solve(problem.A, problem.b))
    >>> Scheduler(classical=Elimination()).run(plugin.LinearSystem([[2.0]], [1.0])).x
    array([0.5])
    """

    kind = "classical"

    @property
    @abstractmethod
    def capabilities(self) -> SolverCapabilities: ...

    @abstractmethod
    def solve(self, problem: Problem) -> Solution:
        """Solve one problem.

        Parameters
        ----------
        problem : Problem
            A problem of one of the declared kinds.

        Returns
        -------
        Solution
            A solution whose `x` has the problem's `shape`.
        """


def _fitted(circuit: QuantumCircuit, target: Any, qubits: Sequence[int] | None) -> QuantumCircuit:
    """A measured circuit in a target's gates."""
    fit = functools.partial(transpile, target=target, optimization_level=2, seed_transpiler=0)
    if qubits is None:
        fitted = fit(circuit)
    else:
        try:
            # With routing on, Qiskit would drop the swaps of a routed circuit and route it anew.
            fitted = fit(circuit, initial_layout=list(qubits), routing_method="none")
        except TranspilerError:
            fitted = fit(circuit, initial_layout=list(qubits))
    fitted.global_phase = 0  # it cannot be measured, and is slow to bind for packed circuits
    return fitted


def require_module(module: str, extra: str) -> None:
    """For `check`: raise `Unavailable`, saying what to install, if a module is missing.

    Parameters
    ----------
    module : str
        The module, which is not imported.
    extra : str
        The extra of hybridsdk's that provides it.
    """
    try:
        found = importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:
        found = False
    if not found:
        raise Unavailable(
            f"{module} is not installed; in hybridsdk's folder, run: pip install '.[{extra}]'"
        )
