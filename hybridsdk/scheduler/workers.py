"""Runs work in the background, and pieces of free work on a user's executor or Dask cluster."""

import functools
import itertools
import os
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextvars import Context, ContextVar, copy_context
from typing import Any, TypeVar

from hybridsdk.jobs.usage import Usage
from hybridsdk.journal.sending import MAX_QUEUED
from hybridsdk.scheduler.cost import metering, record
from hybridsdk.threads import after_fork, one_thread

Item = TypeVar("Item")
Output = TypeVar("Output")

_IN_FLIGHT = 64  # tasks at a time, which bounds the inputs and answers in memory
_in_task: ContextVar[bool] = ContextVar("in_task", default=False)


class Background:
    """A pool whose threads end when they have no work.

    Python joins a `ThreadPoolExecutor` before it marks the main thread as ended, so a job that
    waited there could not see that its program had crashed.
    """

    def __init__(self, threads: int) -> None:
        self._spare, self._lock = threads, threading.Lock()
        self._tasks: deque[tuple[Future[Any], Callable[[], Any]]] = deque()

    def submit(self, task: Callable[[], Output]) -> Future[Output]:
        future: Future[Output] = Future()
        with self._lock:
            self._tasks.append((future, functools.partial(copy_context().run, task)))
            if self._spare:
                threading.Thread(target=self._work, name="hybridsdk-job", daemon=False).start()
                self._spare -= 1
        return future

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._tasks:
                    self._spare += 1
                    return
                future, task = self._tasks.popleft()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(task())
                except BaseException as error:
                    future.set_exception(error)


@functools.cache
def background(remote: bool) -> Background:
    # Remote jobs mostly wait, and must not hold up each other or local ones.
    return Background(MAX_QUEUED if remote else min((os.cpu_count() or 1) + 4, 32))


after_fork(background.cache_clear)


def queue_together(tasks: Sequence[Callable[[], Output]], stop: threading.Event) -> list[Output]:
    """Run tasks that mostly wait, all at once. Ctrl-C sets `stop`, which they must heed."""
    pool = Background(MAX_QUEUED)  # In a shared one, jobs could wait for ever on those they yield.
    futures = [pool.submit(task) for task in tasks]
    try:
        wait(futures)
    except KeyboardInterrupt:
        stop.set()
        wait(futures)
        raise
    return [future.result() for future in futures]


def as_executor(given: Any) -> Executor:
    if isinstance(given, Executor):
        return given
    if not hasattr(given, "get_executor"):
        raise TypeError(
            f"executor= takes a concurrent.futures executor or a Dask client, got {given!r}"
        )
    executor: Executor = given.get_executor()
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
        # The unique argument keeps it from taking calls on equal items for one task.
        return executor.submit(functools.partial(_afresh, function, item), uuid.uuid4().hex)
    except BrokenExecutor as error:
        failed: Future[tuple[Output, Usage]] = Future()
        failed.set_exception(error)
        return failed


def _task(function: Callable[[Item], Output], item: Item) -> tuple[Output, Usage]:
    _in_task.set(True)
    # The executor decides how many tasks share a machine, so each takes one core.
    with one_thread(), metering() as meter:
        return function(item), meter.usage


def _afresh(function: Callable[[Item], Output], item: Item, _key: str) -> tuple[Output, Usage]:
    """A forked worker inherits its parent's meters and open run, which a task must not see."""
    return Context().run(_task, function, item)
