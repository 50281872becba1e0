"""A DataFrame of results that displays what there is to read. It is an ordinary DataFrame in all else."""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING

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
    own = weakref.ref(frame)
    vars(frame)["_repr_html_"] = lambda: _page(own())
    return frame


def _page(frame: pd.DataFrame) -> str:
    def is_telling(name: str) -> bool:
        is_usage = name.endswith(("_tokens", "cost")) or name.startswith("check.")
        is_idle = frame[name].isna().all() or (name == "repeat" and not frame[name].any())
        return not (name in _FOR_MACHINES or is_usage or is_idle)

    names = [name for name in frame.columns if is_telling(str(name))] if len(frame) else []
    records = frame[names].head(STATIC_ROWS).to_dict("records")
    rows = [{name: None if is_missing(cell) else cell for name, cell in row.items()} for row in records]
    return html.render("frame.html", names=names, rows=rows, size=len(frame), columns=len(frame.columns))
