import json
import re
from base64 import b64decode
from gzip import decompress
from pathlib import Path

import pytest

import workbench as wb
from tests.analysis.runs import run_of
from workbench.views import report


def test_a_report_is_one_file_in_a_folder_made_for_it():
    path = run_of("PF").report("out/v1.html")
    assert list(Path("out").iterdir()) == [path]
    assert "v1: 50% pass" in path.read_text(encoding="utf-8")


def test_a_path_that_is_not_for_html_is_refused_and_left_alone():
    Path("cases.csv").write_text("input")
    with pytest.raises(wb.WorkbenchError, match="not the name of an HTML file"):
        run_of("P").report("cases.csv")
    assert Path("cases.csv").read_text() == "input"


def test_users_text_is_never_markup_in_the_file():
    hostile = "</script></noscript></title><img src=x>"
    fields = dict.fromkeys(("input", "label", "reason"), [hostile] * 2)
    run = run_of("FP", hostile, **fields)
    for subject in (run, wb.compare(run, run_of("PF", **fields))):
        page = subject.report("report.html").read_text(encoding="utf-8")
        assert "<img src=x" not in page
        assert "&lt;img" in page


def test_past_its_details_a_report_still_has_every_whole_text(cases, monkeypatch):
    monkeypatch.setattr(report, "TEXT_IN_DETAIL", 2500)
    monkeypatch.setattr(report, "BLOCK_TEXT", 3000)
    texts = [str(n) * 500 for n in range(10)]
    cases.extend(texts)
    page = cases.run(str).report("report.html").read_text(encoding="utf-8")
    rows, details = (
        [
            each
            for block in re.findall(f'class="{name}">([^<]*)', page)
            for each in json.loads(decompress(b64decode(block)))
        ]
        for name in ("rows", "details")
    )
    assert ([row[1][2] for row in rows], len(details)) == (texts, 3) and "for the first 3 rows" in page
