"""Every failure ends in one line on standard error, and an exit code."""

import functools
import os
import sys
import warnings
from typing import Any

import typer
from typer.core import TyperGroup

from hybridsdk.cli.output import complain
from hybridsdk.errors import BudgetExceeded, HybridError
from hybridsdk.journal import program

FAILED, BAD_INPUT, OVER_BUDGET = 1, 2, 3


class Guarded(TyperGroup):
    """Shows errors and warnings without tracebacks, unless HYBRIDSDK_DEBUG is set."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return self._invoke(ctx)
        except BaseException as error:
            if not (isinstance(error, typer.Exit) and error.exit_code == 0):
                program.end(cleanly=False)  # A rerun then replays what was paid for.
            raise

    def _invoke(self, ctx: Any) -> Any:
        if os.environ.get("HYBRIDSDK_DEBUG"):
            return super().invoke(ctx)
        once = functools.cache(complain)
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: once(f"warning: {message}")
                outcome = super().invoke(ctx)
                sys.stdout.flush()  # A full disk then fails here, where it can be reported.
                return outcome
        except (typer.TyperException, typer.Exit, typer.Abort, BrokenPipeError):
            raise
        except Exception as error:
            message, code = _explained(error)
            complain(message)
            raise typer.Exit(code) from None


def _explained(error: Exception) -> tuple[str, int]:
    match error:
        case BudgetExceeded():
            return f"{error}. The flags are --max-qpu-seconds and --max-cost", OVER_BUDGET
        case ValueError() | TypeError():
            return str(error), BAD_INPUT
        case HybridError():
            return str(error), FAILED
        case FileNotFoundError() | IsADirectoryError() | NotADirectoryError() | PermissionError():
            return f"{error.filename}: {error.strerror}", BAD_INPUT
        case OSError():
            return str(error), FAILED
        case MemoryError():
            return f"out of memory. {error}", FAILED
    return f"unexpected {type(error).__name__}: {error} (HYBRIDSDK_DEBUG=1 shows where)", FAILED
