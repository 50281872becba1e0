"""Every run's output for each case, side by side."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import pandas as pd

from workbench.analysis.comparison import PairedComparison
from workbench.analysis.pairing import Side
from workbench.cases import columns
from workbench.cases.schema import Case, Shape

Outcome = Literal["mixed", "fail", "pass", "unscored"]
OUTCOMES: tuple[Outcome, ...] = ("mixed", "fail", "pass", "unscored")
_ABOUT: dict[str, Shape] = dict.fromkeys(("id", "input", "user_goal", "label", "category"), "text")
_ABOUT |= {"files": "list", "expected": "answer"}


class Said(NamedTuple):
    """A run's worst repeat of a case."""

    row: int
    status: str
    output: str | None


class Line(NamedTuple):
    case: Case
    """As the latest run that has it knew it."""
    said: list[Said | None]

    @property
    def outcome(self) -> Outcome:
        statuses = {"fail" if each.status == "error" else each.status for each in self.said if each}
        return next((outcome for outcome in OUTCOMES if statuses == {outcome}), "mixed")


def lineup(comparison: PairedComparison) -> list[Line]:
    """The cases on which the runs differ come first."""
    runs = comparison.runs
    cases: dict[str, Case] = {}
    said = []
    for run in runs:
        side = Side(run, "", {output.id for output in run.marked_outputs})
        rows = side.table.select([*_ABOUT, "status", "output"]).take(side.worst)
        cases |= {case["id"]: case for case in columns.to_rows(rows, _ABOUT)}
        own = map(Said, side.worst.tolist(), rows["status"].to_pylist(), rows["output"].to_pylist(), strict=True)
        said.append(dict(zip(side.ids, own, strict=True)))
    held = set[str]() if comparison.looks_at_hold_out else set[str]().union(*(run.hold_out.ids for run in runs))
    lines = (Line(case, [each.get(id) for each in said]) for id, case in cases.items() if id not in held)
    return sorted(lines, key=lambda line: OUTCOMES.index(line.outcome))


def frame(lines: Sequence[Line], names: Sequence[str]) -> pd.DataFrame:
    rows = [[line.case.get("input"), line.case.get("expected"), *(s and s.output for s in line.said)] for line in lines]
    return pd.DataFrame(rows, pd.Index([line.case["id"] for line in lines], name="id"), ["input", "expected", *names])
