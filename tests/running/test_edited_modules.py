import importlib
import sys
from pathlib import Path

import ipykernel  # noqa: F401  Only a notebook keeps a module for long enough.
import pytest

APP = "def helper(text):\n    return text\n\n\ndef answer(text):\n    return helper(text)\n"


@pytest.mark.parametrize(
    ("edited", "is_stale"), [("# A comment.\n" + APP, False), (APP.replace("return text", "return text * 2"), True)]
)
def test_a_run_says_if_its_target_was_edited_since_it_was_imported(cases, capsys, monkeypatch, edited, is_stale):
    Path("edited_app.py").write_text(APP)
    monkeypatch.syspath_prepend(Path.cwd())
    app = importlib.import_module("edited_app")
    del sys.modules["edited_app"]
    Path("edited_app.py").write_text(edited)
    cases.add("one")
    cases.run(app.answer)
    assert ("edited_app.py has been edited" in capsys.readouterr().err) == is_stale
