"""Each page's Python examples run, in order, against the stand-in server."""

import re
from pathlib import Path

import pandas as pd
import pytest

import workbench as wb
from tests.explore.writers import any_reply
from workbench.cases.schema import FIELDS
from workbench.cli.guides import lay_out

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def my_app(text):
    return "billing" if "charge" in text else "shipping"


@every_page
def test_the_examples_run(page, api, tmp_path):
    lay_out(tmp_path)
    api.reply = any_reply()
    tickets = wb.EvalSet("golden/tickets")
    given = {"wb": wb, "pd": pd, "tickets": tickets, "my_app": my_app, "old_app": str.upper, "new_app": my_app}
    given |= {"v1": tickets.run(str.upper), "v2": tickets.run(my_app)}
    for example in re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        exec(compile(example, page.name, "exec"), given)


@every_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


def test_the_list_of_fields_is_the_schemas():
    listed = (CHECKOUT / "docs/cases.md").read_text()
    assert [name for name, field in FIELDS.items() if f"| `{name}` | {field.help} |" not in listed] == []
