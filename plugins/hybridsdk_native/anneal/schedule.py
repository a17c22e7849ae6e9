"""Temperatures taken from the problem itself, by way of two quick local minima."""

import math
import sys
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hybridsdk.plugin import Floats

_LEG_RATIO = 40


def temperature_range(costs: Floats, disputed: NDArray[np.bool_]) -> tuple[float, float]:
    """The first and last temperature, from the costs of the flips out of one local minimum.

    `disputed` marks the variables in which the other minimum differs.
    """
    uphill = costs > sys.float_info.min
    costs, contested = costs[uphill], costs[uphill & disputed]
    if not len(costs):
        return 1.0, 1.0  # a plateau, which any temperature crosses
    # Heat has to melt the disputed variables. The others are mostly settled already.
    hot = max(_typical(contested) / 4, _typical(costs) / 12)
    # By the end, even the cheapest tenth of the flips should be frozen out.
    tenth = len(costs) // 10
    costs.partition(tenth)
    return hot, float(costs[tenth]) / 20


def _typical(costs: Floats) -> float:
    """The mean with each cost as its own weight, so that many tiny ones do not drag it down."""
    return float((costs / costs.sum() * costs).sum())


def stages(hot: float, cold: float, sweeps: int, longest: int) -> Iterator[Floats]:
    """Every sweep's temperature, in runs of at most `longest`.

    Cooling is in legs. The fall within a leg is linear, which suits a problem of one scale; from
    leg to leg it is geometric, which gives each of several scales its share of the sweeps.
    """
    span = math.log(hot) - math.log(cold)
    legs = min(max(math.ceil(span / math.log(_LEG_RATIO)), 1), sweeps)
    for leg in range(legs):
        top, bottom = (hot * math.exp(-span * end / legs) for end in (leg, leg + 1))
        count = (sweeps + leg) // legs
        for done in range(0, count, longest):
            yield top + (bottom - top) / count * np.arange(done + 1, min(done + longest, count) + 1)
