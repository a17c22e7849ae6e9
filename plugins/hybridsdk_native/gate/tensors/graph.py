"""A contraction, recorded as steps that each multiply two tensors, and its derivative."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hybridsdk.plugin import Angle, Complexes
from hybridsdk_native.gate.tensors.network import Factor, Leaf
from hybridsdk_native.gate.tensors.ordering import bra_variables

BRA, KET, BOTH = 1, 2, 3
_EVEN_OR_ODD = 2**62  # the variable that chooses between a leaf's cosine and its sine

Variables = tuple[int, ...]
Pattern = tuple[Variables, Variables, Variables]
"""The variables of a step's result and of its operands, renumbered so that like steps are equal."""


@dataclass(eq=False, slots=True)
class Node:
    """A tensor's entries."""

    size: int
    side: int = BOTH
    """Which rows it depends on: the bra's, the ket's, both or neither."""
    values: Complexes | None = None
    """The entries, if they are constants."""


class Tensor(NamedTuple):
    node: Node
    variables: Variables


class Step(NamedTuple):
    """Adds to `out` the product of two nodes, summed over the variables that `out` lacks."""

    out: Node
    left: Node
    right: Node
    pattern: Pattern
    conjugates: bool = False


ONE = Tensor(Node(1, 0, np.ones(1, complex)), ())


class Graph:
    """Records steps. Its inputs are the cosine and sine of half of each of its `angles`."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.angles: dict[Angle, Node] = {}
        self._constants: dict[bytes, Node] = {}
        self._kets: dict[Factor, Tensor] = {}
        self._bras: dict[Factor, Node] = {}

    def product(self, left: Tensor, right: Tensor, kept: Variables) -> Tensor:
        """The product of two tensors, summed over all their variables but `kept`."""
        number = {one: i for i, one in enumerate(left.variables + right.variables)}.__getitem__
        pattern = (
            tuple(map(number, kept)),
            tuple(map(number, left.variables)),
            tuple(map(number, right.variables)),
        )
        out = Node(2 ** len(kept), left.node.side | right.node.side)
        self.steps.append(Step(out, left.node, right.node, pattern))
        return Tensor(out, kept)

    def conjugate(self, node: Node, side: int) -> Node:
        out, variables = Node(node.size, side), tuple(range(node.size.bit_length() - 1))
        self.steps.append(Step(out, ONE.node, node, (variables, (), variables), conjugates=True))
        return out

    def leaf(self, leaf: Leaf) -> Tensor:
        values = np.concatenate([leaf.even, leaf.odd], axis=None)
        constants = self._constants.setdefault(values.tobytes(), Node(len(values), 0, values))
        turn = self.angles.setdefault(leaf.angle, Node(2, KET))
        return self.product(
            Tensor(constants, (*leaf.variables, _EVEN_OR_ODD)),
            Tensor(turn, (_EVEN_OR_ODD,)),
            leaf.variables,
        )

    def ket(self, factor: Factor) -> Tensor:
        if factor not in self._kets:
            tensor, *others = factor.leaves
            product = self.leaf(tensor)
            for leaf in others:
                # The leaves are in order, so only the last one's last variable can be wanted again.
                wanted = {*factor.variables, leaf.variables[-1]}
                kept = tuple(one for one in _union(product, leaf) if one in wanted)
                product = self.product(product, self.leaf(leaf), kept)
            self._kets[factor] = product
        return self._kets[factor]

    def with_conjugates(self, factors: Iterable[Factor], doubled: Container[int]) -> list[Tensor]:
        """Each factor's tensor in the ket, and in the bra."""
        tensors = []
        for factor in factors:
            ket = self.ket(factor)
            if factor not in self._bras:
                self._bras[factor] = self.conjugate(ket.node, BRA)
            tensors += [ket, Tensor(self._bras[factor], bra_variables(ket.variables, doubled))]
        return tensors

    def contract(
        self, tensors: Iterable[Tensor], order: Sequence[int], kept: Variables = ()
    ) -> Tensor:
        """The product of all the tensors, summed over variables in this order, leaving `kept`."""
        turns = {variable: turn for turn, variable in enumerate(order)}
        buckets: dict[int, list[Tensor]] = defaultdict(list)
        finished = ONE

        def file(tensor: Tensor) -> None:
            """Put a tensor with the first of its variables to be summed, or into the result."""
            nonlocal finished
            if waiting := [turns[one] for one in tensor.variables if one in turns]:
                buckets[min(waiting)].append(tensor)
            else:
                finished = tensor if finished is ONE else self._joined([finished, tensor])

        for tensor in tensors:
            file(tensor)
        for turn, variable in enumerate(order):
            file(self._summed(buckets.pop(turn), variable))
        return finished if finished.variables == kept else self.product(ONE, finished, kept)

    def _summed(self, tensors: list[Tensor], variable: int) -> Tensor:
        # What depends on one row alone is multiplied first: once a row, and not once a pair.
        sides = [[one for one in tensors if one.node.side == side] for side in (BRA, KET, BOTH)]
        if len(tensors) not in map(len, sides):
            tensors = [*(self._joined(side) for side in sides[:2] if side), *sides[2]]
        *others, largest = sorted(tensors, key=lambda tensor: tensor.node.size)
        rest = self._joined(others) if others else ONE
        kept = tuple(one for one in _union(largest, rest) if one != variable)
        return self.product(rest, largest, kept)

    def _joined(self, tensors: list[Tensor]) -> Tensor:
        product = tensors[0]
        for tensor in tensors[1:]:
            product = self.product(product, tensor, _union(product, tensor))
        return product


def _union(first: Tensor, second: Tensor | Leaf) -> Variables:
    return tuple(dict.fromkeys(first.variables + second.variables))


def differentiate(
    steps: Sequence[Step], seeds: Mapping[Node, Node], sources: Sequence[Node]
) -> tuple[list[Step], list[Node]]:
    """The steps of an adjoint pass, and the nodes in which it leaves the sources' derivatives.

    A node's derivative is the tensor by which a small change to it is multiplied, summed and cut
    to its real part, to give the change in the objective. `seeds` has those of the results.
    """
    derivatives = {source: Node(source.size) for source in sources} | dict(seeds)
    varying = set(sources)
    for step in steps:
        if step.left in varying or step.right in varying:
            varying.add(step.out)
    backwards = []
    for out, left, right, (kept, first, second), conjugates in reversed(steps):
        if out not in derivatives:
            continue
        for own, other, pattern in (
            (left, right, (first, second, kept)),
            (right, left, (second, first, kept)),
        ):
            if own in varying:
                into = derivatives.setdefault(own, Node(own.size))
                backwards.append(Step(into, other, derivatives[out], pattern, conjugates))
    return backwards, [derivatives[source] for source in sources]
