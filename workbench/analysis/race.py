"""Runs several targets on the cases in a random order, and stops calling each once it is shown to be worse."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np

from workbench.analysis.betting import Bets
from workbench.analysis.families import families
from workbench.cases import columns
from workbench.cases.results import Result
from workbench.cases.schema import Case, has_criteria
from workbench.cases.trials import Trial
from workbench.errors import WorkbenchError
from workbench.running.launch import name_for, planned_run
from workbench.running.recording import Recording, saying_what_is_kept
from workbench.running.runner import Entrant, Progress, Runner
from workbench.store.case_store import CaseStore
from workbench.wording import count, dollars, percent, quote, tell

FIRST_ROUND, GROWTH = 8, 5
"""A round adds a fifth to the families run so far, so few calls are made past the point of knowing."""


@dataclass
class Rival:
    recording: Recording
    reached: int = 0
    """How many cases of the order it has run."""
    beaten_by: str | None = None
    passes: list[bool] = field(default_factory=list)
    waiting: dict[str, Trial] = field(default_factory=dict)

    def take(self, ids: Sequence[str]) -> list[tuple[Trial, Entrant]]:
        return [(self.waiting.pop(id), self.recording.entrant) for id in ids if id in self.waiting]

    @property
    def results(self) -> list[Result]:
        """Without the earlier outputs that the race never came to."""
        return [result for result in self.recording.results.values() if result.id not in self.waiting]

    @property
    def name(self) -> str:
        return self.recording.info.name

    @property
    def calls(self) -> int:
        return sum(not result.reused for result in self.results)

    @property
    def standing(self) -> str:
        rate = f"{percent(sum(self.passes) / len(self.passes))} of {len(self.passes):,}" if self.passes else "starting"
        return f"{self.name}: {rate}" + (f", out, behind {self.beaten_by}" if self.beaten_by else "")


class Contest:
    def __init__(self, store: CaseStore, targets: Mapping[str, Any], seed: int, **options: Any) -> None:
        """`options` are those of `planned_run`."""
        if not isinstance(targets, Mapping) or len(targets) < 2:
            raise WorkbenchError(
                f"A race needs two or more targets by name, and was given {quote(targets)}. "
                "Pass {'short': prompt_a, 'long': prompt_b}."
            )
        snapshot = store.snapshot()
        self.rivals = [
            Rival(planned_run(store, snapshot, target, name=name_for(name, ()), **options))
            for name, target in targets.items()
        ]
        first = self.rivals[0].recording
        plan, self.cases = first.entrant.plan, first.cases
        if not (plan.checks or plan.judge_needed_by or any(map(has_criteria, self.cases))):
            raise WorkbenchError(
                "A race goes by passes, and no case has criteria. Add some, or pass checks= or judge=."
            )
        self._order = _shuffled(self.cases, store.folder.related, seed)
        self._bets = Bets(len(self.rivals))
        self.is_decided = False
        """False if the budget stopped it."""

    @property
    def remaining(self) -> list[Rival]:
        return [rival for rival in self.rivals if rival.beaten_by is None]

    def run(self, progress: Progress) -> None:
        recordings = [rival.recording for rival in self.rivals]
        kept = "The results so far are in .runs. To carry on, race again with reuse=True."
        with progress("Race") as watch, saying_what_is_kept(recordings, lambda: kept):
            runner = recordings[0].runner(watch)
            with ExitStack() as stack:
                for recording in recordings:
                    stack.enter_context(recording.open(runner))
                with runner:
                    self.is_decided = self._rounds(runner)
        if not self.is_decided:
            tell(f"Stopped at the budget, with {dollars(runner.tally.cost)} spent. {kept}")

    def _rounds(self, runner: Runner) -> bool:
        for rival in self.rivals:
            runner.expect(self.cases, rival.recording.trials, rival.recording.entrant)
            rival.waiting = {trial.id: trial for trial in rival.recording.trials}
        runner.tally.standings = [rival.standing for rival in self.rivals]
        # Without a judge, what earlier runs answered costs nothing, and belongs in the run wherever the race ends.
        if not self.rivals[0].recording.entrant.plan.judge_needed_by:
            for rival in self.rivals:
                runner.start(rival.take([trial.id for trial in rival.recording.trials if trial.reused]))

        settled = 0
        while settled < len(self._order) and len(rivals := self.remaining) > 1:
            coming = self._order[settled : settled + max(FIRST_ROUND, settled // GROWTH)]
            runner.start([each for family in coming for rival in rivals for each in rival.take(family)])
            runner.wait()
            if any(rival.recording.entrant.done + len(rival.waiting) < len(self.cases) for rival in rivals):
                return False
            settled += len(coming)
            for rival in self._weigh(rivals, coming):
                runner.tally.total -= len(rival.waiting)
            runner.tally.standings = [rival.standing for rival in self.rivals]
        return True

    def _weigh(self, rivals: Sequence[Rival], coming: Sequence[Sequence[str]]) -> list[Rival]:
        """Returns those that are out. A family is one piece of evidence, worth the mean of its cases."""
        least, most = [], []
        for rival in rivals:
            results = [[rival.recording.results[id, 0] for id in family] for family in coming]
            every = [result for family in results for result in family]
            if not rival.reached and len(every) >= FIRST_ROUND and all(map(_is_lost, every)):
                raise WorkbenchError(
                    f"The first {count(len(every), 'result')} of {rival.name!r} are errors in the "
                    f"{every[0].error_in}, so it cannot be ranked: {every[0].reason}."
                )
            rival.reached += len(every)
            rival.passes += [result.status == "pass" for result in every if result.status != "unscored"]
            least.append([sum(each.status in ("pass", "unscored") for each in f) / len(f) for f in results])
            most.append([low + sum(map(_is_lost, f)) / len(f) for low, f in zip(least[-1], results, strict=True)])
        places = [place for place, rival in enumerate(self.rivals) if rival.beaten_by is None]
        self._bets.add(np.array(least), np.array(most), places)
        beaten = self._bets.beaten(places)
        for loser, winner in beaten.items():
            self.rivals[loser].beaten_by = self.rivals[winner].name
        return [self.rivals[loser] for loser in beaten]


def _is_lost(result: Result) -> bool:
    return result.status == "error" and result.error_in != "target"


def _shuffled(cases: Sequence[Case], related: str | None, seed: int) -> list[list[str]]:
    """Family by family."""
    kin: dict[int, list[str]] = {}
    for case, family in zip(cases, families(columns.to_table(cases), related).tolist(), strict=True):
        kin.setdefault(family, []).append(case["id"])
    order = list(kin.values())
    Random(seed).shuffle(order)
    return order
