"""Runs independent pieces of free work on a user's executor or Dask cluster."""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextvars import Context, ContextVar
from typing import Any, TypeVar

from hybridsdk.jobs.usage import Usage
from hybridsdk.scheduler.cost import metering, record
from hybridsdk.threads import one_thread

Item = TypeVar("Item")
Output = TypeVar("Output")

_IN_FLIGHT = 64  # tasks at a time, which bounds the inputs and answers in memory
_in_task: ContextVar[bool] = ContextVar("in_task", default=False)


def as_executor(given: Any) -> Executor:
    if isinstance(given, Executor):
        return given
    if not hasattr(given, "get_executor"):
        raise TypeError(
            f"executor= takes a concurrent.futures executor or a Dask client, got {given!r}"
        )
    executor: Executor = given.get_executor(pure=False)
    return executor


def in_task() -> bool:
    """Whether this is a worker's task. One that waited for other tasks could wait for ever."""
    return _in_task.get()


def remote_map(
    executor: Executor, function: Callable[[Item], Output], items: Iterable[Item]
) -> Iterator[Output]:
    """`function(item)` for each item, in order. The jobs that it runs count on this machine.

    Dask repeats the tasks of a worker that dies. A process pool breaks instead, and then what is
    left runs here.
    """
    remaining = iter(items)
    sent: deque[tuple[Item, Future[tuple[Output, Usage]]]] = deque()
    try:
        while True:
            for item in itertools.islice(remaining, _IN_FLIGHT - len(sent)):
                sent.append((item, _submit(executor, function, item)))
            if not sent:
                return
            item, future = sent.popleft()
            try:
                output, usage = future.result()
            except BrokenExecutor:
                yield function(item)
            else:
                record(usage)
                yield output
    finally:
        for _, future in sent:
            future.cancel()


def _submit(
    executor: Executor, function: Callable[[Item], Output], item: Item
) -> Future[tuple[Output, Usage]]:
    try:
        # As an argument, a list or tuple would be searched by Dask for more tasks.
        return executor.submit(functools.partial(_afresh, function, item))
    except BrokenExecutor as error:
        failed: Future[tuple[Output, Usage]] = Future()
        failed.set_exception(error)
        return failed


def _task(function: Callable[[Item], Output], item: Item) -> tuple[Output, Usage]:
    _in_task.set(True)
    # The executor decides how many tasks share a machine, so each takes one core.
    with one_thread(), metering() as meter:
        return function(item), meter.usage


def _afresh(function: Callable[[Item], Output], item: Item) -> tuple[Output, Usage]:
    """A forked worker inherits its parent's meters and open run, which a task must not see."""
    return Context().run(_task, function, item)
