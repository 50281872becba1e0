"""A comparison in words."""

from collections.abc import Callable, Sequence

from workbench.analysis import slices
from workbench.analysis.comparison import PairedComparison
from workbench.analysis.groups import NONE
from workbench.analysis.holdout import agreement
from workbench.analysis.metrics import SPENDING
from workbench.analysis.preferences import PEOPLE, Preferences
from workbench.analysis.slices import SLICED_BY, Move
from workbench.analysis.statistics import ALPHA
from workbench.views import rankings
from workbench.views.html import Aside
from workbench.wording import clip, count, dollars, seconds

NAMED_SLICES = 3
Statement = tuple[str, list[str]]
"""A lead, which may be empty, and the sentences after it."""


def statements(comparison: PairedComparison) -> list[Statement]:
    """A loss that the verdict on the whole would hide comes before it."""
    leading, moved = _on_moves(comparison)
    said = [*leading, _statement(comparison), *moved, *_on_slices(comparison), *_on_holdout(comparison)]
    if comparison.shows_pass_rates and comparison.has_scores and not comparison.scoring_changes:
        said.append(_statement(PairedComparison(comparison.runs, "score" if comparison.on == "pass" else "pass")))
    if len(comparison.runs) == 2:
        return said
    return [rankings.statement(comparison), *(("", [lead, *rest] if lead else rest) for lead, rest in said)]


def notes(comparison: PairedComparison) -> list[str]:
    found = []
    changed = slices.changed_metrics(comparison)
    for name in (name for name in comparison.shared_metrics if name not in (*SPENDING, comparison.on)):
        if name in changed:
            found.append(f"{name}: measured in different ways, so rescore one")
        elif len((values := comparison.on_metric(name)).differences):
            before, after = map(values.scale.written, values.means)
            lost = f", without {count(values.lost, 'error')}" if values.lost else ""
            found.append(f"{name}: {before} → {after}{lost}")
    return [*found, *_spending(comparison)]


def alarms(comparison: PairedComparison) -> list[Move]:
    """The classes and metrics that got worse, where the verdict does not say so."""
    has_no_rate = comparison.estimate.delta is None
    return [
        move
        for move in slices.moves(comparison)
        if (move.by == "class" or (move.by == "metric" and move.group != "cost"))
        and comparison.estimate.verdict != "worse"
        and (move.verdict == "worse" or (has_no_rate and move.verdict != "cannot tell"))
    ]


def _statement(comparison: PairedComparison) -> Statement:
    """The verdict, and the sentences that back it."""
    found, old, new, scale = comparison.estimate, comparison.before.name, comparison.after.name, comparison.scale
    lead = f"Cannot tell {new} from {old}" if found.verdict == "cannot tell" else f"{new} is {found.verdict} than {old}"
    lead += {"pass": "", "preference": " by preference"}.get(comparison.on, f" on {comparison.on}")
    if comparison.scoring_changes:
        changed = " and ".join(comparison.scoring_changes)
        return f"{lead}: they were scored with different {changed}.", [
            f"Call .rescore() on one with the other's {changed}, then compare again."
        ]
    if found.delta is None and comparison.on == "pass" and all(run.has_only_metrics for run in comparison.runs):
        name = comparison.runs[-1].quality_metrics[0]
        return "", [f"{old} and {new} have metrics, and no pass rate. For a verdict on one, pass on={name!r}."]
    if found.delta is None:
        return f"{lead}: no case can be compared.", _caveats(comparison)
    before, after = (scale.written(scale.as_measured(mean)) for mean in comparison.means)
    paired = count(len(comparison.old), "paired case")
    if comparison.on == "latency":
        return f"Mean latency went from {before} in {old} to {after} in {new}, on {paired}.", [
            "It drifts for a whole run at once, so it gets no verdict. A gate can bound it with at_most."
        ]
    up, down = int((comparison.differences > 0).sum()), int((comparison.differences < 0).sum())
    verbs = {"pass": ("fixes", "breaks"), "score": ("raises", "lowers"), "preference": ("wins", "loses")}
    gains, loses = verbs.get(comparison.on, ("improves", "worsens"))
    lead += f": {new if found.verdict == 'cannot tell' else 'it'} {gains} {count(up, 'case')}"
    if comparison.preferences:
        lead += f", {loses} {down:,} and ties {len(comparison.old) - up - down:,}."
        figures = f"Wins less losses on {paired}"
    else:
        lead += f" and {loses} {down:,}."
        figures = (
            f"{'Pass rate' if comparison.on == 'pass' else f'Mean {comparison.on}'} {before} → {after} on {paired}"
        )
    delta = scale.signed(scale.as_measured(found.delta))
    low, high = map(scale.signed, sorted(map(scale.as_measured, found.interval)))
    said = [
        f"{figures}: {delta}{' points' if scale.is_rate else ''} (95% interval {low} to {high}, {_p(found.p_value)})."
    ]
    is_users_own = comparison.is_on_a_metric and comparison.runs[-1].metric(scale.name).lower_is_better is None
    if is_users_own and comparison.lower_is_better is None:
        said.append("Higher is taken to be better. If it is not, pass lower_is_better=True.")
    if found.fragile:
        lost = comparison.lost // 2 if comparison.preferences else comparison.lost
        again = "Compare again to retry them." if comparison.preferences else "Run those cases again."
        said.append(f"The {count(lost, 'error')} left out could overturn that. {again}")
    if found.cases_needed:
        said.append(Aside(f"It would take about {found.cases_needed:,} cases to show a difference of this size."))
    return lead, said + _caveats(comparison)


