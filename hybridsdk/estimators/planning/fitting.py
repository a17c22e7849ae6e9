"""A fit that takes the planner's design, if its shots are paid for."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, replace

import pandas as pd
from cachetools import LRUCache

from hybridsdk.arrays import Floats
from hybridsdk.estimators.fitting import Fitting, Outcome
from hybridsdk.estimators.planning import frontier
from hybridsdk.estimators.planning.designs import Planned
from hybridsdk.estimators.planning.frontier import Row
from hybridsdk.estimators.planning.planner import Planner
from hybridsdk.jobs.usage import Usage
from hybridsdk.journal.fingerprint import fingerprint
from hybridsdk.journal.runs import Run
from hybridsdk.scheduler.scheduler import Scheduler
from hybridsdk.threads import ForkSafeLock

# A fit takes the design that its plan priced, even if its splitter shuffles anew or the device has
# been calibrated since.
_surveys: "weakref.WeakKeyDictionary[Scheduler, LRUCache[str, list[Row]]]"
_surveys, _keeping = weakref.WeakKeyDictionary(), ForkSafeLock()
_KEPT_SURVEYS = 32


@dataclass(frozen=True, eq=False)
class PlannedFitting:
    """Chooses a design, and then does as the `Fitting` of that design does.

    `planner` is None for a fit that has no designs. `inputs` are all that a survey depends on.
    """

    scheduler: Scheduler
    inputs: object
    planner: Planner | None
    fitting: Callable[[Planned | None], Fitting]

    def plan(self, predicted: Floats | None = None) -> Usage:
        """The most that the fit can use, with predictions for the rows of `predicted` if given."""
        return self.fitting(self._planned(self._choices())).plan(predicted)

    def run(self, run: Run) -> Outcome:
        """Do the work. A rerun takes the same design, whatever the forecast is by then."""
        rows = run.remember("designs", self._choices)
        fitting = self.fitting(self._planned(rows))
        tuning = None if self.planner is None else self.planner.space.tuning
        with frontier.advising(run, tuning, lambda: rows, lambda: self._repriced(rows, 0)):
            run.reserve(fitting.plan)
        return replace(fitting.run(run), designs=rows)

    def designs(self, predicted: int) -> list[Row]:
        """The designs that the fit chooses among, priced with so many predictions."""
        return self._repriced(self._choices(), predicted)

    def frontier(self, predicted: int) -> pd.DataFrame:
        """The table of designs, even if the fit is to take none of them."""
        if (planner := self.planner) is None:
            raise ValueError(
                "this model has no designs to choose among: that takes a quantum kernel, and "
                "tuning on the simulator"
            )
        taken = self._planned(self._choices())
        name = None if taken is None else taken.design.name
        rows = planner.repriced(self._survey(planner), predicted)
        table = pd.DataFrame(rows, columns=frontier.COLUMNS).astype({"landmarks": "Int64"})
        return table.assign(chosen=table["design"] == name)

    def _choices(self) -> list[Row]:
        """The survey, if it is to choose the design."""
        planner = self.planner
        if planner is None or planner.space.tuning.design or not planner.pays_for_shots:
            return []
        return self._survey(planner)

    def _survey(self, planner: Planner) -> list[Row]:
        key = fingerprint(self.inputs, lambda one: id(one) if isinstance(one, Scheduler) else one)
        with _keeping:
            kept = _surveys.setdefault(self.scheduler, LRUCache(_KEPT_SURVEYS))
            rows = kept.get(key)
        if rows is None:
            rows = planner.survey()
            with _keeping:
                kept[key] = rows
        return [dict(row) for row in rows]

    def _planned(self, rows: list[Row]) -> Planned | None:
        if self.planner is None:
            return None
        space, row = self.planner.space, frontier.chosen(rows)
        if space.tuning.design is not None:
            return Planned(space, space.named(space.tuning.design))
        return None if row is None else Planned(space, frontier.design_of(row))

    def _repriced(self, rows: list[Row], predicted: int) -> list[Row]:
        return rows if self.planner is None else self.planner.repriced(rows, predicted)
