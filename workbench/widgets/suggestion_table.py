"""Suggestions in the grid, to edit, accept or dismiss."""

from dataclasses import replace

from ipywidgets import VBox

from workbench.cases.schema import CRITERIA, SENT
from workbench.explore.batch import ORDERS, Batch
from workbench.running.launch import Watch
from workbench.views import exploring
from workbench.views.results import is_failure
from workbench.widgets import display
from workbench.widgets.case_table import case_column
from workbench.widgets.grid import Button, Column, Grid, Payload
from workbench.widgets.sheet import cleaned
from workbench.widgets.worker import Worker
from workbench.wording import count

RESULT_COLUMNS = (
    Column("status", "score", 102, choice=True, chip=True, help="Point at a chip for each criterion"),
    Column("output", "observed", 150),
)
_NOVELTY = Column("new", "new", 55, help="How new it is to the set: the cosine distance from the nearest case")
_ORDER_TITLES = {"diversity": "most diverse", "failures": "failures", "novelty": "newest"}


def show(batch: Batch) -> None:
    worker = Worker(lambda: table.refresh())
    table = SuggestionTable(worker)
    table.batch = batch
    table.refresh()
    display.show(VBox([worker, table]), exploring.suggestions_html(batch), batch.summary())


class SuggestionTable(Grid):
    def __init__(self, worker: Worker) -> None:
        first, *others = map(case_column, (*SENT, *CRITERIA, "kind", "label", "category", "notes"))
        own = [replace(first, width=220), *RESULT_COLUMNS, *others, _NOVELTY]
        presets = {"Failures": is_failure}
        super().__init__([], own, detail=exploring.detail_html, presets=presets, empty="No suggestions are waiting.")
        self.batch: Batch | None = None
        self._worker = worker
        self.refresh()

    def offer(self, batch: Batch) -> None:
        def fill(watch: Watch) -> str:
            self.batch = batch
            batch.fill(watch)
            return batch.summary()

        self._worker.start("Suggesting", fill)

    def refresh(self) -> None:
        rows = [
            exploring.with_tips(row) | ({} if row["novelty"] is None else {"new": f"{row['novelty']:.2f}"})
            for row in (self.batch.rows() if self.batch else ())
        ]
        used = {"input", "kind", "label"}.union(*rows)
        used |= set() if used.intersection(CRITERIA) else {"expected"}
        with self._lock:
            self.columns = [replace(column, shown=column.name in used) for column in self.columns]
            self.set_rows(rows)

    def buttons(self) -> list[Button]:
        if self.batch is None:
            return []
        waiting, order = bool(self.batch.pending), _ORDER_TITLES[self.batch.order]
        return [
            Button("accept", "Accept", "Add the selected rows to the set", on_rows=True),
            Button("accept_all", "Accept all", "Add every row that is shown", enabled=waiting),
            Button("dismiss", "Dismiss", "Drop the selected rows", on_rows=True),
            Button("regenerate", "Regenerate", "Replace these with others", enabled=self.batch.complete),
            Button("reorder", f"Order: {order} first", "Click for the next order", enabled=waiting),
        ]

    def on_page(self, payload: Payload) -> Payload:
        if self.batch and self._listing.rows.keys() != self.batch.pending.keys():  # Python accepted or dismissed some.
            self.refresh()
        held_back = len(self.batch.held_back) if self.batch else 0
        note = f"{count(held_back, 'near-copy', 'near-copies')} held back" * bool(held_back)
        return super().on_page(payload) | {"note": note}

    def on_set(self, payload: Payload) -> Payload:
        batch = self.batch
        assert batch
        (fields,) = cleaned([dict.fromkeys(payload["names"], str(payload["text"]))])
        batch.edit(dict.fromkeys(self.selected(payload), fields))
        self._worker.start("Scoring", batch.evaluate)
        return self._page(payload, "Changed, and not in the set until accepted")

    on_paste = on_set

    def on_accept(self, payload: Payload) -> Payload:
        assert self.batch
        accepted = self.batch.accept(self.selected(payload))
        self.batch.store.flush()
        return self._page(payload, f"Accepted {count(len(accepted), 'case')}")

    def on_accept_all(self, payload: Payload) -> Payload:
        return self.on_accept(payload | {"all": True})

    def on_dismiss(self, payload: Payload) -> Payload:
        assert self.batch
        self.batch.dismiss(keys := self.selected(payload))
        return self._page(payload, f"Dismissed {len(keys):,}")

    def on_regenerate(self, payload: Payload) -> Payload:
        assert self.batch
        self.offer(self.batch)
        return self._page(payload, "")

    def on_reorder(self, payload: Payload) -> Payload:
        assert self.batch
        self.batch.sort(ORDERS[(ORDERS.index(self.batch.order) + 1) % len(ORDERS)])
        return self._page(payload, "")

    def _page(self, payload: Payload, said: str) -> Payload:
        self.refresh()
        return self.on_page(payload) | {"said": said}
