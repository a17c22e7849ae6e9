"""One pool of threads for compiled code, safe to nest and to fork."""

import contextvars
import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Output = TypeVar("Output")


_abandoned = contextvars.ContextVar[tuple[threading.Event, ...]]("abandoned", default=())
_alone = contextvars.ContextVar("alone", default=False)


def thread_count() -> int:
    """Threads to compute on: one for each core, or as `OMP_NUM_THREADS` says.

    Returns
    -------
    int
        The number of threads that `thread_map` uses here.
    """
    return 1 if _alone.get() else _cores()


@functools.cache
def _cores() -> int:
    # joblib and Dask set this variable for their workers.
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdigit() and int(asked) > 0:
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(_cores() - 1, 1), thread_name_prefix="hybridsdk")


def after_fork(reset: Callable[[], object]) -> None:
    """Call `reset` in every forked child, which inherits locks and pools but no threads.

    Parameters
    ----------
    reset : callable
        A function of no arguments.
    """
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=reset)


after_fork(_pool.cache_clear)
# Otherwise Qiskit's Rust passes wait, in a forked child, for threads that it does not have.
after_fork(lambda: os.environ.update(QISKIT_IN_PARALLEL="TRUE"))


class ForkSafeLock:
    """A re-entrant lock that a forked child finds open, whichever thread held it."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.RLock] = {}

    def __enter__(self) -> None:
        self._locks.setdefault(os.getpid(), threading.RLock()).acquire()

    def __exit__(self, *exception: object) -> None:
        self._locks[os.getpid()].release()

    def __reduce__(self) -> tuple[type["ForkSafeLock"], tuple[()]]:
        return ForkSafeLock, ()


class _SerialBlas:
    """Holds BLAS to one thread while any block is open, in whatever order the blocks end.

    Between small products its idle threads spin, and take the cores that ours need.
    """

    def __init__(self) -> None:
        self._lock, self._open = ForkSafeLock(), 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._open:
                self._limit = _blas().limit(limits=1, user_api="blas")
            self._open += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._open -= 1
            if not self._open:
                self._limit.restore_original_limits()


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (the controller sees only libraries that are loaded)

    return ThreadpoolController()


serial_blas = _SerialBlas()


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep a block to one core."""
    token = _alone.set(True)
    try:
        with serial_blas:
            yield
    finally:
        _alone.reset(token)


def thread_map(function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
    """`[function(item) for item in items]` on all threads. It pays if `function` frees the GIL.

    Parameters
    ----------
    function : callable
        A function of one item.
    items : sequence
        The items.

    Returns
    -------
    list
        The outputs, in the order of the items.

    Examples
    --------
    >>> from hybridsdk.plugin import thread_map
    >>> thread_map(abs, [-1, 2, -3])
    [1, 2, 3]
    """
    if len(items) < 2 or thread_count() == 1:
        return [function(item) for item in items]
    helpers = min(thread_count(), len(items)) - 1
    outputs: list[Any] = [None] * len(items)
    waiting = iter(range(len(items)))

    def work() -> None:
        try:
            for index in waiting:
                outputs[index] = function(items[index])
        finally:
            list(waiting)  # after an error or interrupt, no thread starts another item

    abandoned, context = threading.Event(), contextvars.copy_context()
    context.run(_abandoned.set, (*_abandoned.get(), abandoned))
    futures = [_pool().submit(context.copy().run, work) for _ in range(helpers)]
    try:
        work()
        errors = _errors_of(futures)
    except BaseException:
        abandoned.set()
        _errors_of(futures)
        raise
    for error in errors:
        if error is not None:
            raise error
    return outputs


def _errors_of(futures: list[Future[None]]) -> list[BaseException | None]:
    """Waits only for helpers that began. The caller works too, so nesting cannot deadlock."""
    return [future.exception() for future in futures if not future.cancel()]


def stop_if_abandoned() -> None:
    """End a long item of `thread_map` whose caller was interrupted, as Ctrl-C reaches only that."""
    if any(event.is_set() for event in _abandoned.get()):
        raise CancelledError


def spans(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `range(length)`.

    Parameters
    ----------
    length : int
        The number of items.
    size : int
        The most items in a slice.

    Returns
    -------
    list of slice
        The slices, of which only the last can be short.

    Examples
    --------
    >>> from hybridsdk.plugin import spans
    >>> spans(5, 3)
    [slice(0, 3, None), slice(3, 5, None)]
    """
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
