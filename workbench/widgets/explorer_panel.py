"""The explorer: the topic tree beside the cases, the suggestions, the prompt and the settings."""

import ipywidgets as w

from workbench.explore import scratch, sources
from workbench.explore.session import Session
from workbench.store.case_store import CaseStore
from workbench.views import cases
from workbench.views.exploring import note_html
from workbench.widgets import display
from workbench.widgets import explorer_forms as forms
from workbench.widgets.explorer_table import ExplorerTable
from workbench.widgets.suggestion_table import SuggestionTable
from workbench.widgets.topic_tree import TopicTree
from workbench.widgets.worker import Worker
from workbench.wording import count

_SUGGESTIONS = 1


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
        self.worker = worker = Worker(self.refresh)
        self.tree = TopicTree(session, self.refresh)
        self.table, self.suggestions = ExplorerTable(session, worker, self._vary), SuggestionTable(worker)
        prompt, self._load_prompt = forms.prompt_form(session, worker)
        settings, self._load_settings = forms.settings_form(session, self.refresh)
        self.tabs = w.Tab(
            [self.table, forms.suggestion_form(session, worker, self.topic, self.suggestions), prompt, settings]
        )
        self._target = session.target
        self.tree.observe(lambda _: self.refresh(), "selected")
        self.tree.layout = w.Layout(flex="1 1 200px", min_width="0")
        parts = [
            *self._scratch_bar(),
            forms.trial_form(session, worker, self.topic, self.table.sheet),
            worker,
            self.tabs,
        ]
        main = w.VBox(parts, layout=w.Layout(flex="100 1 480px", min_width="0"))
        super().__init__([self.tree, main], layout=w.Layout(flex_flow="row wrap", grid_gap="8px"))
        self.add_class("wb-forms")
        self.refresh()

    def topic(self) -> str | None:
        return self.tree.selected or None

    def refresh(self) -> None:
        self.tree.refresh()
        self.table.topic = self.topic()
        self.table.refresh()
        self.suggestions.refresh()
        self._load_settings()
        if self._target != self._session.target:
            self._target = self._session.target
            self._load_prompt()
        waiting = len(self.suggestions.batch.pending) if self.suggestions.batch else 0
        several = len(self._session.targets) > 1
        self.tabs.titles = [
            "Cases" + f" · {self._target}" * several,
            "Suggestions" + f" ({waiting:,})" * bool(waiting),
            "Prompt",
            "Settings",
        ]

    def _vary(self, ids: list[str]) -> None:
        self.suggestions.offer(sources.variations(self._session.store, self._session.scores, ids))
        self.tabs.selected_index = _SUGGESTIONS

    def _scratch_bar(self) -> list[w.Widget]:
        if self._origin is self._session.store:
            return []
        name = self._origin.folder.path.name

        def export() -> None:
            changed = scratch.export(self._session.store, self._origin, self.topic())
            self._origin.flush()
            self.worker.say(f"{count(changed, 'case')} added to {name} or changed there.")

        note = w.HTML(note_html(f"This is a scratch copy. Nothing reaches {name} until you export it."))
        return [forms.row(note, forms.button("Export", "The selected topic, or all cases", self.worker, export))]
