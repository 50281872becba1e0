"""A set's cases as a page that needs no kernel, and one whole case."""

from workbench.cases.schema import FIELDS, Case, has_criteria
from workbench.cases.selection import select
from workbench.formats.reading import Reading
from workbench.store.case_store import CaseStore
from workbench.views import html
from workbench.views.changes import columns_text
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


def preview_html(name: str, found: Reading) -> str:
    rows = found.cases[:5]
    names = [name for name in FIELDS if any(row.get(name) is not None for row in rows)]
    statement = f"{name}: {count(len(found.cases), 'case')}.", [columns_text(found.columns, found.tool), *found.notices]
    return html.render("cases.html", statements=[statement], notes=[], names=names, rows=rows, size=len(found.cases))
