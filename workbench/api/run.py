"""A finished run."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.analysis.review import Marker
from workbench.analysis.runs import ROW_SHAPES, MarkedRun
from workbench.api import marks
from workbench.cases import columns
from workbench.cases.selection import Where
from workbench.cases.trials import FAILING
from workbench.errors import WorkbenchError, at_least_one
from workbench.models.choice import from_description
from workbench.models.prompt import Prompt, stored_prompt
from workbench.running.launch import planned_rescore
from workbench.running.plan import TIMEOUT, Concurrency, Plan, make_plan
from workbench.running.prompt_target import PromptTarget
from workbench.running.recording import record
from workbench.running.retrials import Retrials
from workbench.scoring.judge import Judge
from workbench.scoring.metrics import Metrics
from workbench.scoring.scorers import Checks
from workbench.store import attachments
from workbench.store.case_store import CaseStore
from workbench.store.marks import add_marks
from workbench.store.run_store import StoredRun, baseline_named, pin
from workbench.views.frames import readable
from workbench.views.progress import progress
from workbench.wording import count, tell

if TYPE_CHECKING:
    import os

    import pandas as pd
    from plotly.graph_objects import Figure

    from workbench.analysis.gate import Bounds, Floor, GateResult
    from workbench.api.calibration import Calibration
    from workbench.api.patterns import Patterns
    from workbench.models.chat import Model
    from workbench.scoring.examples import Examples


class Run:
    """What a target did on a set. Display it for the rate, the charts and the results.

    >>> v1 = tickets.run(my_app, name="v1")
    >>> v1.pass_rate, v1.interval
    >>> v1.failures
    """

    def __init__(self, store: CaseStore, stored: StoredRun, plan: Plan | None = None) -> None:
        self._store, self._stored, self._plan = store, stored, plan
        self._marked: MarkedRun | None = None
        if plan is None and not (stored.info.checks or stored.info.judge):  # Its cases say all about its scoring.
            plan = make_plan(None, ())
        self._retrials = Retrials(store.folder, stored, plan, progress) if plan else None

    @property
    def _run(self) -> MarkedRun:
        self._marked = self._marked.current() if self._marked else MarkedRun(self._store, self._stored)
        return self._marked

    @property
    def name(self) -> str:
        return self._stored.info.name

    @property
    def version(self) -> str:
        """The version of the set that was run."""
        return self._stored.info.version

    @property
    def prompt(self) -> Prompt | None:
        """The prompt that was run, to read, change or run again. None if the target was not a Prompt.

        >>> tickets.runs["v1"].prompt.template
        """
        target = self._plan and self._plan.target
        if isinstance(target, PromptTarget) and target.prompt.tools:
            return target.prompt
        return stored_prompt(self._stored.info.target, [target.callee] if isinstance(target, PromptTarget) else [])

    @property
    def finished(self) -> bool:
        """False if the run was stopped before every case had a result."""
        return self._stored.info.finished

    @property
    def results(self) -> pd.DataFrame:
        """A row for each case and repeat. A run from before a draw leaves out the cases that are held out now."""
        return readable(attachments.located_in(self._store.folder, columns.to_frame(self._run.on_request, ROW_SHAPES)))

    @property
    def failures(self) -> pd.DataFrame:
        """The rows of `results` that failed or errored."""
        frame = self.results
        return readable(frame[frame["status"].isin(FAILING)])

    @property
    def pass_rate(self) -> float | None:
        """Passes over passes, fails and errors. None if every case is unscored."""
        return self._run.total.rate

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% Wilson interval of the pass rate, which counts repeats and related cases as one."""
        total = self._run.total
        return None if total.low is None or total.high is None else (total.low, total.high)

    @property
    def mean_score(self) -> float | None:
        """The mean of the judge's 1 to 10 scores, in which a crash has 1. None if nothing was judged."""
        return self._run.mean_score

    @property
    def metrics(self) -> pd.DataFrame:
        """Each metric's mean and 95% interval. A mean is missing where `errors` took values that could be anything."""
        from workbench.analysis import means

        return means.frame(self._run.means, "metric")

    @property
    def classes(self) -> pd.DataFrame:
        """Precision, recall, F1 and support by expected class, lowest F1 first. Empty if the set has no classes."""
        import pandas as pd

        from workbench.analysis.classes import ClassFigures, figures

        found = figures(self._run.confusion(must_recur=False))
        return pd.DataFrame(list(found.values()), pd.Index(list(found), name="expected"), ClassFigures._fields)

    @property
    def macro_f1(self) -> float | None:
        """The mean of the classes' F1, in which a rare class counts as much as a common one."""
        from workbench.analysis.classes import macro_f1

        return macro_f1(self._run.confusion(must_recur=False))

    def rates(self, by: str = "label", *, depth: int | None = None, on: str | None = None) -> pd.DataFrame:
        """Counts, rate and interval by group, or the mean of the metric that `on` names.

        by: label, category, kind, difficulty, source, tags, criterion, expected, "meta.NAME" or "vars.NAME".

        >>> v1.rates(by="category", depth=1)
        """
        from workbench.analysis import means

        return self._run.rates(by, depth) if on is None else means.frame(self._run.grouped_means(on, by, depth), by)

    def chart(self, by: str = "label", *, depth: int | None = None, on: str | None = None) -> Figure:
        """`rates` as a Plotly figure, worst first."""
        from workbench.views.charts import rates_chart

        return rates_chart(self._run, by, depth, on)

    def patterns(self, model: Model | str | None = None) -> Patterns:
        """What the notes and the failures have in common, largest group first, and any confusion matrix.

        model: names each group of notes, and drafts a criterion for it.
        """
        from workbench.api.patterns import Patterns

        return Patterns(self._run, model)

    @property
    def flaky(self) -> pd.DataFrame:
        """The cases that passed in some repeats and not in others, least reliable first."""
        from workbench.analysis.rates import flaky

        return columns.to_frame(flaky(self._run.on_request))

    def pass_all(self, k: int | None = None) -> float | None:
        """The chance that a case passes on all of k tries. k is at most the run's `repeats`, and defaults to it.

        >>> tickets.run(my_app, repeats=5).pass_all(3)
        """
        from workbench.analysis.rates import pass_all

        repeats = self._stored.info.repeats
        if (k := repeats if k is None else at_least_one("k", k)) > repeats:
            raise WorkbenchError(f"{self.name!r} tried each case {count(repeats, 'time')}. Run it with repeats={k}.")
        return pass_all(self._run.table, k)

    def rescore(
        self,
        *,
        name: str | None = None,
        checks: Checks | None = None,
        metrics: Metrics | None = None,
        judge: Judge | None = None,
        concurrency: Concurrency = None,
        timeout: float | None = TIMEOUT,
        budget: float | None = None,
        via: Any = None,
    ) -> Run:
        """Score these outputs against the set's criteria as they are now, as a new run. The target is not called.

        The run's own checks, metrics and judge apply unless you pass others. A judge on Claude or Local is asked only
        where its request has changed.

        >>> v1.rescore(judge=Judge(rubric="Answers the question, and invents no policy."))
        """
        checks, judge = self._own_checks() if checks is None else checks, judge or self._own_judge()
        metrics = self._own_metrics() if metrics is None else metrics
        name = f"{self.name}-rescored" if name is None else name
        how: dict[str, Any] = {"concurrency": concurrency, "timeout": timeout, "budget": budget, "via": via}
        planned = planned_rescore(self._store, self._stored, name, checks=checks, metrics=metrics, judge=judge, **how)
        return Run(self._store, *record(planned, progress))

    def _own_metrics(self) -> Metrics:
        described = self._stored.info.metrics
        if self._plan and self._plan.metrics:
            return self._plan.metrics
        if names := [metric["name"] for metric in described if "retrieval" not in metric]:
            raise WorkbenchError(
                f"{self.name!r} was measured with {', '.join(names)}. Pass them again as metrics=, or metrics=()."
            )
        return {metric["name"]: metric["retrieval"] for metric in described}

    def _own_checks(self) -> Checks:
        if self._plan is None and (names := ", ".join(check["name"] for check in self._stored.info.checks)):
            raise WorkbenchError(f"{self.name!r} was scored with {names}. Pass them again as checks=, or checks=().")
        return self._plan.checks if self._plan else ()

    def _own_judge(self) -> Judge | None:
        if self._plan or not (described := self._stored.info.judge):
            return self._plan.judge if self._plan else None
        if "examples" in described:
            raise WorkbenchError(
                f"The judge of {self.name!r} had examples. Pass it again: judge=wb.Judge(examples=...)."
            )
        return Judge(from_description(described["model"]), rubric=described["rubric"])

    def _scoring(self, judge: Judge | None) -> Plan:
        return make_plan(None, self._stored.cases(), self._own_checks(), judge or self._own_judge())

    def _examples(self) -> Examples:
        from workbench.analysis.examples import examples_in

        return examples_in(self._run)

    def review(self, where: Where = None, *, by: str | None = None, criterion: str | None = None) -> Any:
        """A panel that shows one output at a time to pass, fail or note, in a random order within each verdict.

        where: as in `run`. It may also name a "status", or "disputed".
        by: whose marks these are. The default is git's user.name.
        criterion: mark only this one of the run's criteria.
        """
        from workbench.widgets.review import ReviewPanel

        return ReviewPanel(self._store, self._stored, where, by, criterion)

    def mark(
        self,
        id: str,
        passed: bool | None,
        note: str | None = None,
        sampled: bool = False,
        *,
        repeat: int | None = None,
        by: str | None = None,
        criterion: str | None = None,
    ) -> None:
        """Store your own verdict on a case's output. It sets the status, here and in any run with the same output.

        passed: True, False, or None to take a mark back.
        sampled: declares that you drew this row at random from those with its automatic verdict.
        repeat: which output, if the case's repeats differ.
        by: the default is git's user.name. Nobody's mark replaces another's.
        criterion: the verdict is on this one alone.

        >>> v1.mark("k3f09a61c2d7", False, note="Invents a 60-day return window.")
        """
        marker, row = Marker(self._store.folder, self._stored, by, criterion), marks.row_of(self._stored, id, repeat)
        add_marks(self._store.folder, [marker.verdict(row, passed, note, bool(sampled))])

    def note(self, id: str, text: str, *, repeat: int | None = None, by: str | None = None) -> None:
        """Store a note on a case's output, with no verdict. It replaces your earlier one, and "" takes that back."""
        marker, row = Marker(self._store.folder, self._stored, by), marks.row_of(self._stored, id, repeat)
        add_marks(self._store.folder, [marker.note(row, text)])

    @property
    def marks(self) -> pd.DataFrame:
        """Each person's verdict and note on each output, with `id`, `by`, `criterion`, `passed` and `note`."""
        return marks.frame(self._run)

    def import_marks(self, path: str | os.PathLike[str], *, by: str) -> int:
        """Take the `passed` and `note` columns that a colleague filled in on an export. Returns how many rows.

        A row whose output is not this run's is refused.

        >>> v1.import_marks("reviewed.xlsx", by="Support team")
        """
        return marks.import_marks(self._run, path, by)

    def make_case(self, id: str, turn: int = -1, *, repeat: int | None = None, **fields: Any) -> str:
        """Add one of the user's turns, counted from 1, as a regression case with its history. Returns its id.

        >>> logged.make_case("k3f09a61c2d7", turn=3, rubric="Does not promise a refund.")
        """
        from workbench.analysis.regressions import make_case

        return make_case(self._run, marks.row_of(self._stored, id, repeat), turn, fields)

    def calibration(self, criterion: str | None = None) -> Calibration:
        """How well the automatic verdicts, or one criterion's, agree with the marks, and the corrected pass rate."""
        from workbench.analysis.calibration import Calibrated
        from workbench.api.calibration import Calibration

        return Calibration(Calibrated(self._run, criterion), self._scoring)

    def gate(
        self,
        overall: float | None = None,
        *,
        category: Floor = None,
        label: Floor = None,
        at_least: Bounds = None,
        at_most: Bounds = None,
        baseline: Run | str | None = None,
        max_drop: float = 0,
        max_errors: int = 0,
        max_unscored: int = 0,
        confirm: bool | None = None,
    ) -> GateResult:
        """Raise AssertionError, with what fell short, unless the run is good enough to ship.

        category, label: the least pass rate of every slice, or a dict of it by name.
        at_least, at_most: bounds on metrics' means, such as {"mrr": 0.8} and {"latency": 2}.
        baseline: a run or its name. The gate fails if this run is worse, overall or in a class, label, category or
            metric, if its rate on the shared cases is lower by more than `max_drop`, or if it breaks a regression or
            safety case.
        confirm: whether to call the changed cases again, so that flaky ones do not count. By default it does,
            except for a run of the hold-out, a batch, or a target that calls tools.

        >>> tickets.run(my_app).gate(0.8, category=0.6, baseline="main")
        """
        from workbench.analysis.gate import Limits, rule

        __tracebackhide__ = True  # pytest then points at the user's own line.
        if isinstance(baseline, str):
            info = self._stored.info
            baseline = Run(self._store, baseline_named(self._store.folder, baseline, info.split, info.id))
        if baseline is not None and not isinstance(baseline, Run):
            raise WorkbenchError(f"baseline={baseline!r} is not a run. Pass a run, or its name.")
        limits = Limits(overall, category, label, max_drop, max_errors, max_unscored, confirm, at_least, at_most)
        gate = rule(self._run, limits, baseline._run if baseline else None, self._retrials)
        if not gate.passed:
            raise AssertionError(repr(gate))
        return gate

    def pin(self) -> None:
        """Keep this run in the set's `pinned` folder, which git tracks, as the baseline of its name."""
        pin(self._store.folder, self._stored, self._store.snapshot().cases)
        tell(f"Pinned {self.name!r}. Commit the set's folder to share it.")

    def export(self, path: str | os.PathLike[str]) -> Path:
        """Write `results` as .csv, .xlsx or any format that a set exports to, and return the path.

        A sheet has empty `passed` and `note` columns, for a colleague to fill in and `import_marks` to take back.
        """
        from workbench.api.importing import export

        rows, shapes = marks.for_export(self._run, Path(path).suffix.lower())
        return export(path, self._store.folder, rows, shapes, self.version)

    def markdown(self) -> str:
        """The rate, the worst slices and the first failures, ready to paste in a pull request.

        >>> print(v1.markdown())
        """
        from workbench.views.markdown import run_markdown

        return run_markdown(self._run)

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write one HTML file that needs no network, with the charts and searchable results. Returns its path.

        >>> v1.report("v1.html")
        """
        from workbench.views import report

        return report.save(report.destination(path), report.run_report(self._run))

    def __repr__(self) -> str:
        from workbench.views.runs import headline

        return headline(self._run)

    def _repr_html_(self) -> str:
        from workbench.views.runs import static_html

        return static_html(self._run)

    def _ipython_display_(self) -> None:
        from workbench.widgets.results import show_run

        show_run(self._run)
