"""Chooses one of the account's solvers."""

from typing import Any, TypeAlias

from hybridsdk.plugin import ConfigurationError, Unavailable
from hybridsdk_leap.account import read_account
from hybridsdk_leap.hybrid import Hybrid
from hybridsdk_leap.options import LeapOptions
from hybridsdk_leap.qpu import Chip, Qpu
from hybridsdk_leap.service import Service

Solver: TypeAlias = Qpu | Hybrid


def choose_solver(service: Service, target: str | None, options: LeapOptions) -> Solver:
    """The solver that `target` names, or else the best one online of the kind that it asks for.

    A named solver is opened even if it is offline, so that its finished work can be fetched.
    """
    solvers = {one.identity.name: one for one in service.solvers() if _kind(one)}
    if target in (None, "hybrid"):
        kind = target or "qpu"
        target = _configured(solvers, kind) or _best(solvers, kind)
    if target not in solvers:
        raise Unavailable(
            f"this account has no solver {target!r} that takes QUBOs; "
            f"it has {', '.join(sorted(solvers)) or 'none'}"
        )
    chosen = solvers[target]
    return Qpu(Chip(chosen), options) if _kind(chosen) == "qpu" else Hybrid(chosen, options)


def _kind(solver: Any) -> str | None:
    category: str = solver.properties.get("category", "")
    problem = {"qpu": "ising", "hybrid": "bqm"}.get(category)
    return category if problem in solver.properties["supported_problem_types"] else None


def _configured(solvers: dict[str, Any], kind: str) -> str | None:
    """The solver in the user's Ocean settings, unless it is of the other kind."""
    query = read_account().config.solver
    name: str | None = query.get("name__eq") or query.get("identity__eq", {}).get("name")
    if query and not name:
        raise ConfigurationError(
            "the D-Wave settings choose a solver by its features, and hybridsdk needs a name; "
            f"use leap:<solver> with one of {', '.join(sorted(solvers))}"
        )
    return None if name in solvers and _kind(solvers[name]) != kind else name


def _best(solvers: dict[str, Any], kind: str) -> str:
    """As Ocean's samplers choose: the QPU with the most qubits, or the latest hybrid solver."""
    ranks = {
        name: len(one.properties["qubits"]) if kind == "qpu" else one.properties["version"]
        for name, one in solvers.items()
        if _kind(one) == kind and one.status.upper() == "ONLINE"
    }
    if not ranks:
        raise Unavailable(f"this account has no {'QPU' if kind == 'qpu' else kind} solver online")
    return max(ranks, key=ranks.__getitem__)
