"""A set's cases as a page that needs no kernel, and one whole case."""

from collections.abc import Sequence

from workbench.cases.schema import FIELDS, Case, has_criteria
from workbench.cases.selection import select
from workbench.formats.reading import Reading
from workbench.store.case_store import CaseStore, Change
from workbench.views import html
from workbench.views.changes import columns_text, import_outcome, overwrites
from workbench.wording import count

STATIC_CASES = 100


def static_html(store: CaseStore) -> str:
    every = store.snapshot().cases
    cases = select(every, split="dev")
    rows = cases[:STATIC_CASES]
    used = set[str]().union(*rows) - {"id", "reviewed"}
    held_out = f", and {len(every) - len(cases):,} held out" if len(every) > len(cases) else ""
    lead = f"{store.folder.path.name}: {count(len(cases), 'case')}{held_out}."
    statements = [(lead, ["Run this cell to edit them." if cases else "Run this cell to add some."])]
    names = [name for name in FIELDS if name in used]
    return html.render("cases.html", statements=statements, notes=[], names=names, rows=rows, size=len(cases))


def detail_html(case: Case) -> str:
    about = [name for name, field in FIELDS.items() if field.group == "about" and name in case]
    return html.render("case.html", case=case, about=about, scored=has_criteria(case))


def preview_html(name: str, found: Reading, changes: Sequence[Change], retired: int) -> str:
    """An uploaded file's first cases, and the values in the set that it would replace."""
    rows = found.cases[:5]
    outcome = import_outcome(changes, len(found.cases), retired) if found.cases else ""
    lead = f"{name}: {count(len(found.cases), 'case')}."
    replaced = overwrites(changes)
    return html.render(
        "preview.html",
        statements=[(lead, [outcome, columns_text(found.columns, found.tool), *found.notices])],
        notes=[],
        names=[name for name in FIELDS if any(row.get(name) is not None for row in rows)],
        rows=rows,
        size=len(found.cases),
        replaced=[each for each in replaced if "split" not in each.case][:STATIC_CASES],
        replacing=len(replaced),
    )
