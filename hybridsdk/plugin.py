"""The plugin API: all that a backend may import from hybridsdk."""

from hybridsdk.algorithms.protocol import Algorithm, Batch
from hybridsdk.algorithms.registry import register_algorithm
from hybridsdk.arrays import Bits, Complexes, Floats, Indices, Seeds
from hybridsdk.backends.adapters import adapt
from hybridsdk.backends.bloch import bloch_vectors
from hybridsdk.backends.capabilities import (
    AnnealCapabilities,
    Billing,
    GateCapabilities,
    SolverCapabilities,
)
from hybridsdk.backends.draws import draw_bits, split_measurements
from hybridsdk.backends.expectations import pauli_expectations
from hybridsdk.backends.fidelities import fidelities, fidelity_gradient
from hybridsdk.backends.interfaces import (
    AnnealBackend,
    BackendOptions,
    ClassicalSolver,
    GateBackend,
    require_module,
)
from hybridsdk.backends.newton import SOLVED_GAP, solve_dual
from hybridsdk.backends.qaoa import QaoaShortcut
from hybridsdk.backends.queue import Memo, Queue, Status
from hybridsdk.backends.requests import (
    Calibrated,
    QuboRequest,
    Reads,
    SampleRequest,
    SearchRequest,
    Shortcut,
    StateRequest,
)
from hybridsdk.backends.search import Search
from hybridsdk.backends.shortcuts import (
    BlochShortcut,
    ChainShortcut,
    Clock,
    GradientShortcut,
    HHLShortcut,
    KernelShortcut,
    PauliShortcut,
    Simulation,
)
from hybridsdk.backends.translation import translate
from hybridsdk.errors import (
    BudgetExceeded,
    ConfigurationError,
    HybridError,
    RateLimited,
    TransientError,
    Unavailable,
    Unsuitable,
)
from hybridsdk.jit import jit
from hybridsdk.jobs.base import Job, Result
from hybridsdk.jobs.circuits.angles import Angle, AngleTable
from hybridsdk.jobs.circuits.normal_form import normal_form
from hybridsdk.jobs.classical import LinearSystem, Minimization, Problem, Solution, SvmDual
from hybridsdk.jobs.gram import DenseGram, FactoredGram
from hybridsdk.jobs.integer_program import IntegerProgram
from hybridsdk.jobs.qubo import QuboJob, QuboMatrix, qubo_energies
from hybridsdk.jobs.template import Template
from hybridsdk.journal.remote import submit_and_wait
from hybridsdk.seeds import derive_seed, fresh_seed, mix
from hybridsdk.threads import ForkSafeLock, after_fork, serial_blas, spans, thread_count, thread_map

__all__ = [
    "SOLVED_GAP",
    "Algorithm",
    "Angle",
    "AngleTable",
    "AnnealBackend",
    "AnnealCapabilities",
    "BackendOptions",
    "Batch",
    "Billing",
    "Bits",
    "BlochShortcut",
    "BudgetExceeded",
    "Calibrated",
    "ChainShortcut",
    "ClassicalSolver",
    "Clock",
    "Complexes",
    "ConfigurationError",
    "DenseGram",
    "FactoredGram",
    "Floats",
    "ForkSafeLock",
    "GateBackend",
    "GateCapabilities",
    "GradientShortcut",
    "HHLShortcut",
    "HybridError",
    "Indices",
    "IntegerProgram",
    "Job",
    "KernelShortcut",
    "LinearSystem",
    "Memo",
    "Minimization",
    "PauliShortcut",
    "Problem",
    "QaoaShortcut",
    "QuboJob",
    "QuboMatrix",
    "QuboRequest",
    "Queue",
    "RateLimited",
    "Reads",
    "Result",
    "SampleRequest",
    "Search",
    "SearchRequest",
    "Seeds",
    "Shortcut",
    "Simulation",
    "Solution",
    "SolverCapabilities",
    "StateRequest",
    "Status",
    "SvmDual",
    "Template",
    "TransientError",
    "Unavailable",
    "Unsuitable",
    "adapt",
    "after_fork",
    "bloch_vectors",
    "derive_seed",
    "draw_bits",
    "fidelities",
    "fidelity_gradient",
    "fresh_seed",
    "jit",
    "mix",
    "normal_form",
    "pauli_expectations",
    "qubo_energies",
    "register_algorithm",
    "require_module",
    "serial_blas",
    "solve_dual",
    "spans",
    "split_measurements",
    "submit_and_wait",
    "thread_count",
    "thread_map",
    "translate",
]