def _on_moves(comparison: PairedComparison) -> tuple[list[Statement], list[Statement]]:
    """The classes, criteria and metrics that moved: those to lead with, and the others."""
    every, leading = slices.moves(comparison), alarms(comparison)
    moved = [move for move in every if move.by not in SLICED_BY and move.verdict != "cannot tell"]
    others = [move for move in moved if move not in leading]
    allowing = f"beyond chance, allowing for {count(len(every), 'thing')} tested" if len(every) > 1 else "beyond chance"

    def sentences(moves: Sequence[Move]) -> list[str]:
        first = [f"{move.sentence}." for move in moves[: 2 * NAMED_SLICES]]
        rest = [f"{len(moves) - len(first):,} more are in .moves."] if len(moves) > len(first) else []
        return [*first, *rest, f"{'Each' if len(moves) > 1 else 'That'} is {allowing}."]

    lead, *rest = sentences(leading)
    rest_of_them = sentences(others) if others else []
    if all(move.verdict == "better" and move.by != "metric" for move in others):
        rest_of_them = list(map(Aside, rest_of_them))
    doubts = [
        f"{move.sentence}, but the errors left out could overturn that."
        for move in every
        if move.fragile and move.by == "metric"
    ]
    if not (moved or doubts) and comparison.estimate.delta is None and comparison.runs[-1].has_only_metrics:
        return ([("No metric moved by more than chance could explain.", [])] if comparison.on == "pass" else []), []
    return [(lead, rest)] if leading else [], [("", said)] if (said := [*rest_of_them, *doubts]) else []


def _on_preferences(found: Preferences) -> list[str]:
    if found.by == PEOPLE:
        return ["People chose, in .review() or with .prefer(). Equal outputs are ties."]
    said = []
    if found.judged:
        first = f", choosing whichever came first in {found.chose_first:,}" if found.chose_first else ""
        said.append(
            f"Asked in both orders, {found.by} changed its mind on {found.changed_mind:,} of "
            f"{count(found.judged, 'pair')}{first}." + (" Those are ties." if found.changed_mind else "")
        )
    if found.cost:
        said.append(f"That cost {dollars(found.cost)}.")
    for fault, _ in found.errors.most_common(1):
        said.append(f"{count(found.errors.total(), 'call')} gave no preference, such as where {fault}.")
    return said


def _on_slices(comparison: PairedComparison) -> list[Statement]:
    every, scale = slices.moves(comparison), comparison.scale
    if not (found := [move for move in every if move.by in SLICED_BY]):
        return []

    def named(moves: Sequence[Move]) -> str:
        unit = " points" if scale.is_rate else ""
        first = (
            (f"cases with no {move.by} " if move.group == NONE else f"{move.by} {clip(move.group, 40)} ")
            + f"({scale.signed(move.delta)}{unit} on {count(move.cases, 'case')})"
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
    allowing = f"Allowing for {count(len(every), 'slice' if every == found else 'thing')} tested"
    if claims:
        claim = f"{allowing}, {comparison.after.name} is {', and '.join(claims)}."
        said.append(claim if any(move.verdict == "worse" for move in found) else Aside(claim))
    elif any(move.delta for move in found):
        said.append(Aside(f"{allowing}, no single label or category moved by more than chance could explain."))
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
    if comparison.preferences:
        said += _on_preferences(comparison.preferences)
    elif comparison.lost and not comparison.estimate.fragile:
        others = "simulated user, check" if comparison.after.info.user else "check"
        whose = "" if comparison.is_on_a_metric else f" of a provider, {others} or judge"
        said.append(f"{count(comparison.lost, 'error')}{whose} left out.")
    for side in (comparison.before, comparison.after):
        if side.crashes:
            counted = {"pass": "not passing", "score": "the lowest score", "preference": "a loss"}.get(comparison.on, 0)
            fault = "result" if comparison.is_on_a_metric else "error"
            where = "with nothing to measure" if comparison.is_on_a_metric else "in the target"
            said.append(f"{side.name} has {count(side.crashes, fault)} {where}, counted as {counted}.")
        if not side.info.finished:
            said.append(f"{side.name} is unfinished.")
    if len(comparison.differences) > (families := len(comparison.evidence.families[1])):
        said.append(Aside(f"Related cases count as one: {count(families, 'family', 'families')}."))
    if comparison.before.info.repeats != comparison.after.info.repeats:
        common = min(comparison.before.info.repeats, comparison.after.info.repeats)
        said.append(Aside(f"The test uses {count(common, 'repeat')} of each case, as many as both runs have."))
    return said + (_on_marks(comparison) if comparison.on == "pass" else [])


def _on_marks(comparison: PairedComparison) -> list[str]:
    said = []
    if by_people := comparison.by_people.difference(comparison.pairs.excluded):
        said.append(f"People's marks decide {count(len(by_people), 'case')}.")
        if len(by_people) < len(comparison.old):
            said.append("If those were picked for having failed, review the others too: they may have broken unseen.")
    old, new = comparison.before.name, comparison.after.name
    for unused, own, other in ((comparison.unused_marks(0), old, new), (comparison.unused_marks(-1), new, old)):
        if unused:
            said.append(f"{count(unused, 'mark')} of {own} left out: they count once {other} is reviewed too.")
    return said


def _p(value: float) -> str:
    shown = min(value, ALPHA - 0.001) if value < ALPHA else value
    return "p < 0.001" if value < 0.001 else f"p = {round(shown, 3):g}"
