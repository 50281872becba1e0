"""Suggestions in the grid, to edit, accept or dismiss."""

from collections.abc import Sequence
from dataclasses import replace

from ipywidgets import VBox

from workbench.cases.schema import CRITERIA, SENT
from workbench.errors import WorkbenchError
from workbench.explore.batch import ORDERS, Batch, Request
from workbench.running.runner import Watch
from workbench.store.undo import Step
from workbench.views import exploring
from workbench.views.results import is_failure
from workbench.widgets import display
from workbench.widgets.editable import EditableGrid, case_column
from workbench.widgets.grid import Action, Button, Column, Payload
from workbench.widgets.sheet import Cells, cleaned
from workbench.widgets.worker import Worker
from workbench.wording import count

RESULT_COLUMNS = (
    Column("status", "score", 102, choice=True, chip=True, help="Point at a chip for each criterion"),
    Column("output", "observed", 150),
)
_NOVELTY = Column("new", "new", 55, shown=False, help="How new it is: the cosine distance from the nearest case")
_ORDER_TITLES = {"diversity": "most diverse", "failures": "failures", "novelty": "newest"}
_SUGGESTING = "Suggesting"


def show(batch: Batch) -> None:
    worker = Worker(lambda: table.refresh())
    table = SuggestionTable(batch, worker)
    display.show(VBox([worker, table]), exploring.suggestions_html(batch), batch.summary())


class SuggestionTable(EditableGrid):
    def __init__(self, batch: Batch, worker: Worker) -> None:
        names = (*(name for name in SENT if name != "files"), *CRITERIA, "kind", "label", "category", "notes")
        first, *others = (case_column(name, shown=name in ("input", "kind", "label")) for name in names)
        results = [replace(column, shown=False) for column in RESULT_COLUMNS]
        super().__init__(
            batch.steps,
            [replace(first, width=220), *results, *others, _NOVELTY],
            detail=lambda row: exploring.detail_html(row, batch.store.folder),
            folder=batch.store.folder,
            presets={"Failures": is_failure},
            empty="No suggestions are waiting.",
        )
        self.batch, self._worker = batch, worker
        self.refresh()

    def offer(self, request: Request) -> None:
        def fill(watch: Watch) -> str:
            self.batch.fill(request, watch)
            return self.batch.summary()

        if self._worker.has(_SUGGESTING):
            raise WorkbenchError("Suggestions are still arriving. Wait for them, or press Stop.")
        self._worker.start(_SUGGESTING, fill)

    def refresh(self) -> None:
        with self.batch.store.folder.threads, self._lock:
            self._drawn = self.batch.revision
            rows = {row["id"]: exploring.with_tips(row) for row in self.batch.rows()}
            for row in rows.values():
                if row["novelty"] is not None:
                    row["new"] = f"{row['novelty']:.2f}"
            if changed := self.set_rows(rows):
                self.show_used(changed)

    def catch_up(self) -> None:
        if self._drawn != self.batch.revision:
            self.refresh()

    def extras(self) -> Payload:
        held_back = len(self.batch.copies)
        return {"note": f"{count(held_back, 'near-copy', 'near-copies')} held back" if held_back else ""}

    def buttons(self) -> list[Button]:
        order, waiting = _ORDER_TITLES[self.batch.order], bool(self._listing.rows)
        rows, has_target = self._listing.rows.values(), self.batch.scores.target is not None
        unrun = has_target and any(row.get("status") in (None, "stale") for row in rows)
        again = "Replace these with others. Those that you edited stay"
        return [
            Button("accept", "Accept", "Add the selected rows to the set", "selected"),
            Button("accept_all", "Accept all", "Add every row that is shown", "shown"),
            Button("dismiss", "Dismiss", "Drop the selected rows", "selected"),
            Button("run", "Run", "Call the target for those that have no output", enabled=unrun),
            Button("regenerate", "Regenerate", again, enabled=self.batch.request is not None),
            *super().buttons(),
            Button("reorder", f"Order: {order} first", "Click for the next order", enabled=waiting),
        ]

    def write(self, rows: Sequence[tuple[str, Cells]], action: Action) -> str:
        if len(rows) > len(action.keys):
            raise WorkbenchError(f"The block has {len(rows):,} rows, and there are {len(action.keys):,} from here.")
        self.batch.edit(
            dict(zip((key for key, _ in rows), cleaned([cells for _, cells in rows]), strict=True)), revive=True
        )
        self._worker.start("Scoring", self.batch.evaluate)
        return f"Changed {count(len(rows), 'suggestion')}, not in the set until accepted"

    def reversed(self, step: Step) -> None:
        self.batch.store.flush()

    def do_accept(self, action: Action) -> str:
        accepted = self.batch.accept(action.keys)
        self.batch.store.flush()
        return f"Accepted {count(len(accepted), 'case')}"

    do_accept_all = do_accept

    def do_dismiss(self, action: Action) -> str:
        self.batch.dismiss(action.keys)
        self.batch.store.flush()
        return f"Dismissed {len(action.keys):,}"

    def do_run(self, _: Action) -> None:
        self._worker.start("Running", self.batch.evaluate)

    def do_regenerate(self, _: Action) -> None:
        if self.batch.request:
            self.offer(self.batch.request)

    def do_reorder(self, _: Action) -> None:
        self.batch.sort(ORDERS[(ORDERS.index(self.batch.order) + 1) % len(ORDERS)])
        self.narrow(None, None)  # Back to the top.
