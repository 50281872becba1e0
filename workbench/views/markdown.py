"""A run or a comparison as Markdown for a pull request: short, and with users' text kept as text."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from workbench.analysis.comparison import Movement, PairedComparison
from workbench.analysis.runs import MarkedRun
from workbench.cases.cells import to_cell
from workbench.cases.schema import subject
from workbench.cases.trials import FAILING
from workbench.views import comparisons, figures, results, runs, verdicts
from workbench.views.differences import Piece
from workbench.views.html import MARKS
from workbench.wording import clip, joined, percent, points

ROWS, CELL, PARAGRAPH = 10, 80, 1500
_WITHHELD = "The hold-out cases are not listed, to keep them unseen."
# Markup, and what GitHub acts on afterwards: mentions, references, links, emoji and mathematics.
_LIVE = re.compile(r"[\\`*~\[\]&|$@#>]|<[^\s\d]|(?<![^\W_])_|_(?![^\W_])|://|www\.|:\S+:|gh-\d", re.IGNORECASE)
_LIST_MARKER = re.compile(r"[-+]+|\d+[.)]")


def run_markdown(run: MarkedRun) -> str:
    total = run.total
    rate = (
        "metrics" if run.has_only_metrics else "no pass rate" if total.rate is None else f"{percent(total.rate)} pass"
    )
    blocks = [f"### {_name(run.info.name)}: {rate}", _prose(runs.headline(run))]
    blocks += _figures("Metrics", figures.metrics_table(run))
    if classes := figures.classes_of(run.confusion()):
        blocks += _figures(_prose(classes.summary), classes.rows)
    order, heading = ("", "mean") if run.has_only_metrics else (", worst first", "passed")
    for by, groups in runs.by_group(run).items():
        rows = ([_cell(name), figure.text, figure.interval] for name, figure in groups.items())
        blocks += _table(
            f"{_prose(runs.measure(run))} by {by}{order}", [by, heading, "95% interval"], rows, len(groups)
        )
    failures = filter(results.is_failure, results.failures_first(run.shown, ROWS))
    rows = (
        [_cell(row["id"]), _cell(subject(row)), _answer(row["status"], row.get("output")), _cell(row.get("reason"))]
        for row in failures
    )
    failed = sum(status in FAILING for status in run.shown["status"].to_pylist())
    blocks += _table("Failures", ["id", "input", "observed", "reason"], rows, failed)
    return _joined([*blocks, _WITHHELD] if run.hidden else blocks)


def comparison_markdown(comparison: PairedComparison) -> str:
    old, new = _name(comparison.before.name), _name(comparison.after.name)
    summary = comparisons.summary(comparison)
    heading = f"{new} against {old}: {comparison.estimate.verdict}"
    if losses := [_name(move.group) for move in verdicts.alarms(comparison) if move.verdict == "worse"]:
        overall = "" if comparison.estimate.delta is None else f", {comparison.estimate.verdict} overall"
        heading = f"{new} against {old}: worse in {joined(losses)}{overall}"
    first, *rest = map(_prose, comparisons.paragraphs(comparison))
    if summary.standings:
        ranked = _figures("Ranking", summary.standings, len(summary.standings))
        blocks = [f"### {len(comparison.runs)} runs", first, *ranked, f"#### {heading}", *rest]
    else:
        blocks = [f"### {heading}", first, *rest]
    if summary.notes:
        blocks.append(_prose(" · ".join(summary.notes)))
    for title, pieces in summary.prompts.items():
        blocks += [f"**{title}**, with `[-removed-]` and `{{+added+}}` words", _word_difference(pieces)]
    if comparison.scoring_changes:  # What moved would then describe the scoring, and not the target.
        return _joined(blocks)
    for by in runs.groupings(comparison.runs[-1]) if len(comparison.differences) else []:
        blocks += _moves(comparison, by) if comparison.shows_pass_rates else _means(comparison, by)
    for change in comparisons.CHANGES:
        blocks += _changed(comparison, change)
    return _joined([*blocks, _WITHHELD] if any(run.hidden for run in comparison.runs) else blocks)


def _word_difference(pieces: Sequence[Piece]) -> str:
    """In git's notation, since a fenced block keeps a prompt as text."""
    marked = []
    for old, new in pieces:
        removed, added = f"[-{old}-]" if old else "", f"{{+{new}+}}" if new else ""
        marked.append(old if old == new else removed + added)
    text = clip("".join(marked), 2 * PARAGRAPH)
    fence = _fence(text, 3)
    return f"{fence}text\n{text}\n{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _moves(comparison: PairedComparison, by: str) -> list[str]:
    """The slices whose pass rate changed. If there are too many, the falls come before the gains."""
    old, new, every = comparison.before.name, comparison.after.name, comparison.grouped(by)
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
    title = f"Pass rate by {by}: {len(moved):,} of {len(every):,} differ"
    return _table(title, [by, _cell(old), _cell(new), "points"], rows, len(moved))


def _means(comparison: PairedComparison, by: str) -> list[str]:
    names, every = (comparison.before.name, comparison.after.name), comparison.grouped_means(by)
    rows = (
        [_cell(group), *(_prose(figures.mean_text(sides[name], comparison.scale)) for name in names)]
        for group, sides in every.items()
    )
    return _table(f"Mean {_name(comparison.on)} by {by}", [by, *map(_cell, names)], rows, len(every))


def _figures(title: str, table: Sequence[Sequence[str]], most: int = ROWS) -> list[str]:
    header, *rows = ([_cell(cell) if "|" in cell else _prose(cell) for cell in row] for row in table)
    return _table(title, header, rows, len(rows), most)


def _changed(comparison: PairedComparison, change: Movement) -> list[str]:
    listed = comparison.shown(change)
    if not listed:
        return []
    cases = [row | {"input": subject(row)} for row in comparisons.side_by_side(comparison.cases(listed[:ROWS]))]
    if change == "excluded":
        header = ["id", "input", "reason"]
        rows = [[_cell(case[name]) for name in header] for case in cases]
    else:
        header = ["id", "input", _cell(comparison.before.name), _cell(comparison.after.name), "reason"]
        worse = "after" if change == "broken" else "before"
        rows = [
            [
                *(_cell(case[name]) for name in ("id", "input")),
                *(_answer(case[f"status_{side}"], case[f"output_{side}"]) for side in ("before", "after")),
                _cell(case["reason"] or case[f"reason_{worse}"]),
            ]
            for case in cases
        ]
    title = f"{comparisons.word_for(comparison, change).capitalize()} ({len(listed):,})"
    heading, *table = _table(title, header, rows, len(listed))
    return [heading, *table] if change == "broken" else [f"<details><summary>{title}</summary>", *table, "</details>"]


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], size: int, most: int = ROWS) -> list[str]:
    if not size:
        return []
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *islice(rows, most))]
    more = [f"… and {size - most:,} more."] if size > most else []
    return [f"**{title}**", "\n".join(lines), *more]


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
    pad = " " if text[0] in "` " or text[-1] in "` " else ""
    return f"{fence}{pad}{text}{pad}{fence}"
