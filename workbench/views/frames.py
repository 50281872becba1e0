"""A DataFrame of results that displays what there is to read. It is an ordinary DataFrame in all else."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from workbench.cases.cells import to_typed
from workbench.cases.results import RESULT_SHAPES
from workbench.cases.values import is_missing
from workbench.views import html
from workbench.views.runs import STATIC_ROWS

if TYPE_CHECKING:
    import pandas as pd

_FOR_MACHINES = (
    *("request", "judge_request", "criteria", "opening", "masked", "traceback", "messages", "context", "trace"),
    *("auto_status", "auto_reason", "reviewed", "split", "source", "meta", "reused", "calls", "latency", "stop_reason"),
)


def readable(frame: pd.DataFrame) -> pd.DataFrame:
    """Any frame that is made from it displays as pandas has it."""
    vars(frame)["_repr_html_"] = partial(_page, frame)
    return frame


def _page(whole: pd.DataFrame) -> str:
    frame = whole.reset_index() if any(whole.index.names) and not whole.columns.isin(whole.index.names).any() else whole

    def is_telling(name: Any) -> bool:
        is_usage = name in RESULT_SHAPES and name.endswith(("_tokens", "cost"))
        is_idle = frame[name].isna().all() or (name == "repeat" and not frame[name].any())
        return not (name in _FOR_MACHINES or is_usage or is_idle or str(name).startswith("check."))

    names = list(filter(is_telling, frame.columns)) if len(frame) else []
    records = frame[names].head(STATIC_ROWS).to_dict("records")
    rows = [{name: _text(name, cell) for name, cell in row.items()} for row in records]
    return html.render("frame.html", names=names, rows=rows, size=len(whole), columns=len(whole.columns))


def _text(name: Any, cell: Any) -> str:
    """The user may have added columns that hold anything."""
    with suppress(TypeError, ValueError):
        return to_typed(name, None if is_missing(cell) else cell)
    return str(cell)
