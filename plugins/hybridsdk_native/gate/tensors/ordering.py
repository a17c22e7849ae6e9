"""The order in which to sum a network's variables out, which decides what that costs."""

import heapq
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from hybridsdk_native.gate.tensors.network import Factor, Network

MAX_WIDTH = 16
"""The most variables that a tensor may have. One such takes 32 MiB for a vector of rows."""
ALONG_A_LINE, IN_ANY_ORDER = "matrix product states", "a tensor network"
LIGHT_CONES = "light cones"
_STEP_WORK = 8  # what starting a step costs, in products
_NARROW = 3  # an order this narrow leaves little for another to gain


class Order(NamedTuple):
    """Variables in the order of summing."""

    variables: list[int]
    width: int
    """The most variables of any tensor on the way."""
    work: int
    """About how many products it takes."""
    name: str


def bra_variables(variables: Iterable[int], doubled: Container[int]) -> tuple[int, ...]:
    """A bra shares a ket's variables but for the doubled ones, whose twins are negative."""
    return tuple(~variable if variable in doubled else variable for variable in variables)


def best_order(
    network: Network,
    factors: Sequence[Factor],
    doubled: Container[int],
    joined: Sequence[tuple[int, ...]] = (),
    kept: Container[int] = (),
) -> Order | None:
    """The cheapest order found for some factors, their conjugates and tensors over `joined`.

    The variables in `kept` are not summed. None if every order is wider than `MAX_WIDTH`.
    """
    neighbours: dict[int, set[int]] = defaultdict(set)
    kets = [factor.variables for factor in factors]
    for variables in (*kets, *(bra_variables(ket, doubled) for ket in kets), *joined):
        for variable in variables:
            neighbours[variable].update(variables)
    owners = {one: network.owners[max(one, ~one)] for one in neighbours if one not in kept}
    # Along a line, qubit by qubit, is how matrix product states are contracted. Trees and stars
    # do better from their leaves inwards, which the freedom to take any variable finds.
    plans = [(line, ALONG_A_LINE) for line in network.lines]
    best = None
    for line, name in [*plans, ([0] * network.qubits, IN_ANY_ORDER)]:
        order = _greedy(neighbours, {one: line[owner] for one, owner in owners.items()}, name)
        if order is not None and (best is None or order.work < 0.8 * best.work):
            best = order
        if best is not None and best.width <= _NARROW:
            break
    return best


def _greedy(graph: dict[int, set[int]], stages: dict[int, int], name: str) -> Order | None:
    """Stage by stage, take the variable that has the fewest neighbours. Each is its own too."""
    graph = {variable: near.copy() for variable, near in graph.items()}
    heap = [(stage, len(graph[variable]), variable) for variable, stage in stages.items()]
    heapq.heapify(heap)
    variables, width, work = [], 0, 0
    while heap:
        _, count, variable = heapq.heappop(heap)
        if variable not in graph or count != len(graph[variable]):
            continue
        if count - 1 > MAX_WIDTH:
            return None
        near = graph.pop(variable) - {variable}
        for other in near:
            graph[other] |= near
            graph[other].remove(variable)
            if other in stages:
                heapq.heappush(heap, (stages[other], len(graph[other]), other))
        variables.append(variable)
        width, work = max(width, count - 1), work + 2**count + _STEP_WORK
    return Order(variables, width, work, name)
