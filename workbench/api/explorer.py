"""The panel in which people hunt for failures, and the same from Python."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from workbench.api.comparison import Comparison, compare
from workbench.api.run import Run
from workbench.api.suggestions import RESULTS, Suggestions, frame_of
from workbench.cases.schema import Case, clean_fields
from workbench.errors import WorkbenchError
from workbench.explore import scratch, sources
from workbench.explore.batch import Batch
from workbench.explore.session import Session
from workbench.store.case_store import open_store
from workbench.store.run_store import full_runs
from workbench.views.progress import progress
from workbench.wording import tell


class _InFolder(Protocol):
    @property
    def path(self) -> Path: ...


def with_stored(targets: Any) -> Any:
    """The targets, in the shape given, with each run as the explorer knows it."""
    if isinstance(targets, Mapping):
        return {name: with_stored(target) for name, target in targets.items()}
    if isinstance(targets, list | tuple):
        return list(map(with_stored, targets))
    return targets._stored if isinstance(targets, Run) else targets


class Explorer[Set: _InFolder]:
    """Display it for the panel. Its results stay in memory; cases, topics and prompt runs are saved at once.

    >>> explorer = tickets.explore(my_app)
    >>> explorer.ask("WHERE IS MY STUFF", expected="shipping")
    """

    def __init__(self, session: Session, explored: Set) -> None:
        self._session, self._origin = session, session.store.origin or session.store
        self.set = explored
        """The set being explored, which is the scratch copy if one was asked for."""

    @property
    def results(self) -> pd.DataFrame:
        """The dev cases with what the target has made of them. `status` is "stale" where the criteria have changed."""
        return self._frame(self._session.cases())

    def use(self, target: str | None = None, *, checks: Iterable[str] | None = None, judge: str | None = None) -> None:
        """Choose by name among the targets, checks and judges that were passed in, or a stored run's prompt."""
        self._session.use(target, checks, judge)

    def run(self, topic: str | None = None) -> None:
        """Call the target for the cases under a topic, or for all."""
        with progress("Running") as watch:
            self._session.scores.run(self._session.cases(topic), watch)

    def reevaluate(self) -> None:
        """Score the stale outputs again, without calling the target."""
        with progress("Scoring") as watch:
            self._session.scores.update(self._session.cases(), watch, call=False)

    def ask(self, input: str, **fields: Any) -> pd.Series:
        """The output and verdict for one input, which is not added to the set."""
        with progress("Running") as watch:
            case = self._session.scores.try_out(clean_fields({"input": input, **fields}), watch)
        return self._frame([case]).iloc[0].drop(["id", "split"]).dropna()

    def suggest(self, topic: str | None = None, *, guide: str | None = None, n: int = 20) -> Suggestions:
        """As `EvalSet.suggest`, with this explorer's target, checks, judge and model or pool."""
        own = self._session
        source: dict[str, Any] = {"model": own.model} if own.pool is None else {"pool": own.pool}
        request = sources.suggestions(own.store, own.scores, topic=topic, guide=guide, n=n, **source)
        return Suggestions(Batch(own.store, own.scores), request).regenerate()

    def run_prompt(self, template: str, *, system: str | None = None, name: str | None = None) -> Comparison | Run:
        """Run a new prompt on the current one's model, compare it with the current target, and make it the target.

        With no target, it is compared with the latest full run, if there is one.
        """
        latest = full_runs(self._session.store.folder)[-1:]
        prompt = self._session.new_prompt(template, system, name)
        with progress(name or "Running") as watch:
            stored = self._session.run_prompt(prompt, name, watch)
        runs = [Run(self._session.store, run) for run in [*latest, *stored][-2:]]
        return compare(*runs) if len(runs) > 1 else runs[0]

    def export(self, to: Set | str | os.PathLike[str] | None = None, *, topic: str | None = None) -> None:
        """Copy the cases, all or those under a topic, to another set. From a scratch copy, that is its original."""
        store = self._origin if to is None else open_store(Path(to) if isinstance(to, str | os.PathLike) else to.path)
        if store is self._session.store:
            raise WorkbenchError("These cases are in that set already. Name another: .export('golden/other').")
        tell(scratch.export(self._session.store, store, topic))

    def _frame(self, cases: list[Case]) -> pd.DataFrame:
        return frame_of(list(map(self._session.scores.row, cases)), RESULTS)

    def __repr__(self) -> str:
        return f"An explorer of {self._origin.folder.path.name!r}. Display it in a notebook for the panel."

    def _ipython_display_(self) -> None:
        from workbench.widgets.explorer_panel import show

        show(self._session, self._origin, repr(self))
