"""A comparison as a summary, as a page that needs no kernel, and case by case."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import NamedTuple, get_args

import pyarrow as pa

from workbench.analysis.comparison import Listed, Movement, PairedComparison
from workbench.analysis.ranking import ranking
from workbench.cases.schema import SENT, TESTED, differing
from workbench.cases.values import decode
from workbench.views import differences, html, rankings, reader, results, verdicts
from workbench.views.attached import LEGIBLE
from workbench.views.differences import Piece
from workbench.views.runs import STATIC_ROWS, GroupFigure, groupings, of_mean, of_rate, reach

CHANGES: tuple[Movement, ...] = get_args(Movement)
_WORDS = {"preference": {"fixed": "won", "broken": "lost"}, "metric": {"fixed": "better", "broken": "worse"}}


@dataclass(frozen=True)
class Summary:
    """All that is said above the charts, in the notebook, the Markdown and the report alike."""

    statements: list[verdicts.Statement]
    standings: rankings.Table | None
    """Of three or more runs."""
    notes: list[str]
    prompts: dict[str, list[Piece]]
    names: list[str]


@lru_cache(maxsize=1)  # A display asks three times: for the panel, the static page and the text.
def summary(comparison: PairedComparison) -> Summary:
    targets = comparison.before.info.target, comparison.after.info.target
    notes = [*verdicts.notes(comparison), *differences.setting_changes(*targets)]
    standings = None
    if len(comparison.names) > 2:
        notes.append("The verdict is on the last run against the first. The charts show the cases that all runs share.")
        standings = rankings.table(ranking(comparison), comparison.scale)
    return Summary(
        verdicts.statements(comparison), standings, notes, differences.prompt_changes(*targets), comparison.names
    )


def word_for(comparison: PairedComparison, change: Movement) -> str:
    if comparison.shows_pass_rates:
        return change
    return _WORDS["preference" if comparison.preferences else "metric"].get(change, change)


def paragraphs(comparison: PairedComparison) -> list[str]:
    return [" ".join([lead, *rest]).strip() for lead, rest in summary(comparison).statements]


def sentence(comparison: PairedComparison) -> str:
    return " ".join(paragraphs(comparison))


def summary_html(comparison: PairedComparison) -> str:
    return html.render("verdict.html", **vars(summary(comparison)))


def static_html(comparison: PairedComparison) -> str:
    listed = {change: comparison.shown(change) for change in CHANGES}
    changes = {
        word_for(comparison, change): (side_by_side(comparison.cases(cases[:STATIC_ROWS])), len(cases))
        for change, cases in listed.items()
    }
    return html.render("comparison.html", **vars(summary(comparison)), changes=changes, charts=_by_group(comparison))


def _by_group(comparison: PairedComparison) -> dict[str, tuple[dict[str, dict[str, GroupFigure]], int, float]]:
    """By a chart's title: its first groups with each run's figure, how many there are, and where the bars end."""
    charts, scale = {}, comparison.scale
    for by in groupings(comparison.runs[-1]) if len(comparison.differences) else ():
        if comparison.shows_pass_rates:
            title, rates = f"Pass rate by {by}", comparison.grouped(by)
            found = {group: {name: of_rate(r) for name, r in runs.items()} for group, runs in rates.items()}
        else:
            title, means = f"Mean {comparison.on} by {by}", comparison.grouped_means(by)
            found = {group: {name: of_mean(m, scale) for name, m in runs.items()} for group, runs in means.items()}
        end = reach((each for runs in found.values() for each in runs.values()), comparison.shows_pass_rates)
        charts[title] = dict(islice(found.items(), STATIC_ROWS)), len(found), end
    return charts


def side_by_side(cases: pa.Table) -> list[results.Row]:
    """For short cells: two outputs from where they differ. A side with none shows its error, and not a blank."""
    rows: list[results.Row] = cases.to_pylist()
    for row in rows:
        row["files"] = row["files"] and decode(row["files"])
        if row["output_before"] and row["output_after"]:
            row["output_before"], row["output_after"] = differences.from_the_difference(
                row["output_before"], row["output_after"]
            )
        for side in ("before", "after"):
            if row[f"status_{side}"] == "error" and not row[f"output_{side}"]:
                row[f"output_{side}"] = f"(error) {row[f'reason_{side}'] or ''}"
    return rows


class Shown(NamedTuple):
    """One side of a pair. `view` is None if that run does not have the case."""

    name: str
    view: reader.Reading | None
    mean: str | None


def detail_html(comparison: PairedComparison, case: Listed, picture_size: int = LEGIBLE, styled: bool = True) -> str:
    """One case in both runs: the verdicts that changed, and then the outputs side by side."""
    sides = []
    for run, side, position, value in (
        (comparison.runs[0], comparison.before, case.before, case.value_before),
        (comparison.runs[-1], comparison.after, case.after, case.value_after),
    ):
        mean, scale = None, comparison.scale
        if side.info.repeats > 1 and value is not None:
            mean = f"One of {side.info.repeats} repeats. Their mean: {scale.written(scale.as_measured(value))}"
        row = {} if position is None else results.row_at(side.table, position)
        sides.append(Shown(side.name, reader.read(row, run.store.folder, picture_size) if row else None, mean))
    views = [side.view for side in sides if side.view]
    old, new = views[0], views[-1]
    are_paired = len(views) == 2 and not differing(old.row, new.row, SENT)
    was, now = ({each["name"]: each["passed"] for each in view.row.get("criteria", ())} for view in (old, new))
    return html.render(
        "pair.html",
        about=results.about(new.row),
        sides=sides,
        latest=new,
        paired=are_paired,
        edited=bool(differing(old.row, new.row, TESTED)),
        moved={name for name in was | now if was.get(name) != now.get(name)},
        shared=reader.shared_turns(old, new) if are_paired else 0,
        fields=reader.fields([old.row, new.row]) if are_paired else [],
        pieces=differences.telling(old.row.get("output", ""), new.row.get("output", "")),
        reason=case.reason,
        is_excluded=case.id in comparison.pairs.excluded,
        styled=styled,
    )
