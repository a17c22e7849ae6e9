"""Results go to standard output, and all else to standard error. Users' text stays text."""

import json
import logging
import math
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hybridsdk.display import Table
    from hybridsdk.jobs.base import Result
    from hybridsdk.jobs.usage import Usage

_FORMULA = re.compile(r"[=@\t\r]|[-+](?![\d.,]*([eE][-+]?\d+)?\Z)")
_SECONDS_A_LINE = 5

progress_log = logging.getLogger("hybridsdk.progress")


def say(text: str = "") -> None:
    """One line of results."""
    print(_safe(text))


def complain(text: str) -> None:
    from hybridsdk.journal.waiting import tell

    tell(text)


def remark(notes: Iterable[str]) -> None:
    """Lines about the work, which are not its results."""
    for note in notes:
        print(_safe(note), file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(_plain(value), indent=2, allow_nan=False))


def print_table(titles: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> None:
    """A table after an empty line. Its first `left` columns are words, and the rest numbers."""
    from hybridsdk.display import Table

    _print_table(Table(titles, list(rows), left))


def _print_table(table: "Table") -> None:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 200
    print("", *map(_safe, table.text(width).splitlines()), sep="\n")


def usage_data(usage: "Usage") -> dict[str, Any]:
    totals = "backends", "submissions", "circuits", "executions", "qpu_seconds", "cost"
    stages = [asdict(stage) for stage in usage.stages]
    return {**{name: getattr(usage, name) for name in totals}, "stages": stages}


def print_usage(usage: "Usage") -> None:
    """Which backend did what, with QPU time and cost only where there is any."""
    _print_table(usage._table())


def result_data(result: "Result") -> dict[str, Any]:
    origin = {"backend": result.backend, "source": result.source, "passed_over": result.passed_over}
    jobs = [receipt.job_id for receipt in result.receipts]
    return {**origin, "job_ids": jobs, **usage_data(result.usage)}


def print_origin(result: "Result") -> None:
    """Whether a result was simulated, measured or replayed, and where."""
    say(f"{result.source.capitalize()} on {result.backend}")
    for receipt in result.receipts:
        say(f"Job {receipt.job_id}, finished {receipt.finished:%Y-%m-%d %H:%M %Z}")
    for reason in result.passed_over:
        say(f"Passed over {reason}")
    print_usage(result.usage)


def print_plan(usage: "Usage", as_json: bool) -> None:
    if as_json:
        print_json({"dry_run": True, **usage_data(usage)})
    else:
        say("Dry run: nothing was spent. The work would use at most this:")
        print_usage(usage)


@contextmanager
def progress(first: str) -> Iterator[None]:
    """Show the stages that are logged: beside a spinner on a terminal, or else a line each."""
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    live = sys.stderr.isatty()
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    display = Progress(
        *columns,
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=False,
        disable=not live,
    )
    task = display.add_task(first)
    printed: dict[str, float] = {}

    class Stages(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            display.update(task, description=_safe(record.getMessage()))
            # A stage may count its rows after a colon, many times a second.
            stage, counted, _ = record.getMessage().partition(": ")
            if live or (counted and record.created < printed.get(stage, 0) + _SECONDS_A_LINE):
                return
            printed[stage] = record.created
            remark([f"{record.getMessage()}..."])

    handler, level = Stages(), progress_log.level
    progress_log.addHandler(handler)
    progress_log.setLevel(logging.INFO)
    try:
        if live:
            display.start()
        yield
    finally:
        if live:
            display.stop()
        progress_log.removeHandler(handler)
        progress_log.setLevel(level)


def require_writable(outputs: Iterable[Path | None], inputs: Iterable[str | Path] = ()) -> None:
    """Refuse now, before any work is paid for, a file that could not or should not be written."""
    taken = {Path(path).resolve() for path in inputs if Path(path).exists()}
    for path in filter(None, outputs):
        if (target := path.resolve()) in taken:
            raise ValueError(f"cannot write {path}: this command also reads or writes it")
        taken.add(target)
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise ValueError(f"cannot write {path}: it is a folder, a device or read-only")
        try:
            tempfile.TemporaryFile(dir=target.parent).close()
        except OSError as error:
            raise ValueError(f"cannot write {path}: {error.strerror}") from None


def inert(cell: str) -> str:
    """A CSV cell that a spreadsheet takes as text, and not as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _safe(text: str) -> str:
    """Text without terminal control codes, which standard output can encode."""
    from hybridsdk.display import printable

    encoding = sys.stdout.encoding or "utf-8"
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)


def _plain(value: Any) -> Any:
    """Strict JSON: no NaN or infinity, and a complex number as its two parts."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    match value:
        case dict():
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case complex():
            return {"real": value.real, "imag": value.imag}
        case float() if not math.isfinite(value):
            return None
    return value
