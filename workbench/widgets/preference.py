"""The blind review of two runs, in which a person picks the better of two outputs."""

from collections.abc import Sequence
from random import Random
from typing import Any

import msgspec

from workbench.analysis.preferences import Duel, Preferences, prefer, preferred
from workbench.analysis.runs import MarkedRun
from workbench.store.marks import author
from workbench.views import html, reader, results
from workbench.widgets import display
from workbench.widgets.bundled import Bundled
from workbench.widgets.review import BLIND


class Action(msgspec.Struct):
    """The pair to show next, after a choice on the pair of that `key`. An `at` of None is the first without one."""

    at: int | None = None
    key: str | None = None
    choice: str | None = None


class PreferenceWidget(Bundled):
    """The browser is never told which run is on which side."""

    drawn_by = "preference"

    def __init__(self, runs: Sequence[MarkedRun]) -> None:
        super().__init__()
        self._runs, self._folder = runs, runs[-1].store.folder
        self._by = author(self._folder, None)
        self._duels = {duel.key: duel for duel in Preferences(runs).duels}
        self._order = sorted(self._duels)  # The keys are hashes, so that order is as good as random.

    def on_act(self, payload: dict[str, Any]) -> dict[str, Any]:
        action = msgspec.convert(payload, Action)
        if action.key is not None:
            duel = self._duels[action.key]
            prefer(self._folder, duel, _choices(duel).get(action.choice or ""), self._by)
        given = preferred(self._folder, self._by)
        waiting = [place for place, key in enumerate(self._order) if not given.get(key)]
        total = len(self._order)
        at = min(waiting, default=total) if action.at is None else max(0, min(action.at, total))
        page: dict[str, Any] = {"at": at, "total": total, "done": total - len(waiting)}
        if at == total:
            return page | {"html": _finished_html(total, len(waiting))}
        duel = self._duels[self._order[at]]
        choice = next((name for name, winner in _choices(duel).items() if winner == given.get(duel.key)), None)
        return page | {"key": duel.key, "choice": choice, "html": self._pair_html(duel)}

    def _pair_html(self, duel: Duel) -> str:
        rows = (results.row_at(self._runs[side].table, duel.rows[side]) for side in _sides(duel))
        views = [reader.read({name: row[name] for name in BLIND if name in row}, self._folder) for row in rows]
        return html.render("preference.html", views=views)


class PreferencePanel:
    """Display it to choose. Each display takes up the choices as they are then."""

    def __init__(self, runs: Sequence[MarkedRun]) -> None:
        self._runs = runs

    def __repr__(self) -> str:
        return "A blind review of two runs. Display it in a notebook, or use .prefer() on the comparison."

    def _ipython_display_(self) -> None:
        advice = "Run this cell in a live notebook to pick the better of two outputs, one pair at a time."
        page = html.render("summary.html", statements=[("Blind review.", [advice])], notes=[])
        display.show(PreferenceWidget(self._runs), page, repr(self))


def _sides(duel: Duel) -> list[int]:
    """The runs that are on the left and on the right, the same each time."""
    return Random(duel.key).sample(sorted((0, 1), key=duel.digests.__getitem__), 2)


def _choices(duel: Duel) -> dict[str, str]:
    left, right = (duel.digests[side] for side in _sides(duel))
    return {"left": left, "right": right, "tie": "tie"}


def _finished_html(total: int, waiting: int) -> str:
    lead = f"{waiting:,} skipped." if waiting else "Every pair has a choice." if total else "No two outputs differ."
    advice = 'For the verdict: wb.compare(a, b, on="preference", judge="people").'
    return html.render("summary.html", statements=[(lead, [advice])], notes=[])
