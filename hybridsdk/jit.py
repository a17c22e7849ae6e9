"""The one way in which hybridsdk compiles Python."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def jit(function: Function) -> Function:
    """Compile with Numba, cached on disk. Serial and free of the GIL, to suit `thread_map`.

    Numba's own `parallel=True` kills forked children under OpenMP and aborts under threads.
    """
    compile_ = numba.njit(
        nogil=True, cache=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz"}
    )
    return cast("Function", compile_(function))
