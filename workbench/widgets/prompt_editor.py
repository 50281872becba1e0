"""The explorer's prompt editor: start from any version, change it, and compare the two."""

from typing import Any

from ipywidgets import HTML, VBox
from traitlets import Dict

from workbench.analysis.contrast import Contrast
from workbench.analysis.outcome import Outcome
from workbench.cases.selection import held_out
from workbench.errors import WorkbenchError
from workbench.explore.session import Session
from workbench.models.chat import ChatModel
from workbench.models.choice import as_model
from workbench.models.claude import FAST_MODEL
from workbench.models.prompt import Prompt
from workbench.running.launch import Watch
from workbench.store.marks import read_marks
from workbench.views import runs
from workbench.widgets.bundled import Bundled
from workbench.widgets.comparison_panel import comparison_panel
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
            marks = read_marks(session.store.folder)
            outcomes = [Outcome(run, marks) for run in session.run_prompt(prompt, name, watch)]
            if len(outcomes) == 1:
                self.result.children = [HTML(runs.summary_html(outcomes[0]))]
            else:
                held = held_out(session.store.snapshot().cases)
                self.result.children = [comparison_panel(Contrast(outcomes, held=held))]

        self._worker.start(_RUNNING, work)
        return {}


def _version(name: str, target: Any, model: ChatModel) -> dict[str, str]:
    if isinstance(target, Prompt):
        about = f"on {target.model.describe()['model']}"
        return {"name": name, "system": target.system or "", "template": target.template, "about": about}
    about = f"{'It has no prompt. ' if target else ''}Yours will run on {model.describe()['model']}"
    return {"name": name, "system": "", "template": "{{ input }}", "about": about}
