"""What a run's failures have in common."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

import pandas as pd

from workbench.analysis import notes, patterns
from workbench.analysis.classes import confusion
from workbench.analysis.notes import NoteGroup
from workbench.analysis.patterns import Pattern
from workbench.analysis.runs import MarkedRun
from workbench.cases.schema import clean_value
from workbench.cases.selection import HoldOut
from workbench.errors import WorkbenchError
from workbench.models.chat import Model
from workbench.models.choice import as_model
from workbench.models.claude import FAST_MODEL
from workbench.views import figures, html
from workbench.views.progress import progress
from workbench.wording import count, quote

OF_EACH_KIND, MOST_DRAWN_NOTES = 3, 12


class Patterns:
    """People's notes grouped by meaning, and failures by criterion, error, label, category and likeness of input.

    >>> patterns = run.patterns()
    >>> patterns.notes, patterns.rows, patterns.confusion
    >>> patterns.accept(0, "invented policy")
    """

    def __init__(self, run: MarkedRun, model: Model | str | None = None) -> None:
        self._run, self._model = run, None if model is None else as_model(model, FAST_MODEL)
        self._among, self._noted = cache(self._find), cache(self._group_notes)
        self._labels: dict[str, str] = {}
        """For each group that has been accepted, by its most typical note."""
        self._among(run.hold_out)
        self._noted(run.hold_out)

    def _find(self, held: HoldOut) -> tuple[int, list[patterns.Pattern]]:
        table = held.shown_in(self._run.table)
        failures = patterns.failed_cases(table)
        return len(failures), patterns.find(self._run.store.folder, table, failures)

    def _group_notes(self, _: HoldOut) -> list[NoteGroup]:
        folder = self._run.store.folder
        groups = notes.grouped(folder, notes.notes_in(self._run))
        return notes.named(folder, groups, self._model, progress) if self._model and groups else groups

    @property
    def _groups(self) -> list[NoteGroup]:
        return self._noted(self._run.hold_out)

    @property
    def rows(self) -> pd.DataFrame:
        """A row for each pattern, with its sentence, some examples, and the ids of all its cases."""
        rows = [
            ("note", g.name, len(g.ids), _sentence(g), [note.text for note in g.notes[:3]], g.ids) for g in self._groups
        ]
        rows += [
            (p.by, p.group, len(p.rows), p.sentence, [r["input"] for r in p.rows[:3]], [r["id"] for r in p.rows])
            for p in self._among(self._run.hold_out)[1]
        ]
        return pd.DataFrame(rows, columns=["by", "group", "failures", "sentence", "examples", "ids"])

    @property
    def notes(self) -> pd.DataFrame:
        """A row for each group of notes, largest first. Only a model drafts a `criterion`."""
        rows = ((g.name, len(g.ids), g.criterion, [note.text for note in g.notes], g.ids) for g in self._groups)
        return pd.DataFrame(rows, columns=["name", "cases", "criterion", "notes", "ids"])

    @property
    def rubric(self) -> dict[str, str]:
        """The drafted criteria by name, for `Judge(rubric=...)`. If you have accepted groups, it has only those."""
        groups = [group for group in self._groups if group.notes[0].text in self._labels or not self._labels]
        return {self._labels.get(g.notes[0].text, g.name): g.criterion for g in groups if g.criterion}

    def accept(self, group: int | str, label: str | None = None) -> list[str]:
        """Set a label on the cases of a group of notes, given by its row in `notes` or its name. Returns their ids.

        The label is the group's name unless you give another. A case labelled safety keeps that.
        """
        by_name: dict[Any, NoteGroup] = {each.name: each for each in self._groups} | dict(enumerate(self._groups))
        if group not in by_name:
            raise WorkbenchError(f"There is no group of notes {quote(group)}. Give its number or name in `.notes`.")
        return self._accept(by_name[group], label)

    def _accept(self, group: NoteGroup, label: str | None) -> list[str]:
        if (name := clean_value("label", group.name if label is None else label)) is None:
            raise WorkbenchError("The label is empty. Name the kind of failure, such as 'invented policy'.")
        self._labels[group.notes[0].text] = name
        return notes.label(self._run.store, group.ids, name)

    @property
    def confusion(self) -> pd.DataFrame | None:
        """Counts of results by expected class (rows) and answer (columns). None unless the task is a classification."""
        return figures.matrix(counts) if (counts := confusion(self._run.shown)) else None

    def __repr__(self) -> str:
        failures, found = self._among(self._run.hold_out)
        shown = _shown(found)
        rest = [_lead(self._run, failures, shown), *(pattern.sentence for pattern in shown)]
        return "\n".join([*map(_sentence, self._groups[:MOST_DRAWN_NOTES]), *rest])

    def _repr_html_(self) -> str:
        pages = [_group_html(group, self._groups) for group in self._groups[:MOST_DRAWN_NOTES]]
        return "".join([self._notes_html(), *pages, self._failures_html()])

    def _notes_html(self) -> str:
        if not (groups := self._groups):
            return ""
        lead = f"{count(sum(len(g.notes) for g in groups), 'note')} in {count(len(groups), 'group')}, largest first."
        more = [f"The first {MOST_DRAWN_NOTES} are shown, and .notes has all"] if len(groups) > MOST_DRAWN_NOTES else []
        return html.render("summary.html", statements=[(lead, ["Accept a group to label its cases."])], notes=more)

    def _failures_html(self) -> str:
        failures, found = self._among(self._run.hold_out)
        return _static_html(self._run, failures, found) if failures or not self._groups else ""

    def _ipython_display_(self) -> None:
        from workbench.widgets.note_groups import show

        groups = [(group, _group_html(group, self._groups)) for group in self._groups[:MOST_DRAWN_NOTES]]
        show(groups, self._accept, (self._notes_html(), self._failures_html()), self._repr_html_(), repr(self))


def _sentence(group: NoteGroup) -> str:
    return f"{count(len(group.ids), 'case')} with notes like {quote(group.notes[0].text)}."


def _group_html(group: NoteGroup, every: Sequence[NoteGroup]) -> str:
    return html.render("note_group.html", group=group, largest=len(every[0].ids))


def _static_html(run: MarkedRun, failures: int, found: Sequence[Pattern]) -> str:
    shown = _shown(found)
    classes = figures.classes_of(confusion(run.shown))
    notes = [f"All {len(found):,} groups are in .rows"] if len(found) > len(shown) else []
    notes += ["The matrix is in .confusion"] if classes and classes.matrix is None else []
    return html.render(
        "patterns.html",
        statements=[
            (_lead(run, failures, shown), ["These are the largest groups. A case can be in several."] if shown else [])
        ],
        notes=notes,
        patterns=shown,
        failures=failures,
        classes=classes if failures else None,
    )


def _lead(run: MarkedRun, failures: int, shown: Sequence[Pattern]) -> str:
    lead = f"{run.info.name}: {count(failures, 'failing case')}"
    if hidden := run.hidden:
        lead += f", leaving out {count(hidden, 'hold-out result')}"
    return f"{lead}, with nothing in common." if failures > 1 and not shown else f"{lead}."


def _shown(found: Sequence[Pattern]) -> list[Pattern]:
    """The largest of each kind."""
    seen: Counter[str] = Counter()
    shown = []
    for pattern in found:
        seen[pattern.by] += 1
        if pattern.telling and len(pattern.rows) > 1 and seen[pattern.by] <= OF_EACH_KIND:
            shown.append(pattern)
    return shown or [pattern for pattern in found if len(pattern.rows) > 1 and pattern.by == "criterion"]
