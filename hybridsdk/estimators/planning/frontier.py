"""The table of designs that are worth their price, and the choice among them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from sklearn.base import clone

from hybridsdk.encoding.settings import as_tuning
from hybridsdk.errors import BudgetExceeded
from hybridsdk.estimators.planning.designs import FitDesign
from hybridsdk.jobs.usage import Stage, Usage
from hybridsdk.journal.runs import Run

Row: TypeAlias = dict[str, Any]
"""A design with its price and its forecast, as plain data for a journal and a model file."""

FIGURES = "submissions", "circuits", "executions", "qpu_seconds", "cost"
COLUMNS = "design", "qubits", "shots", "estimator", "landmarks", *FIGURES, "score", "chosen"
_SHOWN = {
    "qubits": ("Qubits", ","),
    "shots": ("Shots", ","),
    "circuits": ("Circuits", ","),
    "executions": ("Executions", ","),
    "qpu_seconds": ("QPU seconds", ",.2f"),
    "cost": ("Cost", ",.2f"),
    "score": ("Forecast score", ".3f"),
}


def row_of(design: FitDesign, usage: Usage, score: float) -> Row:
    """The row of a design that is not yet chosen."""
    own = {"design": design.name, **vars(design), "backend": usage.backend}
    own["metered"] = any(stage.metered for stage in usage.stages)
    return own | figures_of(usage) | {"score": float(score), "chosen": False}


def figures_of(usage: Usage) -> Row:
    """The columns that hold a price."""
    return {name: getattr(usage, name) for name in FIGURES}


def design_of(row: Row) -> FitDesign:
    """The design that a row is about."""
    return FitDesign(row["map"], row["estimator"], row["qubits"], row["landmarks"], row["shots"])


def price_of(row: Row) -> tuple[float, float, int]:
    """What designs are ranked by: money if there is a price, else time, else executions."""
    return row["cost"], row["qpu_seconds"], row["executions"]


def worthwhile(rows: list[Row]) -> list[Row]:
    """The rows that no cheaper one beats, the cheapest first."""
    kept: list[Row] = []
    for row in sorted(rows, key=lambda row: (price_of(row), -row["score"], -row["shots"])):
        if not kept or (row["score"] >= kept[-1]["score"] and price_of(row) > price_of(kept[-1])):
            kept.append(row)
    return kept


def with_choice(rows: list[Row], point: Callable[[float], float]) -> list[Row]:
    """The `worthwhile` rows, with the cheapest that is within a point of the best marked."""
    best = rows[-1]["score"]
    least = best - point(best) * (1 + 1e-9)
    cheapest = next(row for row in rows if row["score"] >= least)
    return [row | {"chosen": row is cheapest} for row in rows]


def chosen(rows: list[Row]) -> Row | None:
    """The row that the fit takes, if it is planned."""
    return next((row for row in rows if row["chosen"]), None)


def as_table(rows: list[Row]) -> tuple[list[str], list[list[str]]]:
    """The titles and the cells for a terminal. A price that is zero throughout is left out."""
    shown = {name: form for name, form in _SHOWN.items() if any(row[name] for row in rows)}
    cells = [
        [
            f"{row['design']} *" if row["chosen"] else row["design"],
            *(format(row[name], form) for name, (_, form) in shown.items()),
        ]
        for row in rows
    ]
    return ["Design", *(title for title, _ in shown.values())], cells


@contextmanager
def advising(run: Run, tune: Any, *tables: Callable[[], list[Row]]) -> Iterator[None]:
    """Add the best design that fits to a refusal. Later tables are tried if none in one does.

    `tune` is the estimator's, whose other options the advice keeps.
    """
    try:
        yield
    except BudgetExceeded as refusal:
        if advice := _advice(run, tune, tables):
            raise BudgetExceeded(f"{refusal}. {advice}") from None
        raise


def _advice(run: Run, tune: Any, tables: tuple[Callable[[], list[Row]], ...]) -> str:
    def fits(row: Row) -> bool:
        figures = {name: row[name] for name in FIGURES}
        return run.affords(Stage("kernel", row["backend"], metered=row["metered"], **figures))

    for table in tables:
        rows = table()
        wanted = chosen(rows)
        if wanted is None or fits(wanted):  # It is another backend's work that was refused.
            return ""
        if affordable := [row for row in rows if fits(row)]:
            best = max(affordable, key=lambda row: row["score"])
            tuning = clone(as_tuning(tune)).set_params(design=best["design"])
            return (
                f"The best design that fits {_price_in_words(best)}, and is forecast to score "
                f"{best['score']:.3f} against this one's {wanted['score']:.3f}. To take it, pass "
                f"tune={' '.join(repr(tuning).split())} or --design {best['design']}"
            )
    if len(rows) == 1:
        return ""
    return f"No design fits: the cheapest, {rows[0]['design']}, {_price_in_words(rows[0])}"


def _price_in_words(row: Row) -> str:
    if row["cost"]:
        return f"costs {row['cost']:,.2f}"
    return f"takes {row['qpu_seconds']:,.1f} QPU seconds"
