"""Searches in rounds of plain requests, on an annealer that cannot search by itself."""

import itertools
import math
from collections.abc import Generator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from hybridsdk.algorithms.protocol import Batch
from hybridsdk.backends.capabilities import Billing
from hybridsdk.backends.requests import QuboRequest
from hybridsdk.backends.search import Search
from hybridsdk.seeds import derive_seed

_MOST_PRICED_ROUNDS = 10


def search_in_rounds(search: Search, billing: Billing) -> Generator[Batch, list[Any], None]:
    """Add the reads of as many rounds as fit in the time limit, or of one if there is none."""
    request = search.request
    most, note = math.inf, "rounds of reads until the time limit or the target"
    if request.time_limit is None:
        most, note = 1, ""
    elif billing.priced:
        most, note = _MOST_PRICED_ROUNDS, f"at most {_MOST_PRICED_ROUNDS} rounds of reads"
    # Free rounds start with one read, which tells how many fit in the time.
    timed = most == math.inf
    reads, quickest = 1 if timed else request.reads, math.inf
    with keeping_the_best(search, billing):
        for number in itertools.count():
            seed, began = derive_seed(request.seed, "round", number), search.elapsed
            plain = QuboRequest(request.matrix, reads, seed, request.sweeps)
            later = () if timed else itertools.repeat(plain, int(most) - 1)
            (answer,) = yield Batch([plain]) if number else Batch([plain], later, note=note)
            search.add(answer)
            seconds = max(search.elapsed - began, 1e-6)
            quickest = min(quickest, seconds)
            if number + 1 == most or search.finished or search.seconds_left < quickest:
                return
            if timed:
                fitting = int(reads * search.seconds_left / 2 / seconds)
                reads = max(min(2 * reads, fitting, request.reads), 1)


def keeping_the_best(search: Search, billing: Billing) -> AbstractContextManager[None]:
    """Let Ctrl-C end a free search. A paid one stops with an error, so that a rerun resumes it."""
    return nullcontext() if billing.metered else search.interruptible()
