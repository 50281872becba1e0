"""The explorer's small forms: trying an input, asking for suggestions, editing the prompt, and the settings."""

from collections.abc import Callable
from threading import Timer
from typing import Any

import ipywidgets as w

from workbench.analysis.contrast import Contrast
from workbench.analysis.outcome import Outcome
from workbench.cases.selection import held_out
from workbench.errors import WorkbenchError
from workbench.explore import sources
from workbench.explore.session import Session
from workbench.running.launch import Watch
from workbench.store import edits
from workbench.store.marks import read_marks
from workbench.views import runs
from workbench.views.exploring import note_html, trial_html
from workbench.widgets.comparison_panel import comparison_panel
from workbench.widgets.sheet import Sheet, cleaned
from workbench.widgets.suggestion_table import SuggestionTable
from workbench.widgets.worker import Worker
from workbench.wording import quote

Topic = Callable[[], str | None]


def button(title: str, help: str, worker: Worker, act: Callable[[], object]) -> w.Button:
    def press(_: object) -> None:
        try:
            act()
        except WorkbenchError as error:
            worker.say(str(error), problem=True)

    made = w.Button(description=title, tooltip=help, layout=w.Layout(width="auto", flex="none"))
    made.on_click(press)
    return made


def row(*children: w.Widget) -> w.Box:
    return w.Box(children, layout=w.Layout(flex_flow="row wrap", align_items="center"))


def _field(kind: Any, title: str, flex: str, **traits: Any) -> Any:
    """Its text is sent once, when it is left. Sent key by key, it could lag behind a button."""
    traits |= {"style": {"description_width": "auto"}, "continuous_update": False}
    return kind(description=title, layout=w.Layout(flex=flex, width="auto", min_width="0"), **traits)


def _on_enter(text: w.Text, pressed: w.Button) -> None:
    """The browser reports Enter just before it sends the text, hence the wait."""

    def hear(_: object, message: dict[str, Any], __: object) -> None:
        if message.get("event") == "submit":
            Timer(0.15, pressed.click).start()

    text.on_msg(hear)


def trial_form(session: Session, worker: Worker, topic: Topic, sheet: Sheet) -> w.Widget:
    typed = _field(w.Text, "Try", "3 1 240px", placeholder="Type an input and press Enter")
    expected = _field(w.Text, "expecting", "1 1 160px", placeholder="optional")
    shown = w.HTML()

    def fields() -> dict[str, Any]:
        return cleaned([{"input": typed.value, "expected": expected.value, "category": topic() or ""}])[0]

    def run() -> None:
        case = fields()

        def work(watch: Watch) -> None:
            shown.value = ""
            shown.value = trial_html(session.scores.row(session.trial(case, watch)))

        worker.start("Running", work)

    def keep() -> None:
        case = fields() | {"source": "explorer"}
        (id,) = edits.with_ids([case])
        if id in session.store.current():
            raise WorkbenchError(f"Case {id} has this input already, and was left as it is. Edit it in the table.")
        sheet.add([case | {"id": id}])
        session.store.flush()
        typed.value = expected.value = shown.value = ""

        def score(watch: Watch) -> str:
            session.scores.update([session.store.current()[id]], watch)
            return f"Kept {quote(case['input'], 60)} as the last case."

        worker.start("Running", score)

    go = button("Run", "Call the target. Nothing is saved", worker, run)
    for text in (typed, expected):
        _on_enter(text, go)
    return w.VBox([row(typed, expected, go, button("Keep", "Add it to the set", worker, keep)), shown])


def suggestion_form(session: Session, worker: Worker, topic: Topic, table: SuggestionTable) -> w.Widget:
    guide = _field(w.Text, "Guide", "1 1 240px", placeholder="What to look for (optional, up to 1,000 characters)")
    size = _field(w.BoundedIntText, "How many", "0 0 130px", value=20, min=1, max=10_000)

    def asking(title: str, help: str, **source: Any) -> w.Button:
        def ask() -> None:
            wanted = {"topic": topic(), "guide": guide.value or None, "n": size.value}
            table.offer(sources.suggestions(session.store, session.scores, **wanted, **source))

        return button(title, help, worker, ask)

    buttons = [asking("Pick from logs", "Inputs that are new, or like known failures", pool=session.pool)]
    buttons *= session.pool is not None
    if session.pool is None or session.model is not None:
        buttons.append(asking("Suggest", "Have the model write cases for the selected topic", model=session.model))
    _on_enter(guide, buttons[-1])
    return w.VBox([row(guide, size, *buttons), table])


def prompt_form(session: Session, worker: Worker) -> tuple[w.Widget, Callable[[], None]]:
    """Also gives a function that loads the current target's prompt."""
    system, template = (_field(w.Textarea, title, "none", rows=4) for title in ("System", "Template"))
    name = _field(w.Text, "Name", "0 1 240px", placeholder="such as v2")
    for field in (system, template, name):
        field.style.description_width = "60px"
    shown = w.VBox()

    def load() -> None:
        prompt = session.prompt
        system.value, template.value = (prompt.system or "", prompt.template) if prompt else ("", "{{ input }}")

    def run() -> None:
        typed = template.value, system.value, name.value.strip() or None

        def work(watch: Watch) -> None:
            stored = session.run_prompt(*typed, watch)
            outcomes = [Outcome(run, read_marks(session.store.folder)) for run in stored]
            alone, held = len(outcomes) == 1, held_out(session.store.snapshot().cases)
            shown.children = [
                w.HTML(runs.summary_html(outcomes[0])) if alone else comparison_panel(Contrast(outcomes, held=held))
            ]
            name.value = ""

        worker.start(typed[-1] or "Running", work)

    load()
    go = button("Run and compare", "Store a run of this prompt, and compare it with the previous run", worker, run)
    return w.VBox([system, template, row(name, go), shown]), load


def settings_form(session: Session, changed: Callable[[], None]) -> tuple[w.Widget, Callable[[], None]]:
    """Also gives a function that lists any new target."""
    target = w.Dropdown(description="Target", options=list(session.targets), value=session.target)
    judge = w.Dropdown(description="Judge", options=list(session.judges), value=session.judge)
    checks = [w.Checkbox(True, description=name) for name in session.checks]

    def choose(_: object) -> None:
        if list(target.options) == list(session.targets):
            session.use(target.value, [box.description for box in checks if box.value], judge.value)
            changed()

    def load() -> None:
        if (list(target.options), target.value) != (list(session.targets), session.target):
            target.unobserve(choose, "value")
            target.options, target.value = list(session.targets), session.target
            target.observe(choose, "value")

    for control in (target, judge, *checks):
        control.observe(choose, "value")
    hint = "To choose among several, pass them in: .explore([v1, v2], checks=[...], judge=[...])."
    return w.VBox([target, *[judge] * bool(session.judges), *checks, w.HTML(note_html(hint))]), load
