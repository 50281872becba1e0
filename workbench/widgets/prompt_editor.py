"""The explorer's prompt editor: start from any version, change it, and compare the two."""

from typing import Any

from ipywidgets import HTML, VBox
from traitlets import Dict

from workbench.analysis.comparison import PairedComparison
from workbench.analysis.runs import MarkedRun
from workbench.errors import WorkbenchError
from workbench.explore.session import Session
from workbench.models.chat import ChatModel
from workbench.models.choice import as_model
from workbench.models.claude import FAST_MODEL
from workbench.models.prompt import Prompt
from workbench.running.runner import Watch
from workbench.views.runs import summary_html
from workbench.widgets.bundled import Bundled
from workbench.widgets.results import comparison_panel
from workbench.widgets.worker import Worker

_RUNNING = "Running the prompt"


class PromptEditor(Bundled):
    """The browser keeps a draft for each version. `result` shows the comparison."""

    drawn_by = "prompt"
    view = Dict().tag(sync=True)

    def __init__(self, session: Session, worker: Worker) -> None:
        super().__init__(home=f"{session.store.folder.path} prompt")
        self._session, self._worker = session, worker
        self.result = VBox()
        self.refresh()

    def refresh(self) -> None:
        model = as_model(self._session.model, FAST_MODEL)
        versions = [_version(name, target, model) for name, target in (self._session.versions() or {"": None}).items()]
        self.view = {"versions": versions, "current": self._session.target}

    def on_run(self, payload: dict[str, Any]) -> dict[str, Any]:
        session, start = self._session, payload["start"] or None
        template, system, name = payload["template"], payload["system"], payload["name"].strip() or None
        base = session.versions().get(start or "")
        if self._worker.has(_RUNNING):
            raise WorkbenchError("A prompt is still running. Wait for it, or press Stop.")
        if isinstance(base, Prompt) and (template, system) == (base.template, base.system or ""):
            raise WorkbenchError(f"This is the prompt of {start}, unchanged. Edit it first.")
        prompt = session.new_prompt(template, system, name, start)

        def work(watch: Watch) -> None:
            session.use(start)
            runs = [MarkedRun(session.store, stored) for stored in session.run_prompt(prompt, name, watch)]
            if len(runs) == 1:
                self.result.children = [HTML(summary_html(runs[0]))]
            else:
                self.result.children = [comparison_panel(PairedComparison(runs))]

        self._worker.start(_RUNNING, work)
        return {}


def _version(name: str, target: Any, model: ChatModel) -> dict[str, str]:
    if isinstance(target, Prompt):
        about = f"on {target.model.describe()['model']}"
        return {"name": name, "system": target.system or "", "template": target.template, "about": about}
    about = f"{'It has no prompt. ' if target else ''}Yours will run on {model.describe()['model']}"
    return {"name": name, "system": "", "template": "{{ input }}", "about": about}
