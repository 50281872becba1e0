"""Which of two runs' outputs is the better, case by case, as a judge or a person sees it."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from workbench.analysis import pairing
from workbench.analysis.groups import Mask
from workbench.analysis.pairing import Side
from workbench.analysis.runs import MarkedRun
from workbench.analysis.statistics import Floats
from workbench.cases.answers import Answer, Output, as_reply
from workbench.cases.results import to_trial
from workbench.cases.schema import SENT, Case, used_fields
from workbench.cases.values import digest, encode
from workbench.models.media import refuse_unsendable
from workbench.models.prices import usage_of
from workbench.running import faults
from workbench.running.attempt import Attempt
from workbench.running.plan import make_plan, secrets_for
from workbench.running.runner import Entrant, Progress, Runner
from workbench.scoring.judge import Judge
from workbench.scoring.preference import Choice, choice_in, question
from workbench.store import attachments, disk
from workbench.store.disk import CannotWrite
from workbench.store.folder import Folder
from workbench.store.marks import Mark, add_marks, read_marks

PEOPLE = "people"
TIE = 0.5
_SHARES = {"A": 0.0, "B": 1.0, "tie": TIE}


@dataclass(frozen=True)
class Duel:
    """Two answers to one case: the earlier run's, and then the later's."""

    case: Case
    repeat: int
    rows: tuple[int, int]
    answers: tuple[Answer, Answer]

    @cached_property
    def digests(self) -> list[str]:
        return [digest([answer.said, answer.trace, answer.stop_reason == "refusal"]) for answer in self.answers]

    @cached_property
    def key(self) -> str:
        """The same whichever run comes first."""
        return digest([used_fields(self.case, SENT), sorted(self.digests)])


class Values(NamedTuple):
    value: Floats
    lost: Mask
    crashes: int


@dataclass
class Preferences:
    """The later run's share of each pair is 1 for a win, a half for a tie and 0 for a loss."""

    runs: Sequence[MarkedRun]
    by: str = PEOPLE
    reasons: dict[str, str] = field(default_factory=dict)
    """The judge's, by case id."""
    judged: int = 0
    changed_mind: int = 0
    chose_first: int = 0
    """Of the changes of mind, those in which it chose whichever came first."""
    errors: Counter[str] = field(default_factory=Counter)
    cost: float = 0

    def __post_init__(self) -> None:
        """Settles the pairs that need no judging: a crash loses, and equal answers tie."""
        sides = [Side(run, run.info.name) for run in self.runs]
        self._shares: dict[tuple[int, int], float] = {}
        self._crashes = [0, 0]
        self.duels: list[Duel] = []
        paired = {sides[1].ids[case] for case in pairing.pair(sides[0], sides[1], "pass").after}
        for run in self.runs:
            paired.intersection_update(run.on_request["id"].to_pylist())
        earlier, later = ([to_trial(result) for result in run.stored.results()] for run in self.runs)
        places = {(trial.id, trial.repeat): row for row, trial in enumerate(earlier)}
        for new, (case, trial) in enumerate(zip(self.runs[1].stored.cases(), later, strict=True)):
            if trial.id not in paired or (old := places.get((trial.id, trial.repeat))) is None:
                continue
            both, crashed = (earlier[old], trial), (bool(sides[0].crashed[old]), bool(sides[1].crashed[new]))
            if not all(each.answered or fell for each, fell in zip(both, crashed, strict=True)):
                self._shares[old, new] = np.nan
            elif any(crashed):
                self._shares[old, new] = TIE if all(crashed) else float(crashed[0])
                self._crashes = [self._crashes[0] + crashed[0], self._crashes[1] + crashed[1]]
            elif both[0].answer and both[1].answer:
                duel = Duel(case, trial.repeat, (old, new), (both[0].answer, both[1].answer))
                if duel.digests[0] == duel.digests[1]:
                    self._shares[old, new] = TIE
                else:
                    self.duels.append(duel)

    def settle(self, duel: Duel, share: float) -> None:
        """NaN for an error."""
        self._shares[duel.rows] = share

    @property
    def values(self) -> list[Values]:
        """For each run. A pair that was lost to an error is lost to both."""
        shares, found = np.array(list(self._shares.values())), []
        for place, run in enumerate(self.runs):
            rows = np.array([pair[place] for pair in self._shares], np.int64)
            value, lost = np.full(run.table.num_rows, np.nan), np.zeros(run.table.num_rows, bool)
            value[rows], lost[rows] = shares if place else 1 - shares, np.isnan(shares)
            found.append(Values(value, lost, self._crashes[place]))
        return found


def by_people(runs: Sequence[MarkedRun]) -> Preferences:
    found, given = Preferences(runs), preferred(runs[-1].store.folder)
    for duel in found.duels:
        if winner := given.get(duel.key):
            found.settle(duel, TIE if winner == "tie" else float(winner == duel.digests[1]))
    return found


