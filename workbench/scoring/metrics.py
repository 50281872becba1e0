"""Numbers about an answer, which give no verdict: the user's own functions, and the measures of retrieval."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

from workbench.cases.answers import Answer, Output
from workbench.cases.schema import Case, CaseView
from workbench.cases.trials import Grade
from workbench.cases.values import as_text
from workbench.errors import WorkbenchError
from workbench.models import loop
from workbench.models.chat import Call, CallFailed, Code, Endpoint
from workbench.models.functions import name_of, signature_of, source_of
from workbench.redaction import redact, traceback_of
from workbench.scoring import retrieval
from workbench.scoring.scorers import unused_name
from workbench.wording import quote

Metric = Callable[[Output, CaseView], Any] | str
Metrics = Metric | Iterable[Metric] | Mapping[str, Metric]

UNASKED = ("fields", "latency", "cost")
_TAKEN = (*UNASKED, "pass", "score", "preference")
_LARGEST = 1e100


def named_metrics(metrics: Metrics | None) -> dict[str, Metric]:
    if isinstance(metrics, Mapping):
        pairs = [(as_text(str(name)), _checked(metric)) for name, metric in metrics.items()]
    else:
        listed: Any = metrics if isinstance(metrics, Iterable) and not isinstance(metrics, str) else [metrics]
        checked = [_checked(metric) for metric in listed if metric is not None and metric not in UNASKED]
        pairs = [(metric if isinstance(metric, str) else name_of(metric), metric) for metric in checked]
    named: dict[str, Metric] = {}
    for name, metric in pairs:
        if name in _TAKEN:
            raise WorkbenchError(
                f"The workbench has its own {name!r}. Give your metric another name: metrics={{'my_{name}': ...}}."
            )
        named[unused_name(name, named)] = metric
    return named


def _checked(metric: Any) -> Metric:
    if isinstance(metric, str) and retrieval.NAMES.fullmatch(name := metric.replace(" ", "").lower()):
        return name
    try:
        signature_of(metric).bind("output", "case")
    except TypeError, ValueError:
        raise WorkbenchError(
            f"{quote(metric)} is not a metric. In metrics=, pass functions (output, case) -> number, "
            "or names such as 'mrr', 'recall@5', 'precision@5' and 'ndcg@10'."
        ) from None
    function: Metric = metric
    return function


def describe_metrics(metrics: Mapping[str, Metric]) -> list[dict[str, Any]]:
    return [
        {"name": name, **({"retrieval": metric} if isinstance(metric, str) else source_of(metric))}
        for name, metric in metrics.items()
    ]


class Measurer:
    """Each grade has a `value`, or else the reason why it has none."""

    def __init__(self, metrics: Mapping[str, Metric]) -> None:
        self._of_retrieval = {name: metric for name, metric in metrics.items() if isinstance(metric, str)}
        self._own = own = {name: metric for name, metric in metrics.items() if not isinstance(metric, str)}
        self._callee = Code("a metric", Endpoint(lambda asked: _applied(asked[0], asked[1], own), is_async=False))

    def expect(self, cases: Iterable[Case]) -> None:
        if self._of_retrieval and not any("relevant" in case for case in cases):
            raise WorkbenchError(
                f"{next(iter(self._of_retrieval.values()))} needs the ids of the passages that should be retrieved, "
                "and no case has them. Give them as relevant=[...], or import with columns={'relevant': NAME}."
            )

    async def measure(self, case: Case, answer: Answer, call: Call) -> list[Grade]:
        grades = self._retrieval(case["relevant"], answer) if "relevant" in case else []
        try:
            return [*grades, *await call(self._callee, (case, answer), "check")] if self._own else grades
        except CallFailed as failed:
            reason, traceback = failed.failure.reason, failed.failure.traceback
            return [*grades, *(Grade(name, None, reason, error=traceback) for name in self._own)]

    def _retrieval(self, relevant: list[str], answer: Answer) -> list[Grade]:
        """The reciprocal rank is measured unasked, but its lack is an error only if it was asked for."""
        wanted = self._of_retrieval | ({} if "mrr" in (*self._own, *self._of_retrieval) else {"mrr": "mrr"})
        try:
            if answer.context is None:
                raise ValueError("the target gave no context. Return wb.Output(text, context=[...])")
            ranked = retrieval.ranked_ids(answer.context, relevant)
        except ValueError as fault:
            return [Grade(name, None, str(fault)) for name in self._of_retrieval]
        return [Grade(name, None, value=retrieval.measure(kind, ranked, relevant)) for name, kind in wanted.items()]


def _applied(case: Case, answer: Answer, metrics: Mapping[str, Callable[[Output, CaseView], Any]]) -> list[Grade]:
    grades = []
    for name, metric in metrics.items():
        try:
            found = metric(answer.output(case), CaseView(case))
            grades.append(_grade(name, loop.wait_for(found) if inspect.isawaitable(found) else found))
        except Exception as error:
            reason = redact(as_text(f"{type(error).__name__}: {error}"))
            grades.append(Grade(name, None, reason, error=as_text(traceback_of(error))))
    return grades


def _grade(name: str, found: Any) -> Grade:
    number = found.item() if getattr(found, "ndim", None) == 0 else found  # NumPy's and PyTorch's.
    if isinstance(number, Real | Decimal) and math.isfinite(value := float(number)) and abs(value) < _LARGEST:
        return Grade(name, None, value=value)
    return Grade(name, None, f"the metric returned {quote(found)}. Return a finite number")
