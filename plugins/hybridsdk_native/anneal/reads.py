"""Independent reads of a fixed length, spread over threads."""

import math

import numpy as np

from hybridsdk.plugin import Bits, Floats, Seeds, thread_map
from hybridsdk_native.anneal.compound import plan_compound_moves
from hybridsdk_native.anneal.route import DESCENT_SWEEPS, STAGE_SECONDS, Route
from hybridsdk_native.anneal.schedule import Schedule, probe

_THREAD_SECONDS = 2e-4  # less work than this is over before another thread has woken


def anneal(route: Route, reads: int, sweeps: int | None, seed: int) -> Bits:
    """Every random number is tied to a group of reads, so threads cannot change the result."""
    random = np.random.default_rng(seed)
    kept = route.group - route.spare
    annealed = math.ceil(reads / kept) * route.group
    bits = route.random_bits(max(annealed, 2), random)
    costs, schedule = probe(route, bits[: max(route.group, 2)], sweeps)
    bits = bits[:annealed]
    _cool(route, bits, schedule, random)
    if route.spare:
        bits = np.concatenate([group[:kept] for group in route.groups(bits)])
    if second := plan_compound_moves(route, costs, bits, schedule.sweeps):
        bits = np.ascontiguousarray(bits[:reads])
        _cool(second[0], bits, second[1], random)
    return np.ascontiguousarray(bits[:reads])


def _cool(route: Route, bits: Bits, schedule: Schedule, random: np.random.Generator) -> None:
    groups, left = route.groups(bits), schedule.sweeps
    for temperatures in schedule.stages(math.ceil(STAGE_SECONDS / route.sweep_seconds)):
        left -= len(temperatures)
        seeds = random.bit_generator.random_raw(len(groups))
        _run_stage(route, groups, temperatures, seeds, descend=not left)


def _run_stage(
    route: Route, groups: list[Bits], temperatures: Floats, seeds: Seeds, descend: bool
) -> None:
    def run(index: int) -> None:
        route.sweep(groups[index], temperatures, seeds[index], descend)

    if len(groups) * (len(temperatures) + DESCENT_SWEEPS) * route.sweep_seconds > _THREAD_SECONDS:
        thread_map(run, range(len(groups)))
    else:
        for index in range(len(groups)):
            run(index)
