"""A run's metrics and classes as small tables, whose first row has the headings."""

from typing import NamedTuple

import pandas as pd

from workbench.analysis import classes
from workbench.analysis.classes import Confusion
from workbench.analysis.means import Mean
from workbench.analysis.runs import MarkedRun
from workbench.analysis.scales import Scale
from workbench.wording import clip, count, percent

MOST_DRAWN_CLASSES = 20


class Classes(NamedTuple):
    summary: str
    rows: list[list[str]]
    matrix: pd.DataFrame | None
    """None if it is too large to read."""


def mean_text(mean: Mean, scale: Scale) -> str:
    """Such as "0.41 (20 cases), 2 errors"."""
    errors = count(mean.errors, "error")
    if mean.mean is not None:
        return f"{scale.written(mean.mean)} ({count(mean.cases, 'case')})" + (f", {errors}" if mean.errors else "")
    if mean.partial is not None:
        return f"unknown, for {errors} ({scale.written(mean.partial)} without)"
    return errors if mean.errors else "no cases"


def interval_text(mean: Mean, scale: Scale) -> str:
    return "" if mean.low is None or mean.high is None else f"{scale.written(mean.low)} to {scale.written(mean.high)}"


def metrics_table(run: MarkedRun) -> list[list[str]]:
    means = {name: run.means[name] for name in run.quality_metrics}
    rows = [[name, mean_text(mean, Scale(name)), interval_text(mean, Scale(name))] for name, mean in means.items()]
    return [["metric", "mean", "95% interval"], *rows]


def classes_of(counts: Confusion) -> Classes | None:
    if not (found := classes.figures(counts)):
        return None
    rows = [
        [name, percent(c.precision), percent(c.recall), f"{c.f1:.2f}", f"{c.support:,}"] for name, c in found.items()
    ]
    missed = min(found, key=lambda name: found[name].recall)
    summary = f"{count(len(found), 'class', 'classes')}: macro F1 {classes.macro_f1(counts):.2f}."
    if found[missed].recall < 1:
        summary += f" Lowest recall: {clip(missed, 40)}, {percent(found[missed].recall)}."
    headings = ["class", "precision", "recall", "F1", "support"]
    return Classes(summary, [headings, *rows], matrix(counts) if len(counts) <= MOST_DRAWN_CLASSES else None)


def matrix(counts: Confusion) -> pd.DataFrame:
    others = (name for name in (classes.OTHER, classes.ERROR) if any(name in row for row in counts.values()))
    answers = [*counts, *others]
    cells = [[row[answer] for answer in answers] for row in counts.values()]
    return pd.DataFrame(cells, pd.Index(list(counts), name="expected"), pd.Index(answers, name="observed"))
