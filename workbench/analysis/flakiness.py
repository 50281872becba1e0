"""Which of the cases that changed since the baseline were only flaky."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from workbench.analysis import statistics
from workbench.analysis.comparison import PairedComparison
from workbench.analysis.pairing import Side
from workbench.analysis.statistics import Tries
from workbench.cases.results import ANSWERED
from workbench.errors import WorkbenchError
from workbench.running.retrials import Retrials

BEYOND_CHANCE = 0.01


def fell_beyond_chance(comparison: PairedComparison) -> bool:
    """Over all tries of all cases. Each case may then pass now and again, and the target has still got worse."""
    before, after = _tries(comparison.before), _tries(comparison.after)
    ids = (comparison.after.ids[case] for case in comparison.new)
    return statistics.chance_of_fall([(before[id], after[id]) for id in ids]) < BEYOND_CHANCE


class Flakiness:
    def __init__(self, comparison: PairedComparison, retrials: Retrials) -> None:
        self._comparison, self._retrials = comparison, retrials
        self._before, self._after = _tries(comparison.before), _tries(comparison.after)
        self.flaky: list[str] = []
        self.cut_short: str | None = None
        """Why not every case could be tried."""

    def find(self, falls: Mapping[str, float], fixed: Sequence[str], allowed: float) -> None:
        """The fixed cases are called only if they are needed to make up for the broken."""
        try:
            self._test(list(falls), passes=True)
            if sum(fall for id, fall in falls.items() if id not in self.flaky) > allowed:
                self._test(fixed, passes=False)
        except WorkbenchError as error:
            # Lucky fixes would otherwise stay in, while the unlucky breaks that balance them were taken out.
            self.flaky = [id for id in self.flaky if id not in falls]
            self.cut_short = f"calling the cases again was cut short ({str(error).rstrip('.')})"

    def _test(self, ids: Sequence[str], passes: bool) -> None:
        """A case is flaky if it comes to that result on a further try, or did in one of the run's own repeats."""
        to_call = []
        for id in (id for id in ids if id in self._after and id not in self._overruled):
            before, after = self._before.get(id, Tries(0, 0)), self._after[id]
            if id in self._same_output:
                self.flaky.append(id)  # It is the judge that wavered.
            elif not (after.passed if passes else after.made - after.passed):
                to_call.append(id)
            elif (
                statistics.chance_of_fall([(before, after) if passes else (after, before)]) * len(ids) >= BEYOND_CHANCE
            ):
                self.flaky.append(id)
        try:
            self._retrials.try_until(passes, to_call)
        finally:
            self.flaky += [id for id in to_call if self._retrials.changed_back(passes, id)]
        if any(self._retrials.changed_back(passes, id) is None for id in to_call):
            raise WorkbenchError("most tries of a case ended in an error")

    @cached_property
    def _overruled(self) -> set[str]:
        """A further try would be graded by code or the judge, whose verdict on this one a person has overruled."""
        rows = self._comparison.runs[-1].table.select(["id", "status", "auto_status"])
        return set(rows.filter(pc.field("status") != pc.field("auto_status"))["id"].to_pylist())

    @cached_property
    def _same_output(self) -> set[str]:
        comparison = self._comparison
        before, after = _outputs(comparison.before), _outputs(comparison.after)
        paired = (comparison.after.ids[case] for case in comparison.new)
        return {id for id in paired if before[id] == after[id] and all(said[0] is not None for said in after[id])}


def _tries(side: Side) -> dict[str, Tries]:
    passed, made = (
        np.bincount(side.case, wanted).astype(int).tolist() for wanted in (side.value == 1, side.value >= 0)
    )
    return dict(zip(side.ids, map(Tries, passed, made, strict=True), strict=True))


def _outputs(side: Side) -> dict[str, set[tuple[str | None, ...]]]:
    outputs: dict[str, set[tuple[str | None, ...]]] = {}
    for id, *said in zip(*(side.table[n].to_pylist() for n in ("id", *ANSWERED)), strict=True):
        outputs.setdefault(id, set()).add(tuple(said))
    return outputs
