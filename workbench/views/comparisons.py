"""A comparison in words, as a page that needs no kernel, and case by case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, get_args

import pyarrow as pa

from workbench.analysis import slices
from workbench.analysis.comparison import Listed, Movement, PairedComparison
from workbench.analysis.groups import NONE
from workbench.analysis.holdout import agreement
from workbench.analysis.slices import Move
from workbench.analysis.statistics import ALPHA
from workbench.cases.schema import SENT, TESTED, differing
from workbench.cases.values import decode
from workbench.views import differences, html, reader, results
from workbench.views.attached import LEGIBLE
from workbench.views.differences import Piece
from workbench.views.runs import STATIC_ROWS
from workbench.wording import clip, count, dollars, percent, points, seconds

CHANGES: tuple[Movement, ...] = get_args(Movement)
NAMED_SLICES = 3
Statement = tuple[str, list[str]]
"""A lead, which may be empty, and the sentences after it."""


@dataclass(frozen=True)
class Summary:
    """All that is said above the charts, in the notebook, the Markdown and the report alike."""

    statements: list[Statement]
    notes: list[str]
    prompts: dict[str, list[Piece]]
    names: list[str]


@lru_cache(maxsize=1)  # A display asks three times: for the panel, the static page and the text.
def summary(comparison: PairedComparison) -> Summary:
    statements = [_statement(comparison), *_on_slices(comparison), *_on_holdout(comparison)]
    if comparison.has_scores and not comparison.scoring_changes:
        statements.append(_statement(PairedComparison(comparison.runs, "score" if comparison.on == "pass" else "pass")))
    targets = comparison.before.info.target, comparison.after.info.target
    notes = [*_spending(comparison), *differences.setting_changes(*targets)]
    if len(comparison.names) > 2:
        notes.append("The verdict is on the last run against the first. The charts show the cases that all runs share.")
    return Summary(statements, notes, differences.prompt_changes(*targets), comparison.names)


def paragraphs(comparison: PairedComparison) -> list[str]:
    return [" ".join([lead, *rest]).strip() for lead, rest in summary(comparison).statements]


def sentence(comparison: PairedComparison) -> str:
    return " ".join(paragraphs(comparison))


def summary_html(comparison: PairedComparison) -> str:
    return html.render("verdict.html", **vars(summary(comparison)))


def static_html(comparison: PairedComparison) -> str:
    listed = {change: comparison.shown(change) for change in CHANGES}
    changes = {
        change: (side_by_side(comparison.cases(cases[:STATIC_ROWS])), len(cases)) for change, cases in listed.items()
    }
    return html.render("comparison.html", **vars(summary(comparison)), changes=changes)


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
        mean = None
        if side.info.repeats > 1 and value is not None:
            mean = f"One of {side.info.repeats} repeats. Their mean: {_writer(comparison)(value)}"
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
        styled=styled,
    )


def _statement(comparison: PairedComparison) -> Statement:
    """The verdict, and the sentences that back it."""
    found, old, new = comparison.estimate, comparison.before.name, comparison.after.name
    basis = " on score" if comparison.on == "score" else ""
    lead = f"Cannot tell {new} from {old}" if found.verdict == "cannot tell" else f"{new} is {found.verdict} than {old}"
    lead += basis
    if comparison.scoring_changes:
        changed = " and ".join(comparison.scoring_changes)
        return f"{lead}: they were scored with different {changed}.", [
            f"Call .rescore() on one with the other's {changed}, then compare again."
        ]
    if found.delta is None:
        return f"{lead}: no case can be compared.", _caveats(comparison)
    up, down = int((comparison.differences > 0).sum()), int((comparison.differences < 0).sum())
    raises, lowers = ("raises", "lowers") if basis else ("fixes", "breaks")
    lead += f": {new if found.verdict == 'cannot tell' else 'it'} {raises} {count(up, 'case')} and {lowers} {down:,}."
    before, after = map(_writer(comparison), comparison.means)
    delta, low, high = (_signed(value, comparison.on) for value in (found.delta, *found.interval))
    said = [
        f"{'Mean score' if basis else 'Pass rate'} {before} → {after} on {count(len(comparison.old), 'paired case')}: "
        f"{delta}{'' if basis else ' points'} (95% interval {low} to {high}, {_p(found.p_value)})."
    ]
    if found.fragile:
        said.append(f"The {count(comparison.lost, 'error')} left out could overturn that. Run those cases again.")
    if found.cases_needed:
        said.append(f"It would take about {found.cases_needed:,} cases to show a difference of this size.")
    return lead, said + _caveats(comparison)


def _on_slices(comparison: PairedComparison) -> list[Statement]:
    if not (found := slices.moves(comparison)):
        return []

    def named(moves: Sequence[Move]) -> str:
        unit = " points" if comparison.on == "pass" else ""
        first = (
            (f"cases with no {move.by} " if move.group == NONE else f"{move.by} {clip(move.group, 40)} ")
            + f"({_signed(move.delta, comparison.on)}{unit} on {count(move.cases, 'case')})"
            for move in moves[:NAMED_SLICES]
        )
        rest = len(moves) - NAMED_SLICES
        return ", ".join(first) + (f" and {rest:,} more" if rest > 0 else "")

    lead, said = "", []
    if hidden := slices.hidden_loss(comparison, found):
        gain, losses = clip(hidden[0].group, 40), hidden[1]
        if losses[0].verdict == "worse":
            lead = f"A gain in {gain} hides a loss in {clip(losses[0].group, 40)}."
        else:
            said.append(f"A gain in {gain} may hide a loss in {named(losses)}: read the broken cases.")
    claims = [
        f"{verdict} in {named(moves)}"
        for verdict, ordered in (("worse", found), ("better", found[::-1]))
        if (moves := [move for move in ordered if move.verdict == verdict])
    ]
    allowing = f"Allowing for {count(len(found), 'slice')} tested"
    if claims:
        said.append(f"{allowing}, {comparison.after.name} is {', and '.join(claims)}.")
    elif any(move.delta for move in found):
        said.append(f"{allowing}, no single label or category moved by more than chance could explain.")
    return [(lead, said)] if said else []


def _spending(comparison: PairedComparison) -> list[str]:
    old, new = comparison.spending
    measures: list[tuple[str, float | None, float | None, Callable[[float], str]]] = [
        ("Cost of 1,000 results", old.cost, new.cost, lambda cost: dollars(1000 * cost)),
        ("Tokens a result", old.tokens, new.tokens, "{:,.0f}".format),
        ("Median latency", old.latency, new.latency, seconds),
    ]
    notes = []
    for title, a, b, write in measures:
        was, now = ("unknown" if value is None else write(value) for value in (a, b))
        if was != now:
            notes.append(
                f"{title}: {was} → {now}" + (f" ({b / a - 1:+,.0%})" if a and b and "<" not in was + now else "")
            )
        elif a is not None:
            notes.append(f"{title}: {was} in both")
    return notes


def _on_holdout(dev: PairedComparison) -> list[Statement]:
    if (held := dev.holdout) is None:
        return []
    lead = {
        "overfitting": "Overfitting: the gain on dev is significantly larger than on the hold-out.",
        "agrees": "The hold-out agrees.",
        "too small to tell": "The hold-out is too small to tell whether it agrees.",
    }[agreement(dev, held)]
    verdict, rest = _statement(held)
    looks = max(run.info.look for run in held.runs)
    return [(lead, [verdict if held.scoring_changes or not rest else f"There: {rest[0]}", f"That was look {looks}."])]


def _caveats(comparison: PairedComparison) -> list[str]:
    said = []
    if excluded := comparison.pairs.excluded:
        lapsed = comparison.lapsed if comparison.on == "pass" else 0
        among = (
            f", of which {lapsed:,} passed in {comparison.before.name} and not in {comparison.after.name}"
            if lapsed
            else ""
        )
        said.append(f"{count(len(excluded), 'case')} excluded{among}.")
    if comparison.lost and not comparison.estimate.fragile:
        others = "simulated user, check" if comparison.after.info.user else "check"
        said.append(f"{count(comparison.lost, 'error')} of a provider, {others} or judge left out.")
    for side in (comparison.before, comparison.after):
        if side.crashes:
            counted = "not passing" if comparison.on == "pass" else "the lowest score"
            said.append(f"{side.name} has {count(side.crashes, 'error')} in the target, counted as {counted}.")
        if not side.info.finished:
            said.append(f"{side.name} is unfinished.")
    if len(comparison.differences) > (families := len(comparison.evidence.families[1])):
        said.append(f"Related cases count as one: {count(families, 'family', 'families')}.")
    if comparison.before.info.repeats != comparison.after.info.repeats:
        common = min(comparison.before.info.repeats, comparison.after.info.repeats)
        said.append(f"The test uses {count(common, 'repeat')} of each case, as many as both runs have.")
    return said + (_on_marks(comparison) if comparison.on == "pass" else [])


def _on_marks(comparison: PairedComparison) -> list[str]:
    said = []
    if by_people := comparison.by_people.difference(comparison.pairs.excluded):
        said.append(f"People's marks decide {count(len(by_people), 'case')}, marked in both runs.")
        if len(by_people) < len(comparison.old):
            said.append("If those were picked for having failed, review the others too: they may have broken unseen.")
    old, new = comparison.before.name, comparison.after.name
    for unused, own, other in ((comparison.unused_marks(0), old, new), (comparison.unused_marks(-1), new, old)):
        if unused:
            said.append(f"{count(unused, 'mark')} of {own} left out: they count once {other} is reviewed too.")
    return said


def _writer(comparison: PairedComparison) -> Callable[[float], str]:
    return percent if comparison.on == "pass" else "{:.2f}".format


def _signed(difference: float, on: str) -> str:
    """Never rounded to zero, since the side of zero that an interval ends on is the verdict."""
    shown, written = (difference * 100, points(difference)) if on == "pass" else (difference, f"{difference:+.2f}")
    return "0" if difference == 0 else written if float(written) else f"{shown:+.1g}"


def _p(value: float) -> str:
    shown = min(value, ALPHA - 0.001) if value < ALPHA else value
    return "p < 0.001" if value < 0.001 else f"p = {round(shown, 3):g}"
