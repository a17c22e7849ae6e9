"""Temperatures taken from the problem itself, by way of two quick local minima."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hybridsdk.plugin import Bits, Floats
from hybridsdk_native.anneal.route import Route

_LEG_RATIO = 40
_FEWEST_SWEEPS, _MOST_SWEEPS = 50, 250  # unless the caller sets them


@dataclass(frozen=True)
class Schedule:
    """Cooling in legs. The fall within a leg is linear, which suits a problem of one scale.

    From leg to leg it is geometric, which gives each of several scales its share of the sweeps.
    """

    hot: float
    cold: float
    sweeps: int

    def temperatures(self, shares: Floats) -> Floats:
        """The temperature after each of these shares of the cooling, from 0 to 1."""
        legs = _legs(self.hot, self.cold)
        ends = [leg / legs for leg in range(legs + 1)]
        temperatures = [self.hot ** (1 - end) * self.cold**end for end in ends]
        return np.asarray(np.interp(shares, ends, temperatures))

    def trimmed(self) -> "Schedule":
        """The same without its hottest and coldest sweeps, in which a search gains little."""
        one_scale = _legs(self.hot, self.cold) == 1
        cold = max(self.cold, self.hot / 8) if one_scale else self.cold
        return Schedule(max(0.85 * self.hot, cold), cold, self.sweeps)

    def stages(self, longest: int) -> Iterator[Floats]:
        """Every sweep's temperature, in runs of at most `longest`."""
        for done in range(0, self.sweeps, longest):
            steps = np.arange(done + 1, min(done + longest, self.sweeps) + 1)
            yield self.temperatures(steps / self.sweeps)


def probe(route: Route, bits: Bits, sweeps: int | None) -> tuple[Floats, Schedule]:
    """Quench two reads or more. Returns the costs of the first one's flips, and a schedule."""
    costs = [route.quench(group) for group in route.groups(bits)]
    return costs[0], plan_schedule(costs[0], bits[0] != bits[1], sweeps)


def plan_schedule(costs: Floats, disputed: NDArray[np.bool_], sweeps: int | None) -> Schedule:
    """A schedule from the costs of the flips out of one local minimum.

    `disputed` marks the variables in which the other minimum differs. They are the hard part of
    the problem; the rest are mostly settled already.
    """
    uphill = costs > sys.float_info.min
    costs, contested = costs[uphill], costs[uphill & disputed]
    hot = cold = 1.0  # for a plateau, which any temperature crosses
    if len(costs):
        hot = max(_typical(contested) / 5, _typical(costs) / 12)
        # By the end, even the cheapest tenth of the flips should be frozen out.
        tenth = len(costs) // 10
        costs.partition(tenth)
        cold = float(costs[tenth]) / 20
    needed = (_FEWEST_SWEEPS + int(np.count_nonzero(disputed))) * _legs(hot, cold)
    return Schedule(hot, cold, sweeps or min(needed, _MOST_SWEEPS))


def _typical(costs: Floats) -> float:
    """The mean with each cost as its own weight, so that many tiny ones do not drag it down."""
    return float((costs / costs.sum() * costs).sum())


def _legs(hot: float, cold: float) -> int:
    return max(math.ceil(math.log(hot, _LEG_RATIO) - math.log(cold, _LEG_RATIO)), 1)
