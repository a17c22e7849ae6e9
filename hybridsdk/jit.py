"""The one way in which hybridsdk compiles Python."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def jit(function: Function) -> Function:
    """Compile with Numba, cached on disk. Serial and free of the GIL, to suit `thread_map`.

    Numba's own `parallel=True` kills forked children under OpenMP and aborts under threads.
    With `fastmath`, freshly compiled code rounds differently from the same code once cached, so a
    seed would not fix a result.

    Parameters
    ----------
    function : callable
        A function that Numba's `njit` can compile.

    Returns
    -------
    callable
        The function, which is compiled when it is first called.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        return cast("Function", numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder can be written, so each process compiles for itself.
        return cast("Function", numba.njit(**options)(function))
