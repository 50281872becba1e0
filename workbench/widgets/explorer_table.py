"""The editable table of cases, with what the target has made of each."""

from collections.abc import Callable, Sequence

from workbench.cases.schema import SENT, Case
from workbench.explore.session import Session
from workbench.store.case_store import Change
from workbench.store.records import differences
from workbench.views import exploring
from workbench.views.results import is_failure
from workbench.widgets.case_table import CaseTable
from workbench.widgets.grid import Button, Payload
from workbench.widgets.listing import Row
from workbench.widgets.suggestion_table import RESULT_COLUMNS
from workbench.widgets.worker import Worker


class ExplorerTable(CaseTable):
    """A typed or edited input is run at once. A pasted block waits for Run, since each call may cost money."""

    def __init__(self, session: Session, worker: Worker, vary: Callable[[list[str]], None]) -> None:
        self._session, self._worker, self._vary = session, worker, vary
        self.topic: str | None = None
        super().__init__(session.store, RESULT_COLUMNS, {"Failures": is_failure})
        self._empty = "Try an input above, type in the blank row, or ask for suggestions."

    def refresh(self) -> None:
        self.sheet.defaults = {"category": self.topic} if self.topic else {}
        self._snapshot = None
        self._refresh()

    def rows_for(self, cases: list[Case]) -> Sequence[Row]:
        cases = self._session.cases(self.topic) if self.topic else cases
        rows = [
            row if row is case else exploring.with_tips(row)
            for case in cases
            for row in [self._session.scores.row(case)]
        ]
        self._stale = sum(row.get("status") == "stale" for row in rows)
        return rows

    def detail(self, row: Row) -> str:
        return exploring.detail_html(row)

    def lacks_criteria(self, row: Row) -> bool:
        return super().lacks_criteria(row) and not self._session.scores.applies_to_all

    def buttons(self) -> list[Button]:
        can_run = self._session.scores.target is not None
        return [
            Button("run", "Run", "Call the target for the selected cases", on_rows=True, enabled=can_run),
            Button("run_all", "Run all", "Call the target for every case shown", enabled=can_run),
            *[Button("reevaluate", f"Re-evaluate {self._stale:,}", "Score again, with no new call")]
            * bool(self._stale),
            Button("field category", "Move", "Move the selected cases to another topic", on_rows=True),
            Button("vary", "Vary", "Suggest each in capitals, with typos, and buried in a long message", on_rows=True),
            *(button for button in super().buttons() if button.action in ("retire", "undo", "redo")),
        ]

    def on_choices(self, payload: Payload) -> Payload:
        found = dict(super().on_choices(payload)["choices"])
        topics = dict.fromkeys(self._session.topics, 0) if payload["name"] == "category" else {}
        return {"choices": list((topics | found).items())}

    def on_run(self, payload: Payload) -> Payload:
        current = self.store.current()
        self._run([current[id] for id in self._ids(payload)])
        return self.on_page(payload)

    def on_run_all(self, payload: Payload) -> Payload:
        return self.on_run(payload | {"all": True})

    def on_reevaluate(self, payload: Payload) -> Payload:
        self._worker.start(
            "Scoring", lambda watch: self._session.scores.update(self._session.cases(), watch, call=False)
        )
        return self.on_page(payload)

    def on_vary(self, payload: Payload) -> Payload:
        self._vary(self._ids(payload))
        return self.on_page(payload)

    def _changed(self, payload: Payload, changes: list[Change], verb: str = "Saved", reveal: bool = False) -> Payload:
        if len(changes) == 1 and verb == "Saved" and self._session.scores.target is not None:
            before, after = changes[0]
            if set(differences(before or {}, after)).intersection(SENT) and (before or after["input"]):
                self._run([after])
        return super()._changed(payload, changes, verb, reveal)

    def _run(self, cases: list[Case]) -> None:
        self._worker.start("Running", lambda watch: self._session.run(cases, watch))
