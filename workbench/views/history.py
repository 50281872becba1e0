"""A set's history, as a DataFrame that displays in words."""

from collections.abc import Callable, Collection
from itertools import islice

import pandas as pd

from workbench.cases.selection import HoldOut
from workbench.store import versions
from workbench.store.case_store import CaseStore
from workbench.store.run_store import list_runs
from workbench.views import html
from workbench.views.cases import edit_text
from workbench.wording import count, quote

EXAMPLES, LATEST = 3, 100
COLUMNS = ["version", "when", "by", "cases", "added", "edited", "retired", "summary", "runs", "values"]


class History(pd.DataFrame):  # type: ignore[misc]
    """Anything derived from it is a plain DataFrame."""

    def _repr_html_(self) -> str | None:
        if list(self.columns) != COLUMNS:
            return super()._repr_html_()  # type: ignore[no-any-return]
        statement = f"{count(len(self), 'change')}, newest first.", ["To go back to a version: .restore(version)."]
        if self.empty:
            statement = "No changes yet.", ["Add a case with .add(input, expected=...), or many with .extend(file)."]
        rows = self.tail(LATEST).to_dict("records")[::-1]
        return html.render("history.html", statements=[statement], notes=[], rows=rows, size=len(self))


def history(store: CaseStore) -> History:
    folder, held = store.folder, store.hold_out()
    used: dict[str, list[str]] = {}
    for run in list_runs(folder):
        used.setdefault(run.info.version, []).append(run.info.name)
    rows = []
    inputs: dict[str, str] = {}  # A step no longer holds the cases that it retired.
    for step in versions.steps(folder):
        inputs.update((id, step.state[id]["input"]) for id in (*step.added, *step.edited) if id in step.state)
        changed = step.added, list(step.edited), step.retired
        values = {id: edit for id, edit in step.edited.items() if not held.hides(id)}
        runs = list(dict.fromkeys(used.get(step.version, ())))
        rows.append((step.version, step.at, step.why, step.size, *changed, _summary(step, inputs, held), runs, values))
    frame = pd.DataFrame(rows, columns=COLUMNS)
    return History(frame.assign(when=pd.to_datetime(frame["when"], utc=True).dt.floor("s")))


def _summary(step: versions.Step, inputs: dict[str, str], held: HoldOut) -> str:
    def named(id: str) -> str:
        return f"{id} (held out)" if held.hides(id) else f"{id} {quote(inputs.get(id, ''), 50)}"

    def edit(id: str) -> str:
        return f"{named(id)}: {', '.join(step.edited[id]) if held.hides(id) else edit_text(step.edited[id])}"

    edited = _lines("edited", step.edited, edit)
    return "\n".join([*_lines("added", step.added, named), *edited, *_lines("retired", step.retired, named)])


def _lines(verb: str, ids: Collection[str], describe: Callable[[str], str]) -> list[str]:
    lead = f"{verb} {count(len(ids), 'case')}{', such as' if len(ids) > EXAMPLES else ''}"
    return [lead, *(f"  {describe(id)}" for id in islice(ids, EXAMPLES))] if ids else []
