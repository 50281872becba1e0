"""How far a run's automatic verdicts can be trusted, and whether another rubric would do better."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import pandas as pd

from workbench.analysis.calibration import Calibrated
from workbench.analysis.marking import MarkedOutput
from workbench.analysis.runs import ROW_SHAPES, MarkedRun
from workbench.cases import columns
from workbench.errors import WorkbenchError
from workbench.running.plan import Plan
from workbench.running.retrials import Retrials
from workbench.scoring.judge import Judge, Rubric
from workbench.views import calibration as views
from workbench.views.progress import progress
from workbench.wording import percent

Scoring = Callable[[Judge | None], Plan]
"""A run's own scoring, with another judge if one is given."""


class Calibration:
    """A run's automatic verdicts against people's marks. A figure is None until there are marks enough for it.

    >>> calibration = run.calibration()
    >>> calibration.true_positive_rate, calibration.true_negative_rate, calibration.corrected_rate
    """

    def __init__(self, found: Calibrated, scoring: Scoring) -> None:
        self._found, self._scoring = found, scoring
        good, bad = found.rates
        self.true_positive_rate = good.rate if good else None
        """The share of good outputs that pass. Each mark is weighted by the chance that it was drawn with."""
        self.true_negative_rate = bad.rate if bad else None
        """The share of bad outputs that fail."""
        self.true_positive_interval = (good.low, good.high) if good else None
        self.true_negative_interval = (bad.low, bad.high) if bad else None
        self.agreement, self.kappa = found.agreement.share, found.agreement.kappa
        self.corrected_rate = found.corrected[0] if found.corrected else None
        self.interval = found.corrected[1:] if found.corrected else None

    @property
    def confusion(self) -> pd.DataFrame:
        """Counts of marked outputs, by automatic verdict (rows) and by mark (columns)."""
        counts = [[self._found.agreement.counts[auto, given] for given in (True, False)] for auto in (True, False)]
        verdicts = ["pass", "fail"]
        return pd.DataFrame(counts, pd.Index(verdicts, name="automatic"), pd.Index(verdicts, name="marked"))

    @property
    def disagreements(self) -> pd.DataFrame:
        """The results whose mark differs from the automatic verdict."""
        return _frame(self._found.run, self._found.disagreeing)

    @property
    def raters(self) -> pd.DataFrame:
        """For each pair of people: how many outputs both marked, and how far they agree."""
        rows = ((*pair, seen.compared, seen.share, seen.kappa) for pair, seen in self._found.raters.items())
        return pd.DataFrame(rows, columns=["first", "second", "cases", "agreement", "kappa"]).astype({"kappa": float})

    def rejudge(self, rubric: Rubric | Judge) -> Rejudged:
        """Judge only the marked outputs again, by another rubric or judge. Nothing is stored.

        >>> tried = calibration.rejudge("Answers the question, and invents no policy.")
        >>> run.rescore(judge=tried.judge)
        """
        run = self._found.run
        if not isinstance(rubric, Judge):
            own = self._scoring(None).judge or Judge()
            rubric = Judge(own.model, rubric=rubric, examples=own.examples)
        if not (outputs := [each for each in self._found.marked if each.verdicts(self._found.criterion)]):
            raise WorkbenchError(f"{run.info.name!r} has no marks to judge against. Make some with its .review().")
        part = run.stored.rows([row for output in outputs for row in output.rows])
        retrials = Retrials(run.store.folder, part, self._scoring(rubric), progress)
        tried = run.stored.with_results(run.stored.table, retrials.graded(part.results(), retrials.cases))
        samples = [replace(sample, is_rescored=True) for sample in self._found.samples]
        after = Calibrated(MarkedRun(run.store, tried), self._found.criterion, samples)
        return Rejudged(self, Calibration(after, self._scoring), rubric)

    def __repr__(self) -> str:
        return views.text(self._found)

    def _repr_html_(self) -> str:
        return views.page(self._found)

    def _ipython_display_(self) -> None:
        from workbench.widgets.rubric_editor import show

        judge = self._found.run.info.judge if self._found.agreement.compared else None
        show(self._repr_html_(), repr(self), judge, lambda rubric: self.rejudge(rubric)._repr_html_())


class Rejudged:
    """The calibration `before` and `after`, with the verdicts that the new `judge` has fixed and broken."""

    def __init__(self, before: Calibration, after: Calibration, judge: Judge) -> None:
        self.before, self.after, self.judge = before, after, judge
        was_wrong = {output.rows[0] for output in before._found.disagreeing}
        wrong = after._found.disagreeing
        is_wrong = {output.rows[0] for output in wrong}
        right = [o for o in after._found.marked if after._found.pair(o) and o.rows[0] not in is_wrong]
        self._fixed = [output for output in right if output.rows[0] in was_wrong]
        self._broken = [output for output in wrong if output.rows[0] not in was_wrong]

    @property
    def fixed(self) -> pd.DataFrame:
        return _frame(self.after._found.run, self._fixed)

    @property
    def broken(self) -> pd.DataFrame:
        return _frame(self.after._found.run, self._broken)

    def _statement(self) -> views.Statement:
        def change(name: str) -> str:
            shares = (getattr(each, name) for each in (self.before, self.after))
            return " → ".join("unknown" if share is None else percent(share) for share in shares)

        said = [
            f"Good outputs passed: {change('true_positive_rate')}. Bad ones caught: {change('true_negative_rate')}.",
            "A rubric that was tuned on these marks will do a little worse on others.",
        ]
        if lost := self.after._found.sizes["error"] - self.before._found.sizes["error"]:
            said.insert(1, f"Outputs with no verdict: {lost:+,}.")
        return f"Agreement {change('agreement')}: {len(self._fixed):,} fixed, {len(self._broken):,} broken.", said

    def __repr__(self) -> str:
        lead, rest = self._statement()
        return " ".join([lead, *rest])

    def _repr_html_(self) -> str:
        return views.change_page(self._statement(), self.after._found, {"Broken": self._broken, "Fixed": self._fixed})


def _frame(run: MarkedRun, outputs: Sequence[MarkedOutput]) -> pd.DataFrame:
    may_be_seen = run.may_be_quoted
    rows = sorted(output.rows[0] for output in outputs if may_be_seen[output.rows[0]])
    return columns.to_frame(run.stored.with_table(run.table).rows(rows).table, ROW_SHAPES)
