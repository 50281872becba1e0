"""The editable table of cases, with what the target has made of each."""

from collections.abc import Callable, Sequence

from workbench.cases.schema import Case, is_under, same_request
from workbench.explore.session import Session
from workbench.store.undo import Step
from workbench.views import exploring
from workbench.views.results import is_failure
from workbench.widgets.case_table import CaseTable
from workbench.widgets.grid import Action, Button, Payload
from workbench.widgets.listing import Row
from workbench.widgets.sheet import Cells
from workbench.widgets.suggestion_table import RESULT_COLUMNS
from workbench.widgets.worker import Worker


class ExplorerTable(CaseTable):
    """A typed or edited input is run at once. A pasted block waits for Run, since each call may cost money."""

    def __init__(self, session: Session, worker: Worker, vary: Callable[[list[str]], None]) -> None:
        self._session, self._worker, self._vary = session, worker, vary
        self._topic: str | None = None
        super().__init__(session.store, RESULT_COLUMNS, {"Failures": is_failure}, session.steps)
        self._empty = "Try an input above, type in the blank row, or ask for suggestions."

    def refresh(self, topic: str | None) -> None:
        self._snapshot = None
        self.catch_up()
        if topic != self._topic:
            self._topic, self.sheet.defaults = topic, {"category": topic}
            self.narrow(None, (lambda row: is_under(row.get("category"), topic)) if topic else None)

    def rows_for(self, cases: list[Case]) -> Sequence[Row]:
        rows = [self._session.scores.row(case) for case in cases]
        self._stale = sum(row.get("status") == "stale" for row in rows)
        return [exploring.with_tips(row) if "status" in row else row for row in rows]

    def detail(self, row: Row) -> str:
        return exploring.detail_html(row, self.store.folder)

    def lacks_criteria(self, row: Row) -> bool:
        return super().lacks_criteria(row) and not self._session.scores.applies_to_all

    def buttons(self) -> list[Button]:
        can_run = self._session.scores.target is not None
        stale = (
            f"Score the {self._stale:,} stale outputs again, with no new call" if self._stale else "No score is stale"
        )
        return [
            Button("run", "Run", "Call the target for the selected cases", "selected", enabled=can_run),
            Button("run_all", "Run all", "Call the target for every case shown", "shown", enabled=can_run),
            Button("reevaluate", "Re-evaluate", stale, enabled=bool(self._stale)),
            Button("move", "Move", "Move the selected cases to another topic", "selected"),
            Button("vary", "Vary", "Suggest each in capitals, with typos, and buried in a long message", "selected"),
            *(button for button in super().buttons() if button.action in ("retire", "undo", "redo")),
        ]

    def on_choices(self, payload: Payload) -> Payload:
        found = dict(super().on_choices(payload)["choices"])
        topics = dict.fromkeys(self._session.topics, 0) if payload["name"] == "category" else {}
        return {"choices": list((topics | found).items())}

    def write(self, rows: Sequence[tuple[str, Cells]], action: Action) -> str:
        changes = self.sheet.write(rows, action.seen, action.reinstate, action.amends)
        if len(changes) == 1 and self._session.scores.target is not None:
            before, after = changes[0]
            if not same_request(before or {"input": ""}, after):
                self._run([after["id"]])
        return self._changed("Saved", changes)

    def reversed(self, step: Step) -> None:
        super().reversed(step)
        self._worker.say("")
        self.store.flush()  # The step may have been the tree's or the suggestions', which this brings up to date.

    def do_run(self, action: Action) -> None:
        self._run(self.ids(action))

    do_run_all = do_run

    def do_reevaluate(self, _: Action) -> None:
        scores = self._session.scores
        self._worker.start("Scoring", lambda watch: scores.update(self._session.cases(), watch, call=False))

    def do_vary(self, action: Action) -> None:
        self._vary(self.ids(action))

    def _run(self, ids: list[str]) -> None:
        """The cases are read when their turn comes, so that an answer typed meanwhile is the one that is scored."""
        wanted, scores = set(ids), self._session.scores
        self._worker.start(
            "Running", lambda watch: scores.run([c for c in self._session.cases() if c["id"] in wanted], watch)
        )