def preferred(folder: Folder, by: str | None = None) -> dict[str, str]:
    """From a pair's key to the digest of the answer that was chosen, or "tie". People who disagree have tied."""
    latest = {(m.key, m.by): m.preferred for m in read_marks(folder) if not m.run and by in (None, m.by)}
    chosen: dict[str, str] = {}
    for (key, _), winner in latest.items():
        if winner and chosen.setdefault(key, winner) != winner:
            chosen[key] = "tie"
    return chosen


def prefer(folder: Folder, duel: Duel, winner: str | None, by: str) -> None:
    add_marks(folder, [Mark(duel.case["id"], None, duel.key, "", duel.repeat, disk.now(), by=by, preferred=winner)])


def by_judge(runs: Sequence[MarkedRun], judge: Judge, progress: Progress) -> Preferences:
    """Each pair is shown in both orders, and a judge that changes its mind with the order has found a tie."""
    found = Preferences(runs, judge.model.describe()["model"])
    choices = _Asking(runs[-1], judge, found).both_ways(progress)
    for duel, (straight, swapped) in zip(found.duels, choices, strict=True):
        if straight is None or swapped is None:
            found.settle(duel, np.nan)
            continue
        share, is_steady = _SHARES[straight.winner], _SHARES[straight.winner] == 1 - _SHARES[swapped.winner]
        found.settle(duel, share if is_steady else TIE)
        found.judged += 1
        found.changed_mind += not is_steady
        found.chose_first += straight.winner == swapped.winner == "A"
        if is_steady and straight.reason:
            found.reasons[duel.case["id"]] = f"{straight.reason} (A is {runs[0].info.name}.)"
    return found


class _Asking:
    """What a judge that data describes has said is kept with the set, so that comparing again costs nothing."""

    def __init__(self, run: MarkedRun, judge: Judge, found: Preferences) -> None:
        self._judge, self._found, self._folder = judge, found, run.store.folder
        self._secrets = secrets_for(duel.case for duel in found.duels)
        self._file = self._folder.local / "preferences.jsonl"
        kept = disk.read_journal(self._file) if judge.model.can.reuse else ()
        self._said: dict[str, Choice | None] = {key: Choice(*choice) for (key, *choice), _ in kept}
        self._new: list[bytes] = []

    def both_ways(self, progress: Progress) -> list[tuple[Choice | None, Choice | None]]:
        model, keys, wanted = self._judge.model, [], {}
        cases = [attachments.located(self._folder, d.case) if "files" in d.case else d.case for d in self._found.duels]
        refuse_unsendable(model, "the judge", cases)
        described = model.describe()
        for duel, case in zip(self._found.duels, cases, strict=True):
            for answers in (duel.answers, duel.answers[::-1]):
                chat = question(case, *answers, self._judge.rubric, self._secrets)
                keys.append(key := digest([described, chat]))
                if key not in self._said:
                    wanted[key] = chat, answers
        if wanted:
            try:
                self._ask(wanted, progress)
            finally:
                self._store()
        return [(self._said[one], self._said[other]) for one, other in zip(keys[::2], keys[1::2], strict=True)]

    def _ask(self, wanted: dict[str, Any], progress: Progress) -> None:
        plan = replace(make_plan(None, (), judge=self._judge), judge_needed_by="Preferences")
        with (
            progress("Preference") as watch,
            Runner(Entrant(plan, lambda *_: None), self._secrets, watch, self._folder, {}) as runner,
        ):
            runner.tally.total = len(wanted)

            def heard(key: str, answers: tuple[Answer, Answer], attempt: Attempt) -> None:
                self._read(key, answers, attempt)
                runner.tally.done, runner.tally.cost = runner.tally.done + 1, self._found.cost

            for key, (chat, answers) in wanted.items():
                runner.ask(self._judge.model, chat, "judge", partial(heard, key, answers))
            runner.wait(until=lambda: runner.tally.done == len(wanted))

    def _read(self, key: str, answers: tuple[Answer, Answer], attempt: Attempt) -> None:
        self._said[key], reply = None, as_reply(attempt.value)
        self._found.cost += (usage_of(reply).cost or 0) if isinstance(reply, Output) else 0
        try:
            if attempt.error is not None:
                raise ValueError(f"the judge failed: {faults.describe(attempt.error)}")
            winner, reason = choice_in(reply, *answers)
        except ValueError as fault:
            self._found.errors[self._secrets.mask_quoted(str(fault))] += 1
        else:
            self._said[key] = choice = Choice(winner, self._secrets.mask_quoted(reason))
            self._new.append(encode([key, *choice]) + b"\n")

    def _store(self) -> None:
        if self._judge.model.can.reuse and self._new:
            with suppress(CannotWrite), self._folder.locked():
                disk.replace(self._file, self._file.read_bytes() if self._file.exists() else b"", *self._new)
