"""A run's failure patterns, in words and as a page."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from workbench.analysis.outcome import Outcome
from workbench.analysis.patterns import Pattern
from workbench.views import html
from workbench.wording import count

OF_EACH_KIND, MOST_DRAWN_CLASSES = 3, 20


def text(outcome: Outcome, failures: int, found: Sequence[Pattern]) -> str:
    shown = _shown(outcome, found)
    return "\n".join([_lead(outcome, failures, shown), *(pattern.sentence for pattern in shown)])


def static_html(outcome: Outcome, failures: int, found: Sequence[Pattern], confusion: pd.DataFrame | None) -> str:
    shown = _shown(outcome, found)
    drawn = confusion is not None and len(confusion) <= MOST_DRAWN_CLASSES
    notes = [f"All {len(found):,} groups are in .rows"] * (len(found) > len(shown))
    notes += ["The matrix is in .confusion"] if confusion is not None and not drawn else []
    return html.render(
        "patterns.html",
        statements=[
            (_lead(outcome, failures, shown), ["These are the largest groups. A case can be in several."] * bool(shown))
        ],
        notes=notes,
        patterns=shown,
        examples=3 if outcome.info.split == "dev" else 0,
        failures=failures,
        confusion=confusion if drawn and failures else None,
    )


def _lead(outcome: Outcome, failures: int, shown: Sequence[Pattern]) -> str:
    found = "" if shown else ", with nothing in common" * (failures > 1)
    return f"{outcome.info.name}: {count(failures, 'failing case')}{found}."


def _shown(outcome: Outcome, found: Sequence[Pattern]) -> list[Pattern]:
    """The largest of each kind. A cluster is named by an input, which the hold-out keeps to itself."""
    seen: Counter[str] = Counter()
    shown = []
    for pattern in found:
        seen[pattern.by] += 1
        veiled = pattern.by == "similar" and outcome.info.split != "dev"
        if pattern.telling and len(pattern.rows) > 1 and seen[pattern.by] <= OF_EACH_KIND and not veiled:
            shown.append(pattern)
    return shown or [pattern for pattern in found if len(pattern.rows) > 1 and pattern.by == "criterion"]
