"""The explorer: the topic tree beside the cases, the suggestions, the prompt and the settings."""

from functools import partial
from typing import Any

import ipywidgets as w

from workbench.cases.schema import Case
from workbench.errors import WorkbenchError
from workbench.explore import scratch, sources
from workbench.explore.batch import Batch
from workbench.explore.session import Session
from workbench.running.runner import Watch
from workbench.store.case_store import CaseStore
from workbench.views import cases
from workbench.views.exploring import note_html, trial_html
from workbench.widgets import display
from workbench.widgets.explorer_table import ExplorerTable
from workbench.widgets.form import Field, Form, Submit, Values
from workbench.widgets.prompt_editor import PromptEditor
from workbench.widgets.sheet import cleaned
from workbench.widgets.suggestion_table import SuggestionTable
from workbench.widgets.topic_tree import TopicTree
from workbench.widgets.worker import Worker
from workbench.wording import quote

_CASES, _SUGGESTIONS = 0, 1


def show(session: Session, origin: CaseStore, text: str) -> None:
    panel = ExplorerPanel(session, origin)
    update = display.show(panel, cases.static_html(session.store), text)

    def saved() -> None:
        panel.refresh()
        update(cases.static_html(session.store))

    panel.table.saved = saved


class ExplorerPanel(w.Box):  # type: ignore[misc]
    def __init__(self, session: Session, origin: CaseStore) -> None:
        self._session, self._origin = session, origin
        self.worker = Worker(self.refresh)
        self.tree = TopicTree(session, self.worker, self.refresh)
        self.table = ExplorerTable(session, self.worker, self._vary)
        batch = Batch(session.store, session.scores, session.steps, session.store.folder.local / "suggestions.json")
        self.suggestions = SuggestionTable(batch, self.worker)
        self.prompt = PromptEditor(session, self.worker)
        self.trial, self.tried = self._trial_form(), w.HTML()
        self.guide, self.settings = self._suggestion_form(), Form(self._choose)
        pages = [self.guide, self.suggestions], [self.prompt, self.prompt.result]
        self.tabs = w.Tab([self.table, *map(w.VBox, pages), self.settings])
        self.tree.layout = w.Layout(flex="1 1 200px", min_width="0")
        parts = [self.trial, self.tried, self.worker, self.tabs]
        if origin is not session.store:
            parts.insert(0, self._scratch_form())
        main = w.VBox(parts, layout=w.Layout(flex="100 1 480px", min_width="0"))
        super().__init__([self.tree, main], layout=w.Layout(flex_flow="row wrap", grid_gap="8px"))
        self.add_class("wb-explorer")
        self.refresh()

    @property
    def topic(self) -> str | None:
        return self.tree.selected or None

    def refresh(self) -> None:
        session, batch = self._session, self.suggestions.batch
        if batch.scores is not session.scores:  # What is on show was another target's.
            batch.scores, self.tried.value = session.scores, ""
            self.worker.say("")
        self.tree.refresh()
        self.table.refresh(self.topic)
        self.suggestions.refresh()
        self.prompt.refresh()
        self._show_settings()
        waiting = len(batch.pending)
        self.tabs.titles = [
            f"Cases · {session.target}" if len(session.targets) > 1 else "Cases",
            f"Suggestions ({waiting:,})" if waiting else "Suggestions",
            "Prompt",
            "Settings",
        ]

    def _trial_form(self) -> Form:
        form = Form(home=f"{self._session.store.folder.path} trial")
        form.show(
            [
                Field("input", "Try", placeholder="Type an input and press Enter", flex="3 1 240px"),
                Field("expected", "expecting", placeholder="optional", flex="1 1 160px"),
            ],
            [
                Submit("Run", self._try, "Call the target. Nothing is saved", on_enter=True),
                Submit("Keep", self._keep, "Add it to the set", clears=True),
            ],
        )
        return form

    def _typed_case(self, values: Values) -> Case:
        (case,) = cleaned([values | {"category": self.topic or ""}])
        return {name: value for name, value in case.items() if value is not None}

    def _try(self, values: Values) -> None:
        case, scores = self._typed_case(values), self._session.scores

        def work(watch: Watch) -> None:
            row = scores.row(scores.try_out(case, watch))
            if self.tried.value and scores is self._session.scores:
                self.tried.value = trial_html(row)

        self.tried.value = trial_html(case)  # The room is made now, so that nothing moves when the output arrives.
        self.worker.start("Running", work)

    def _keep(self, values: Values) -> None:
        if not values["input"].strip():
            raise WorkbenchError("There is nothing to keep. Type an input first.")
        kept, scores = self._session.keep(self._typed_case(values)), self._session.scores
        scores.keep(kept.after)
        self.table.sheet.note_as_own([kept])
        self._session.store.flush()
        self.table.reveal(self.table.sheet.key_of(kept.after["id"]))
        self.tabs.selected_index, self.tried.value = _CASES, ""

        def score(watch: Watch) -> str:
            scores.keep(kept.after)  # Again, since the try may have been waiting for its turn.
            scores.update([kept.after], watch)
            return f"Kept {quote(kept.after['input'], 60)}."

        self.worker.start("Running", score)

    def _suggestion_form(self) -> Form:
        session, buttons = self._session, []
        if session.pool is not None:
            help = "Inputs that are new, or like known failures"
            act = partial(self._suggest, pool=session.pool)
            buttons.append(Submit("Pick from logs", act, help, on_enter=session.model is None))
        if session.pool is None or session.model is not None:
            help = "Have the model write cases for the selected topic"
            buttons.append(Submit("Suggest", partial(self._suggest, model=session.model), help, on_enter=True))
        guide = Field(
            "guide", "Guide", placeholder="What to look for (optional, up to 1,000 characters)", flex="1 1 240px"
        )
        form = Form(home=f"{session.store.folder.path} guide")
        form.show([guide, Field("n", "How many", "number", "20")], buttons)
        return form

    def _suggest(self, values: Values, **source: Any) -> None:
        if not values["n"].strip().isdecimal() or not 1 <= int(values["n"]) <= 10_000:
            raise WorkbenchError("How many has to be a whole number from 1 to 10,000.")
        wanted: dict[str, Any] = {"topic": self.topic, "guide": values["guide"] or None, "n": int(values["n"])}
        self.suggestions.offer(sources.suggestions(self._session.store, self._session.scores, **wanted, **source))

    def _vary(self, ids: list[str]) -> None:
        self.suggestions.offer(sources.variations(self._session.store, ids))
        self.tabs.selected_index = _SUGGESTIONS

    def _show_settings(self) -> None:
        session = self._session
        fields = [
            Field(title, title, "choice", chosen or "", [(name, name) for name in names], flex="100%")
            for title, chosen, names in (
                ("Target", session.target, session.targets),
                ("Judge", session.judge, session.judges),
            )
            if names
        ]
        fields += [Field(f"check {n}", n, "check", n in session.chosen_checks, flex="100%") for n in session.checks]
        hint = "To choose among several, pass them in: .explore([v1, v2], checks=[...], judge=[...])."
        self.settings.show(fields, page=note_html(hint))

    def _choose(self, values: Values) -> None:
        checks = [name for name in self._session.checks if values[f"check {name}"]]
        self._session.use(values.get("Target"), checks, values.get("Judge"))
        self.refresh()

    def _scratch_form(self) -> Form:
        name = self._origin.folder.path.name

        def export(_: Values) -> None:
            said = scratch.export(self._session.store, self._origin, self.topic, self._session.steps)
            self._origin.flush()
            self.refresh()
            self.worker.say(said)

        form = Form()
        note = note_html(f"This is a scratch copy. Nothing reaches {name} until you export it.")
        form.show(buttons=[Submit("Export", export, "The selected topic, or all cases")], page=note)
        return form
