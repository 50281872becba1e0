"""Changes to a set, in words: what a call updated, and the history."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from workbench.store import records, versions
from workbench.store.case_store import Change
from workbench.store.folder import Folder
from workbench.store.run_store import list_runs
from workbench.wording import count, quote

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 5


def update_notice(changes: Sequence[Change]) -> str:
    """The old values that a repeated `add` or `extend` replaced. Empty if there are none."""
    lines = []
    for before, after in changes:
        if before is not None and (names := records.differences(before, after)):
            edit = _edit({name: (before.get(name), after.get(name)) for name in names})
            lines.append(f"Updated {'retired ' * ('retired' in after)}case {after['id']}: {edit}.")
    if not lines:
        return ""
    more = [f"… and {count(len(lines) - _SHOWN, 'more case')}."] if len(lines) > _SHOWN else []
    advice = "The old values stay in .history. For a second case with the same input, give it its own id=."
    return "\n".join([*lines[:_SHOWN], *more, advice])


def history(folder: Folder) -> pd.DataFrame:
    import pandas as pd

    used: dict[str, list[str]] = {}
    for run in list_runs(folder):
        used.setdefault(run.info.version, []).append(run.info.name)
    rows = [
        (
            s.version,
            s.at,
            s.why,
            s.size,
            s.added,
            list(s.edited),
            s.retired,
            _details(s),
            used.get(s.version, []),
            s.edited,
        )
        for s in versions.steps(folder)
    ]
    names = ["version", "when", "by", "cases", "added", "edited", "retired", "summary", "runs", "values"]
    frame = pd.DataFrame(rows, columns=names)
    return frame.assign(when=pd.to_datetime(frame["when"], utc=True).dt.floor("s"))


def _details(step: versions.Step) -> str:
    parts = [f"added {count(len(step.added), 'case')}"] if step.added else []
    if len(step.edited) > _SHOWN:
        parts.append(f"edited {count(len(step.edited), 'case')}")
    else:
        parts += [f"{id}: {_edit(edit)}" for id, edit in step.edited.items()]
    return "; ".join(parts + ([f"retired {count(len(step.retired), 'case')}"] if step.retired else []))


def _edit(values: Mapping[str, tuple[object, object]]) -> str:
    return ", ".join(f"{name} {quote(old)} → {quote(new)}" for name, (old, new) in values.items())
