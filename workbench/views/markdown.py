"""A run or a comparison as Markdown for a pull request: short, and with users' text kept as text."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from workbench.analysis import rates
from workbench.analysis.contrast import Change, Contrast
from workbench.analysis.outcome import Outcome
from workbench.cases.cells import to_cell
from workbench.views import comparisons, results, runs
from workbench.views.differences import Piece
from workbench.views.html import MARKS
from workbench.wording import clip, percent, points

ROWS, CELL, PARAGRAPH = 10, 80, 1500
_WITHHELD = "Single cases are not listed, to keep the hold-out unseen."
# Markup, and what GitHub acts on afterwards: mentions, references, links, emoji and mathematics.
_LIVE = re.compile(r"[\\`*~\[\]&|$@#>]|<\S|(?<![^\W_])_|_(?![^\W_])|://|www\.|:\S+:|gh-\d", re.IGNORECASE)
_LIST_MARKER = re.compile(r"[-+]+|\d+[.)]")


def run_markdown(outcome: Outcome) -> str:
    total = outcome.total
    rate = "no pass rate" if total.rate is None else f"{percent(total.rate)} pass"
    blocks = [f"### {_name(outcome.info.name)}: {rate}", _prose(runs.headline(outcome))]
    for by in runs.groupings(outcome):
        groups = rates.grouped(outcome.table, by)
        rows = ([_cell(name), runs.tally(rate), runs.interval(rate)] for name, rate in groups.items())
        blocks += _table(f"Pass rate by {by}, worst first", [by, "passed", "95% interval"], rows, len(groups))
    if outcome.info.split != "dev":
        return _joined([*blocks, _WITHHELD])
    failures = filter(results.is_failure, results.failures_first(outcome.table, ROWS))
    rows = (
        [_cell(row["id"]), _cell(row.get("input")), _answer(row["status"], row.get("output")), _cell(row.get("reason"))]
        for row in failures
    )
    return _joined(
        blocks + _table("Failures", ["id", "input", "observed", "reason"], rows, total.failed + total.errors)
    )


def comparison_markdown(contrast: Contrast) -> str:
    old, new = _name(contrast.before.name), _name(contrast.after.name)
    blocks = [f"### {new} against {old}: {contrast.finding.verdict}", *map(_prose, comparisons.paragraphs(contrast))]
    summary = comparisons.summary(contrast)
    blocks += [_prose(" · ".join(summary.notes))] * bool(summary.notes)
    for title, pieces in summary.prompts.items():
        blocks += [f"**{title}**, with `[-removed-]` and `{{+added+}}` words", _word_difference(pieces)]
    if contrast.scoring_changes:  # What moved would then describe the scoring, and not the target.
        return _joined(blocks)
    for by in runs.groupings(contrast.outcomes[-1]) if len(contrast.differences) else []:
        blocks += _moves(contrast, by)
    if any(outcome.info.split != "dev" for outcome in contrast.outcomes):
        return _joined([*blocks, _WITHHELD])
    for change in comparisons.CHANGES:
        blocks += _changed(contrast, change)
    return _joined(blocks)


def _word_difference(pieces: Sequence[Piece]) -> str:
    """In git's notation, since a fenced block keeps a prompt as text."""
    marked = (old if old == new else f"[-{old}-]" * bool(old) + f"{{+{new}+}}" * bool(new) for old, new in pieces)
    text = clip("".join(marked), 2 * PARAGRAPH)
    fence = _fence(text, 3)
    return f"{fence}text\n{text}\n{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _moves(contrast: Contrast, by: str) -> list[str]:
    """The slices whose pass rate changed. If there are too many, the falls come before the gains."""
    old, new, every = contrast.before.name, contrast.after.name, contrast.grouped(by)
    moved = []
    for group, sides in every.items():
        before, after = sides[old], sides[new]
        if before.rate is not None and after.rate is not None and (gain := round(after.rate - before.rate, 12)):
            moved.append((gain, group, before, after))
    if not moved:
        return [f"No {by} moved."]
    moved.sort(key=lambda move: (move[0] > 0, -abs(move[0])))
    rows = (
        [_cell(group), runs.tally(before), runs.tally(after), f"{'▲' if gain > 0 else '▼'} {points(gain)}"]
        for gain, group, before, after in moved
    )
    title = f"Pass rate by {by}: {len(moved):,} of {len(every):,} moved"
    return _table(title, [by, _cell(old), _cell(new), "points"], rows, len(moved))


def _changed(contrast: Contrast, change: Change) -> list[str]:
    listed = contrast.listed(change)
    if not listed:
        return []
    cases = contrast.cases(listed[:ROWS]).to_pylist()
    if change == "excluded":
        header = ["id", "input", "reason"]
        rows = [[_cell(case[name]) for name in header] for case in cases]
    else:
        header = ["id", "input", _cell(contrast.before.name), _cell(contrast.after.name), "reason"]
        worse = "after" if change == "broken" else "before"
        rows = [
            [
                *(_cell(case[name]) for name in ("id", "input")),
                *(_answer(case[f"status_{side}"], case[f"output_{side}"]) for side in ("before", "after")),
                _cell(case[f"reason_{worse}"]),
            ]
            for case in cases
        ]
    title = f"{change.capitalize()} ({len(listed):,})"
    heading, *table = _table(title, header, rows, len(listed))
    return [heading, *table] if change == "broken" else [f"<details><summary>{title}</summary>", *table, "</details>"]


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], size: int) -> list[str]:
    if not size:
        return []
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *islice(rows, ROWS))]
    return [f"**{title}**", "\n".join(lines), *[f"… and {size - ROWS:,} more."] * (size > ROWS)]


def _joined(blocks: list[str]) -> str:
    return "\n\n".join(blocks) + "\n"


def _answer(status: str, output: str | None) -> str:
    return f"{MARKS[status]} {_cell(output) or status}"


def _cell(value: Any) -> str:
    """One short line. Renderers disagree about a pipe inside a code span, so pipes go between spans."""
    line = clip(" ".join(to_cell("", value).split()), CELL)
    return r"\|".join(_code(piece) if piece.strip() else piece for piece in line.split("|"))


def _name(name: str) -> str:
    return _prose(clip(name, CELL))


def _prose(text: str) -> str:
    """Our own sentences, which may quote a user's names: any word that could act is set as code."""
    words = clip(text, PARAGRAPH).split()
    for place, word in enumerate(words):
        if _LIVE.search(word) or (place == 0 and _LIST_MARKER.fullmatch(word)):
            bare = word.rstrip(".,:") or word
            words[place] = _code(bare) + word.removeprefix(bare)
    return " ".join(words)


def _code(text: str) -> str:
    """A code span. A backslash would not do: GitHub still finds a mention or a link in escaped text."""
    fence = _fence(text, 1)
    pad = " " * (text[0] in "` " or text[-1] in "` ")
    return f"{fence}{pad}{text}{pad}{fence}"
